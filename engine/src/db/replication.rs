//! What a host needs for replication: the history as it is made, and whole copies in and out.

use std::io::{self, Read};
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Db;
use super::persistence::copy_limit_bytes;
use crate::error::Result;
use crate::exec::{Admission, Session, Tap};
use crate::persist::snapshot::{self, Child, Header, Options};
use crate::programs::Conflict;
use crate::rdb::{self, Version};
use crate::shard::Shard;

/// Data that is not in use: a dump that has been loaded, or what that has replaced.
pub struct Aside {
    #[allow(clippy::vec_box, reason = "the loader takes pointers to shards")]
    shards: Vec<Box<Shard>>,
    /// What the dump holds besides keys.
    pub header: Header,
}

/// A child process that is writing a dump.
pub struct Export<'a> {
    db: &'a Db,
    child: Child,
}

/// # For hosts that replicate
impl Db {
    /// Gives the engine its one tap, which is fed while [`Session::set_streaming`] is on.
    ///
    /// # Panics
    /// If the engine has no directory: it is the log that puts the history in order.
    pub fn attach_tap(&self, tap: Arc<dyn Tap>) {
        self.persistence().expect("an engine with a directory").log().attach_tap(tap);
    }

    /// Whether the log has room for more writes.
    pub fn takes_writes(&self) -> bool {
        self.shared.journal().is_none_or(|journal| journal.admission() == Admission::Go)
    }

    /// Forks a child that writes a dump to `file`, in order, so that it can be read meanwhile.
    ///
    /// `cut` is called at the dump's moment, when the tap has had all that the dump holds. It gives
    /// the auxiliary fields. The child dies with the calling thread, and inherits its CPUs.
    pub fn export(
        &self,
        file: BorrowedFd<'_>,
        field_ttl_version: Version,
        cut: impl FnOnce(&mut Session<'_>) -> Vec<(Vec<u8>, Vec<u8>)>,
    ) -> io::Result<Export<'_>> {
        drop(self.collapse.lock().take());
        let mut session = Session::open(&self.shared, false);
        session.shards();
        session.seal();
        let header = Header { aux: cut(&mut session), functions: self.common().scripts.sources() };
        let options = Options {
            compression: false,
            is_scratch: true,
            copy_limit_bytes: copy_limit_bytes(&session),
            field_ttl_version,
            ..Options::default()
        };
        let child = snapshot::fork(&mut session.shards(), &header, &options, file)?;
        self.common().compaction_paused.store(true, Relaxed);
        Ok(Export { db: self, child })
    }

    fn empty_aside(&self) -> Aside {
        let placement = self.common().placement;
        let shard = |number| Box::new(Shard::new(number, placement, &self._threads.prefaulter));
        Aside { shards: (0..placement.shards()).map(shard).collect(), header: Header::default() }
    }

    /// Loads a dump beside the data in use, and holds nobody up. It does not count against the limit.
    pub fn load_aside(&self, source: &mut dyn Read) -> rdb::Result<Aside> {
        let (limits, mut aside) = (self.session(|it| it.settings().limits), self.empty_aside());
        let databases = self.common().databases;
        aside.header = snapshot::load(source, &mut aside.shards, &limits, databases)?.header;
        Ok(aside)
    }

    /// Reads a whole dump to see that it can be loaded, and keeps all but its keys.
    pub fn verify_aside(&self, source: &mut dyn Read) -> rdb::Result<Aside> {
        let header = snapshot::verify(source, self.common().databases)?.header;
        Ok(Aside { header, ..self.empty_aside() })
    }

    /// Frees all keys to make room for a verified dump, unless its functions cannot be loaded.
    ///
    /// No snapshot begins until the result is dropped, so the directory keeps the old data.
    pub fn vacate(&self, mut verified: Aside) -> Result<impl Sized + '_> {
        let vacancy = self.vacancy.lock();
        self.swap(&mut verified).map(|_session| vacancy)
    }

    /// Replaces all keys and functions at once, and leaves the old keys in `aside`.
    ///
    /// The directory keeps the old data until a snapshot of the new is durable.
    pub fn exchange(&self, aside: &mut Aside) -> Result<()> {
        let _session = self.swap(aside)?;
        self.persistence().inspect(|persistence| persistence.start_over());
        Ok(())
    }

    fn swap(&self, aside: &mut Aside) -> Result<Session<'_>> {
        let mut session = Session::open(&self.shared, true);
        let sources: Vec<_> = aside.header.functions.iter().map(Vec::as_slice).collect();
        session.tx(0).add_libraries(&sources, Conflict::Flush)?;
        (0..self.common().databases).for_each(|db| session.tx(db).flush(db));
        session.seal();
        for (shard, other) in session.shards().into_iter().zip(&mut aside.shards) {
            shard.exchange(other);
        }
        session.settle_all();
        Ok(session)
    }
}

impl Export<'_> {
    /// Waits until the dump is whole. Writers wait too, once they have copied too much memory.
    pub fn wait(mut self) -> io::Result<()> {
        let log = self.db.persistence().map(|it| it.log());
        let result = self.child.wait(|holds| _ = log.inspect(|log| log.hold_writers(holds)));
        *self.db.collapse.lock() = Some(self.child.collapse());
        self.db.common().compaction_paused.store(false, Relaxed);
        result
    }
}
