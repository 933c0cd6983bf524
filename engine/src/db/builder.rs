//! Describing and opening an engine.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::Db;
use super::threads::{Threads, Upkeep};
use crate::exec::{Blueprint, Shared, Worker};
use crate::memory::Prefaulter;
use crate::persist::{self, Files, Fsync, Setup};
use crate::shard::{Eviction, MAX_SHARDS, Rules, Settings};
use crate::sys::clock::{Clock, SystemClock};

/// Callers wait for each other only on the same shard, so there are several for each core.
const SHARDS_PER_CORE: usize = 4;
/// But a shard's memory comes in huge pages, so each should have this much of the limit.
const MIN_SHARD_BYTES: usize = 32 << 20;

/// Why an engine could not be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The number of shards is out of range.
    #[error("an engine needs 1 to {MAX_SHARDS} shards, not {0}")]
    Shards(usize),
    /// The number of databases is zero.
    #[error("an engine needs at least one database")]
    NoDatabases,
    /// Rules were given for a database that does not exist.
    #[error("there are rules for database {0}, but no such database")]
    NoSuchDatabase(usize),
    /// One of the engine's threads could not be started.
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
    /// The directory could not be locked or recovered.
    #[error(transparent)]
    Persist(#[from] persist::Error),
}

impl From<OpenError> for io::Error {
    fn from(error: OpenError) -> Self {
        Self::other(error)
    }
}

/// Describes an engine before it is opened. By default it is in memory, and has no limit.
///
/// ```
/// use evenkeel_engine::{Db, Eviction};
///
/// let cache = Db::builder().max_memory_bytes(256 << 20).eviction(Eviction::AllKeysLfu).open()?;
/// # Ok::<(), evenkeel_engine::OpenError>(())
/// ```
#[must_use]
pub struct Builder {
    shards: Option<usize>,
    databases: usize,
    settings: Settings,
    rules: BTreeMap<usize, Rules>,
    clock: Arc<dyn Clock>,
    seed: Option<u64>,
    setup: Option<Setup>,
    dir_to_create: Option<PathBuf>,
    writes_through: bool,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            shards: None,
            databases: 16,
            settings: Settings::default(),
            rules: BTreeMap::new(),
            clock: Arc::new(SystemClock),
            seed: None,
            setup: None,
            dir_to_create: None,
            writes_through: false,
        }
    }
}

impl Builder {
    /// The most memory that keys and values may take. Zero, the default, means no limit.
    ///
    /// At the limit, writes that need memory fail unless there is an [`eviction`](Self::eviction).
    pub fn max_memory_bytes(mut self, limit_bytes: usize) -> Self {
        self.settings.max_memory_bytes = limit_bytes;
        self
    }

    /// Which keys make room at the memory limit. By default none does.
    pub fn eviction(mut self, eviction: Eviction) -> Self {
        self.settings.eviction = eviction;
        self
    }

    /// The number of shards, from 1 to 64. It may differ each time that a directory is opened.
    ///
    /// By default [`open`](Self::open) takes four for each core, or fewer under a small memory
    /// limit, and [`open_hosted`](Self::open_hosted) takes one.
    pub fn shards(self, shards: usize) -> Self {
        Self { shards: Some(shards), ..self }
    }

    /// The number of databases. The default is 16.
    pub fn databases(self, databases: usize) -> Self {
        Self { databases, ..self }
    }

    /// All the settings to start with, the memory limit and the eviction among them.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Gives one database rules of its own. One that does not persist starts empty.
    pub fn rules(mut self, database: usize, rules: Rules) -> Self {
        self.rules.insert(database, rules);
        self
    }

    /// Keeps the data in a directory, as a log and snapshots. Opening creates the directory, or
    /// recovers what is there.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let dir = folder.path();
    /// use evenkeel_engine::{Db, Fsync};
    ///
    /// let open = || Db::builder().persist(dir, Fsync::EverySecond).open();
    /// open()?.set("name", "ada")?;
    /// assert_eq!(open()?.get("name")?.unwrap(), b"ada");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn persist(self, dir: impl Into<PathBuf>, fsync: Fsync) -> Self {
        let mut setup = Setup::new(Files::in_dir(dir));
        setup.policy.fsync = fsync;
        Self { dir_to_create: Some(setup.files.dir.clone()), ..self.persist_with(setup) }
    }

    /// Like [`persist`](Self::persist), with every choice of files and policy. The directory must exist.
    pub fn persist_with(self, setup: Setup) -> Self {
        Self { setup: Some(setup), dir_to_create: None, ..self }
    }

    /// Has each call hand its own record to the kernel, which is several times faster than
    /// waiting for the log's thread to do it.
    ///
    /// The price is that writes then wait whenever the disk stalls. In return, killing the process
    /// during a stall loses nothing. [`Fsync::Always`] works this way in any case.
    pub fn write_through(self) -> Self {
        Self { writes_through: true, ..self }
    }

    /// Where the time comes from.
    pub fn clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// Fixes the hashes and all chance, for tests. Whoever knows the seed can make keys collide.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Opens the engine. Calls run on their callers' threads, and one of its own does the upkeep.
    pub fn open(self) -> Result<Db, OpenError> {
        let shards = self.shards.unwrap_or_else(|| self.shards_for_callers());
        let (mut db, workers) = self.shards(shards).open_hosted()?;
        db._upkeep = Some(Arc::new(Upkeep::spawn(workers).map_err(OpenError::Thread)?));
        Ok(db)
    }

    fn shards_for_callers(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let limit_bytes =
            NonZero::new(self.settings.max_memory_bytes).map_or(usize::MAX, NonZero::get);
        (cores * SHARDS_PER_CORE).min(limit_bytes / MIN_SHARD_BYTES).clamp(1, MAX_SHARDS)
    }

    /// Opens the engine for a host that drives each shard's [`Worker`] on a thread of its own.
    pub fn open_hosted(self) -> Result<(Db, Vec<Worker>), OpenError> {
        let Self {
            shards,
            databases,
            settings,
            rules,
            clock,
            seed,
            setup,
            dir_to_create,
            writes_through,
        } = self;
        let shards = shards.unwrap_or(1);
        if !(1..=MAX_SHARDS).contains(&shards) {
            return Err(OpenError::Shards(shards));
        } else if databases == 0 {
            return Err(OpenError::NoDatabases);
        } else if let Some((database, _)) = rules.range(databases..).next() {
            return Err(OpenError::NoSuchDatabase(*database));
        }
        if let Some(path) = dir_to_create {
            create_durably(&path).map_err(|source| persist::Error::Io { path, source })?;
        }
        let seed = seed.unwrap_or_else(|| SmallRng::from_os_rng().random());
        let (prefaulter, prefault_thread) = Prefaulter::spawn().map_err(OpenError::Thread)?;
        let threads =
            Threads { prefaulter: prefaulter.clone(), prefault_thread: Some(prefault_thread) };
        let shared =
            Arc::new(Shared::new(Blueprint { shards, databases, seed, clock, prefaulter }));
        let workers =
            (0..shards).map(|shard| Worker::new(Arc::clone(&shared), Some(shard), false)).collect();
        let mut db = Db {
            persistence: None,
            _upkeep: None,
            shared,
            database: 0,
            collapse: Arc::default(),
            vacancy: Arc::default(),
            fills: Arc::default(),
            _threads: Arc::new(threads),
        };
        db.configure(|current| *current = settings);
        // Every policy is in force before anything can be evicted, but the log is replayed as it
        // was written, when these databases may have persisted.
        for (&database, &rules) in &rules {
            db.session(|session| session.set_rules(database, Rules { persists: true, ..rules }));
        }
        if let Some(setup) = setup {
            db.start_persistence(setup)?;
        }
        if let Some(persistence) = db.persistence().filter(|_| writes_through) {
            persistence.log().update(|writer| writer.write_through());
        }
        let transient = rules.iter().filter(|(_, rules)| !rules.persists);
        db.session(|session| {
            transient.clone().for_each(|(&database, _)| session.tx(database).flush(database));
            transient.for_each(|(&database, &rules)| session.set_rules(database, rules));
        });
        Ok((db, workers))
    }
}

/// A new directory survives a power cut only once its parent is synced.
fn create_durably(dir: &Path) -> io::Result<()> {
    let dir = std::path::absolute(dir)?;
    let missing = dir.ancestors().take_while(|ancestor| !ancestor.exists()).count();
    fs::create_dir_all(&dir)?;
    dir.ancestors().skip(1).take(missing).try_for_each(|parent| fs::File::open(parent)?.sync_all())
}
