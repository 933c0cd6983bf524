//! Describing and opening an engine.

use std::io;
use std::sync::Arc;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::Db;
use super::threads::Threads;
use crate::exec::{Blueprint, Shared, Worker};
use crate::memory::Prefaulter;
use crate::persist::Setup;
use crate::shard::{MAX_SHARDS, Settings};
use crate::sys::clock::{Clock, SystemClock};

/// Describes an engine before it is opened.
#[must_use]
pub struct Builder {
    shards: usize,
    databases: usize,
    settings: Settings,
    clock: Arc<dyn Clock>,
    seed: Option<u64>,
    setup: Option<Setup>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            shards: 1,
            databases: 16,
            settings: Settings::default(),
            clock: Arc::new(SystemClock),
            seed: None,
            setup: None,
        }
    }
}

impl Builder {
    /// The number of shards, from 1 to 64.
    pub fn shards(self, shards: usize) -> Self {
        Self { shards, ..self }
    }

    /// The number of databases. The default is 16.
    pub fn databases(self, databases: usize) -> Self {
        Self { databases, ..self }
    }

    /// The settings to start with.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Keeps the data in a directory. Opening recovers what is there.
    pub fn persist(self, setup: Setup) -> Self {
        Self { setup: Some(setup), ..self }
    }

    /// Where the time comes from.
    pub fn clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// Fixes the hashes and all chance, for tests. Whoever knows the seed can make keys collide.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Opens the engine for a host that drives each shard's [`Worker`] on a thread of its own.
    pub fn open_hosted(self) -> io::Result<(Db, Vec<Worker>)> {
        let Self { shards, databases, settings, clock, seed, setup } = self;
        if !(1..=MAX_SHARDS).contains(&shards) || databases == 0 {
            let reason =
                format!("an engine needs 1 to {MAX_SHARDS} shards and at least one database");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        let seed = seed.unwrap_or_else(|| SmallRng::from_os_rng().random());
        let (prefaulter, prefault_thread) = Prefaulter::spawn()?;
        let threads =
            Threads { prefaulter: prefaulter.clone(), prefault_thread: Some(prefault_thread) };
        let shared =
            Arc::new(Shared::new(Blueprint { shards, databases, seed, clock, prefaulter }));
        let workers =
            (0..shards).map(|shard| Worker::new(Arc::clone(&shared), Some(shard), false)).collect();
        let mut db = Db { persistence: None, shared, _threads: Arc::new(threads) };
        db.configure(|current| *current = settings);
        if let Some(setup) = setup {
            db.start_persistence(setup).map_err(io::Error::other)?;
        }
        Ok((db, workers))
    }
}
