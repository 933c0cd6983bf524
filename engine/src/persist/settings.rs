//! Where the data is kept, and how carefully.

use std::path::PathBuf;
use std::time::Duration;

/// The default name of the log's directory.
pub const DEFAULT_LOG_DIR: &str = "evenkeel-log";

/// When the log is synced. `docs/durability.md` says what each choice can lose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fsync {
    /// Before any reply that could show the write.
    Always,
    /// Once a second.
    #[default]
    EverySecond,
    /// When the kernel chooses.
    No,
}

/// A rule for automatic snapshots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SavePoint {
    /// The least time since the last snapshot.
    pub after: Duration,
    /// The least number of changes since then.
    pub changes: u64,
}

/// The files of a store. They are fixed once it is open.
#[derive(Clone, Debug)]
pub struct Files {
    /// The data directory. The other paths start from it, unless they are absolute.
    pub dir: PathBuf,
    /// The snapshot.
    pub snapshot: PathBuf,
    /// The log's directory.
    pub log_dir: PathBuf,
    /// The stem of the names in a Redis append-only log that is to be taken over.
    pub redis_log_name: String,
}

impl Files {
    /// The usual names in `dir`.
    pub fn in_dir(dir: impl Into<PathBuf>) -> Self {
        Self {
            dir: dir.into(),
            snapshot: "dump.rdb".into(),
            log_dir: DEFAULT_LOG_DIR.into(),
            redis_log_name: "appendonly.aof".into(),
        }
    }

    pub(crate) fn snapshot_path(&self) -> PathBuf {
        self.dir.join(&self.snapshot)
    }

    pub(crate) fn log_path(&self) -> PathBuf {
        self.dir.join(&self.log_dir)
    }

    /// Where a snapshot is written before it takes the old one's place.
    pub(crate) fn unfinished_path(&self) -> PathBuf {
        self.snapshot_path().with_added_extension("tmp")
    }
}

/// How the data is kept. All of it can change while the store runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// Whether writes are logged.
    pub log: bool,
    /// When the log is synced.
    pub fsync: Fsync,
    /// When snapshots are taken. With any of them, closing takes one too.
    pub save_points: Vec<SavePoint>,
    /// Whether strings in snapshots are compressed.
    pub compression: bool,
    /// The log is compacted when it reaches this percentage of the snapshot's size. 0 is never.
    pub compact_percent: u64,
    /// A smaller log than this is not compacted.
    pub compact_min_bytes: u64,
    /// Whether writes are refused while save points are all there is, and their disk fails.
    pub stop_writes_on_failed_save: bool,
}

impl Policy {
    pub(crate) fn stops_writes(&self) -> bool {
        self.stop_writes_on_failed_save && !self.save_points.is_empty()
    }
}

impl Default for Policy {
    fn default() -> Self {
        let point = |(after_s, changes)| SavePoint { after: Duration::from_secs(after_s), changes };
        Self {
            log: true,
            fsync: Fsync::default(),
            save_points: [(3600, 1), (300, 100), (60, 10_000)].map(point).into(),
            compression: true,
            compact_percent: 100,
            compact_min_bytes: 64 << 20,
            stop_writes_on_failed_save: true,
        }
    }
}
