//! How a typed method reaches the shards.
//!
//! [`Db`] and [`Transaction`](super::Transaction) both have `on_key` and `on_any`, and a method
//! inside [`typed!`] is compiled for each.

use super::Db;
use super::entered::Entered;
use super::wait::block_on;
use crate::commands::spec::{Command, Flag, Group};
use crate::error::Result;
use crate::exec::{Admission, Session, Shared};
use crate::persist::Persistence;
use crate::shard::Keyspace;
use crate::tx::Tx;

/// Gives the methods of an `impl Db` to `Transaction` too.
macro_rules! typed {
    (impl Db { $($methods:tt)* }) => {
        impl $crate::Db { $($methods)* }
        impl $crate::Transaction<'_> { $($methods)* }
    };
}

pub(super) use typed;

/// What a call may do, which decides when it is refused and what it must take.
#[derive(Clone, Copy)]
pub struct Intent {
    pub writes: bool,
    grows: bool,
    timed: bool,
}

/// It changes nothing.
pub const READ: Intent = Intent { writes: false, grows: false, timed: false };
/// It changes something, and is allowed when memory is exhausted.
pub const WRITE: Intent = Intent { writes: true, ..READ };
/// It may need memory.
pub const GROW: Intent = Intent { grows: true, ..WRITE };

impl Intent {
    pub fn of(command: &Command) -> Self {
        use Group::{Bitmap, Geo, HyperLogLog, List, Set, SortedSet};
        let timed = !matches!(command.group, Bitmap | Geo | HyperLogLog | List | Set | SortedSet);
        Self { writes: command.is(Flag::Writes), grows: command.is(Flag::DenyOom), timed }
    }

    /// Says whether it needs the time even if its key has no deadline.
    #[inline(always)]
    pub fn timed(self, timed: bool) -> Self {
        Self { timed, ..self }
    }

    /// The verdict that a command with the same flags would get.
    #[inline(always)]
    pub fn admission(self, shared: &Shared, db: usize) -> Admission {
        const fn with(flags: &[Flag]) -> Command<()> {
            Command::new(("", "", Group::Generic), &[], flags, ())
        }
        match self {
            Self { writes: false, .. } => Admission::Go,
            Self { grows: false, .. } => shared.admission(db, &const { with(&[Flag::Writes]) }),
            _ => shared.admission(db, &const { with(&[Flag::Writes, Flag::DenyOom]) }),
        }
    }
}

/// A result that the caller may see once the log has released a sequence. Zero is at once.
///
/// The log has not been told to write that sequence: whoever waits for it sees to that.
pub type Gated<R> = (R, u64);

/// Tells the log that the thread has let go of everything, even in a panic.
struct Submit<'a>(&'a Shared);

impl Drop for Submit<'_> {
    fn drop(&mut self) {
        self.0.journal().inspect(|journal| journal.submit());
    }
}

impl Db {
    /// Runs `run`, which uses no key but `key`.
    #[inline(always)]
    pub(super) fn on_key<R>(
        &self,
        key: &[u8],
        intent: Intent,
        run: impl FnOnce(&mut Tx<'_>) -> Result<R>,
    ) -> Result<R> {
        self.on_hashed_key(
            key,
            intent,
            #[inline(always)]
            |tx, _| run(tx),
        )
    }

    /// The same, and passes the key's hash on.
    #[inline(always)]
    pub(super) fn on_hashed_key<R>(
        &self,
        key: &[u8],
        intent: Intent,
        run: impl FnOnce(&mut Tx<'_>, u64) -> Result<R>,
    ) -> Result<R> {
        let (shard, hash, needs_time) = self.locate(key, intent);
        self.on_shard(
            shard,
            intent,
            needs_time,
            #[inline(always)]
            move |tx| run(tx, hash),
        )
    }

    pub(super) async fn on_key_async<R>(
        &self,
        key: &[u8],
        intent: Intent,
        run: impl FnOnce(&mut Tx<'_>) -> Result<R>,
    ) -> Result<R> {
        let (shard, _, needs_time) = self.locate(key, intent);
        self.gated_async(intent, || self.start_on_shard(shard, intent, needs_time, run)).await?
    }

    /// Runs `run`, whose keys are all on one shard.
    #[inline(always)]
    pub(super) fn on_shard<R>(
        &self,
        shard: usize,
        intent: Intent,
        needs_time: impl FnOnce(&Keyspace) -> bool,
        run: impl FnOnce(&mut Tx<'_>) -> Result<R>,
    ) -> Result<R> {
        let _entered = Entered::new(&self.shared)?;
        self.admit(intent)?;
        self.pass(self.start_on_shard(shard, intent, needs_time, run))
    }

    /// Runs `run`, which may use any keys.
    pub(super) fn on_any<R>(
        &self,
        intent: Intent,
        run: impl FnOnce(&mut Tx<'_>) -> Result<R>,
    ) -> Result<R> {
        self.gated(intent, || self.start_on_any(run))?
    }

    /// Calls `start` once the log admits it, and returns once the log has released it.
    pub(super) fn gated<R>(&self, intent: Intent, start: impl FnOnce() -> Gated<R>) -> Result<R> {
        let _entered = Entered::new(&self.shared)?;
        self.admit(intent)?;
        Ok(self.pass(start()))
    }

    pub(super) async fn gated_async<R>(
        &self,
        intent: Intent,
        start: impl FnOnce() -> Gated<R>,
    ) -> Result<R> {
        Entered::new(&self.shared)?;
        self.admitted(intent).await?;
        let (result, gate) = Entered::new(&self.shared).map(|_entered| start())?;
        drop(Submit(&self.shared));
        self.released(gate).await;
        Ok(result)
    }

    pub(super) fn start_session<R>(&self, run: impl FnOnce(&mut Session<'_>) -> R) -> Gated<R> {
        let submit = Submit(&self.shared);
        let mut session = Session::open(&self.shared, false);
        let (result, gate) = (run(&mut session), session.finish());
        if gate != 0 {
            std::mem::forget(submit);
        }
        (result, gate)
    }

    /// A session whose effects nobody waits for.
    pub(super) fn run_session<R>(&self, run: impl FnOnce(&mut Session<'_>) -> R) -> Result<R> {
        let (_entered, _submit) = (Entered::new(&self.shared)?, Submit(&self.shared));
        Ok(run(&mut Session::open(&self.shared, false)))
    }

    #[inline(never)]
    pub(super) fn start_on_any<R>(&self, run: impl FnOnce(&mut Tx<'_>) -> R) -> Gated<R> {
        self.start_session(|session| run(&mut session.tx(self.database)))
    }

    #[inline(always)]
    fn start_on_shard<R>(
        &self,
        shard: usize,
        intent: Intent,
        needs_time: impl FnOnce(&Keyspace) -> bool,
        run: impl FnOnce(&mut Tx<'_>) -> R,
    ) -> Gated<R> {
        match self.shared.visit((shard, self.database), intent.writes, needs_time) {
            Some(mut visit) => (run(&mut visit.tx(self.database)), 0),
            None => self.start_on_any(run),
        }
    }

    /// A key's shard, its hash, and the test of whether a call on it needs the time.
    #[inline(always)]
    fn locate(&self, key: &[u8], intent: Intent) -> (usize, u64, impl FnOnce(&Keyspace) -> bool) {
        let placement = self.shared.common.placement;
        let hash = placement.hash(key);
        (
            placement.shard_of(key, hash),
            hash,
            #[inline(always)]
            move |keyspace: &Keyspace| {
                intent.timed || (has_deadlines(keyspace) && has_deadline(keyspace, key, hash))
            },
        )
    }

    #[inline(always)]
    fn admit(&self, intent: Intent) -> Result<()> {
        self.verdict(intent).unwrap_or_else(|| block_on(self.admitted(intent)))
    }

    #[inline(always)]
    pub(super) fn pass<R>(&self, (result, gate): Gated<R>) -> R {
        if gate != 0 {
            self.wait_for(gate);
        }
        result
    }

    #[inline(never)]
    fn wait_for(&self, gate: u64) {
        /// A write to the kernel takes less time than parking and being woken.
        const YIELDS: usize = 64;
        let Some(journal) = self.shared.journal() else { return };
        let is_open = || journal.released() >= gate;
        let log = self.persistence().map(Persistence::log);
        if is_open() || !log.is_some_and(|log| log.work_for(gate, || log.now())) {
            journal.submit();
            (0..YIELDS).take_while(|_| !is_open()).for_each(|_| std::thread::yield_now());
        }
        if !is_open() {
            block_on(self.released(gate));
        }
    }
}

/// Whether any key or field in it may have a deadline.
#[inline(always)]
pub fn has_deadlines(keyspace: &Keyspace) -> bool {
    keyspace.may_have_expired(u64::MAX)
}

#[inline(never)]
fn has_deadline(keyspace: &Keyspace, key: &[u8], hash: u64) -> bool {
    keyspace.find(key, hash).is_some_and(|place| keyspace.is_due(place.item, u64::MAX))
}
