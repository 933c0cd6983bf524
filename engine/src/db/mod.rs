//! The public handle.

mod builder;
mod call;
mod durability;
mod entered;
#[cfg(test)]
mod held_jobs;
mod persistence;
mod replication;
mod response;
mod restore;
mod scope;
#[cfg(test)]
mod simulation;
mod stats;
mod threads;
mod transaction;
mod typed;
mod wait;

use std::fmt;
use std::sync::Arc;

pub use builder::{Builder, OpenError};
pub use replication::{Aside, Export};
pub use response::Response;
pub use stats::Stats;
pub use transaction::Transaction;
pub use typed::*;

use crate::error::{Error, Result};
use crate::exec::{Session, Shared, Worker};
use crate::persist::Persistence;
use crate::shard::Settings;
use crate::tx::Common;

/// A handle to an engine, and to one of its databases. Clones are cheap, and share it.
///
/// Keys and values are bytes. A method runs on the calling thread, and is atomic unless it says
/// otherwise. One that finds a key of another type fails with [`Error::WrongType`].
///
/// Dropping the last handle syncs the log, joins the engine's threads and frees its memory.
#[derive(Clone)]
pub struct Db {
    /// Dropped first, as its last snapshot needs the rest.
    persistence: Option<Arc<Persistence>>,
    _upkeep: Option<Arc<threads::Upkeep>>,
    shared: Arc<Shared>,
    database: usize,
    /// What rejoins the huge pages that the last fork split.
    collapse: Arc<parking_lot::Mutex<Option<crate::persist::snapshot::Collapse>>>,
    /// Held while the data has been dropped for a dump. No snapshot begins meanwhile.
    vacancy: Arc<parking_lot::Mutex<()>>,
    fills: Arc<typed::Fills>,
    _threads: Arc<threads::Threads>,
}

impl fmt::Debug for Db {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Db").field("database", &self.database).finish_non_exhaustive()
    }
}

impl Db {
    /// Starts describing an engine.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A handle to another of the engine's databases, each of which has keys of its own.
    pub fn select(&self, database: usize) -> Result<Self> {
        let exists = database < self.common().databases;
        exists.then(|| Self { database, ..self.clone() }).ok_or(Error::NoSuchDatabase)
    }

    /// Changes the settings for all later commands. It panics as [`session`](Self::session) does.
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        self.session(|session| session.configure(change));
    }
}

/// # For hosts
impl Db {
    /// What all its shards have in common: their number, the memory budget, the observer.
    pub fn common(&self) -> &Common {
        &self.shared.common
    }

    /// Runs `run` with sole use of the engine. It must not use a `Worker` of this engine.
    ///
    /// # Panics
    /// Inside a closure of this engine, where it would otherwise wait for ever.
    pub fn session<R>(&self, run: impl FnOnce(&mut Session<'_>) -> R) -> R {
        self.run_session(run).unwrap_or_else(|error| panic!("{error}"))
    }

    /// A worker that owns no shard, for a thread that only sends commands.
    pub fn worker(&self) -> Worker {
        Worker::new(Arc::clone(&self.shared), None, false)
    }

    /// The same, for commands from a log: nothing is refused, and no key expires or is evicted.
    pub fn replayer(&self) -> Worker {
        Worker::new(Arc::clone(&self.shared), None, true)
    }
}
