//! The public handle.

mod builder;
mod persistence;
mod restore;
#[cfg(test)]
mod simulation;
mod threads;

use std::sync::Arc;

pub use builder::Builder;

use crate::exec::{Session, Shared, Worker};
use crate::persist::Persistence;
use crate::shard::Settings;
use crate::tx::Common;

/// A handle to one database engine. Clones are cheap, and share it.
#[derive(Clone)]
pub struct Db {
    /// Dropped first, as its last snapshot needs the rest.
    persistence: Option<Arc<Persistence>>,
    shared: Arc<Shared>,
    _threads: Arc<threads::Threads>,
}

impl Db {
    /// Starts describing an engine.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// What all its shards have in common: their number, the memory budget, the observer.
    pub fn common(&self) -> &Common {
        &self.shared.common
    }

    /// Runs `run` with sole use of the engine. It must not use a `Db` or a `Worker` of this engine.
    pub fn session<R>(&self, run: impl FnOnce(&mut Session<'_>) -> R) -> R {
        let result = run(&mut Session::open(&self.shared, false));
        if let Some(journal) = self.shared.journal() {
            journal.submit();
        }
        result
    }

    /// Changes the settings for all later commands.
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        self.session(|session| session.configure(change));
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
