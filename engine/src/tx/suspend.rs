//! Commands that do not finish at once: they wait for a key, or work in slices.

use super::Tx;
use crate::args::Request;
use crate::reply::Reply;
use crate::value::Kind;

/// What a blocking command waits for. It is run again whenever one of its keys may be ready.
#[derive(Debug)]
pub struct Block {
    /// The keys, in the current database.
    pub keys: Request,
    /// It is ready only when a key holds this type.
    pub kind: Kind,
    /// It also runs again when a key is deleted or changes type, as `XREADGROUP` does.
    pub wakes_on_removal: bool,
    /// How long it waits at most. Zero means for ever.
    pub timeout_ms: u64,
    /// It also runs again at this time, together with all who wait for the same keys.
    pub retry_at_ms: Option<u64>,
    /// The whole command to run again, if that differs from what the client sent.
    pub retry: Option<Request>,
}

impl Block {
    /// Waits for one of `keys` to hold a `kind`.
    pub fn on<K: AsRef<[u8]>>(
        keys: impl IntoIterator<Item = K>,
        kind: Kind,
        timeout_ms: u64,
    ) -> Self {
        let keys = keys.into_iter().collect();
        Self { keys, kind, wakes_on_removal: false, timeout_ms, retry_at_ms: None, retry: None }
    }
}

/// One slice of a long command. It may write part of the reply, and returns true after the last.
pub type Job = Box<dyn FnMut(&mut Tx<'_>, &mut Reply) -> bool + Send>;

/// Why a command has not replied.
pub enum Suspend {
    /// It waits for a key.
    Block(Block),
    /// It goes on in slices.
    Job(Job),
}

impl Tx<'_> {
    /// Whether the command may wait. It may not inside `MULTI` or a script, and replies null instead.
    pub fn may_block(&self) -> bool {
        self.context.may_suspend
    }

    /// Makes the client wait. The command, which has the flag `Blocking`, then writes no reply.
    pub fn block(&mut self, block: Block) {
        assert!(self.may_block());
        self.context.suspended = Some(Suspend::Block(block));
    }

    /// Runs `job` in slices, with other clients' commands between them where the command may wait.
    /// The command needs the flag `Borrows`. The job logs its own effects.
    pub fn in_slices(
        &mut self,
        out: &mut Reply,
        mut job: impl FnMut(&mut Tx<'_>, &mut Reply) -> bool + Send + 'static,
    ) {
        while !job(self, out) {
            if self.may_block() {
                self.context.suspended = Some(Suspend::Job(Box::new(job)));
                return;
            }
        }
    }
}
