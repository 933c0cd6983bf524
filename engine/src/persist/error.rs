//! Why data cannot be recovered or saved.

use std::io;
use std::path::{Path, PathBuf};

/// A result of persistence.
pub type Result<T> = std::result::Result<T, Error>;

/// Why data cannot be recovered or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A call to the file system failed.
    #[error("{path:?}: {source}")]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// Another store has the directory.
    #[error("{0:?} is in use by another Evenkeel; give each one a directory of its own")]
    Locked(PathBuf),
    /// A file comes from a later version.
    #[error("{0:?} was written in a newer format than this version reads; it was left untouched")]
    NewerFormat(PathBuf),
    /// Synced data in the log has changed.
    #[error(
        "{path:?} is damaged at offset {offset}, in data that was synced. Restore the file, or run \
         `evenkeel check --repair` on the data directory to keep what precedes the damage"
    )]
    Corrupt {
        /// The segment.
        path: PathBuf,
        /// Where the first damaged frame starts.
        offset: u64,
    },
    /// A synced segment is gone.
    #[error(
        "{0:?} is missing, so the log does not continue from the snapshot to its end. Restore the \
         file, or the snapshot that belongs to this log, or run `evenkeel check --repair` on the \
         data directory to keep what precedes the gap"
    )]
    MissingSegment(PathBuf),
    /// The snapshot is not the one that the log continues.
    #[error(
        "the snapshot does not belong to the log in {log:?}. To start from this snapshot, move \
         that directory away; to keep the log's data, put its own snapshot back"
    )]
    ForeignSnapshot {
        /// The log's directory.
        log: PathBuf,
    },
    /// The log's beginning is gone.
    #[error(
        "the log in {log:?} continues a snapshot or a first segment that is missing. Check \
         `dir` and `dbfilename`, or put the file back; to start empty, move that directory away"
    )]
    MissingSnapshot {
        /// The log's directory.
        log: PathBuf,
    },
    /// The log is not where the settings say.
    #[error(
        "this directory's log is in {found:?}, but `appenddirname` says {expected:?}. Move it \
         there, or change the setting"
    )]
    LogElsewhere {
        /// Where it is.
        found: PathBuf,
        /// Where it should be.
        expected: PathBuf,
    },
    /// The log's own disk seems to be missing.
    #[error(
        "this directory's log was in {log:?} and is not there now. Mount its disk; or, to start \
         from the snapshot alone, delete {pointer:?}"
    )]
    LogAbsent {
        /// Where it was.
        log: PathBuf,
        /// The file that says so.
        pointer: PathBuf,
    },
    /// The snapshot cannot be read.
    #[error("cannot load {path:?}: {source}")]
    Snapshot {
        /// Its file.
        path: PathBuf,
        /// What is wrong with it.
        source: crate::rdb::Error,
    },
    /// Redis's log cannot be taken over.
    #[error(transparent)]
    Import(#[from] super::import::Error),
    /// A snapshot failed.
    #[error("cannot save a snapshot: {0}")]
    Save(String),
    /// The log could not be synced.
    #[error("cannot sync the log: {0}")]
    Unsynced(String),
    /// An intact frame holds something that cannot be run.
    #[error("{path:?}: the frame at offset {offset} cannot be replayed: {cause}")]
    Replay {
        /// The segment.
        path: PathBuf,
        /// Where the frame starts.
        offset: u64,
        /// What is wrong with it.
        cause: String,
    },
}

/// Adds the path to a failed call.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}
