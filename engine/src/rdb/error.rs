//! Why an RDB file or a DUMP payload cannot be read.

use std::io;

const MAX_SHOWN_KEY_BYTES: usize = 256;

/// The result of reading RDB data.
pub type Result<T> = std::result::Result<T, Error>;

/// Why RDB data cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The source failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The data does not start as an RDB file does.
    #[error("not an RDB file")]
    NotRdb,
    /// The data is of a format that came after this program.
    #[error("RDB version {0} is newer than this version of Evenkeel can read")]
    NewerVersion(u16),
    /// The data stops short.
    #[error("the data ends too early")]
    Truncated,
    /// The data does not match its checksum.
    #[error("the checksum does not match")]
    Checksum,
    /// The data breaks the format's rules.
    #[error("damaged data: {0}")]
    Corrupt(&'static str),
    /// The data is sound, but holds something that the engine cannot represent.
    #[error("Evenkeel cannot hold {0}")]
    Unsupported(String),
    /// The error concerns one key.
    #[error("key \"{}\" in database {db}: {cause}", key.escape_ascii())]
    InKey {
        /// The key's database.
        db: u64,
        /// The key, or the start of a long one.
        key: Vec<u8>,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// The error was found at a known place.
    #[error("{cause} (near byte {offset})")]
    At {
        /// How many bytes had been read.
        offset: u64,
        /// What is wrong there.
        cause: Box<Error>,
    },
}

impl Error {
    /// Names the key that this error concerns.
    #[cold]
    pub fn in_key(self, db: u64, key: &[u8]) -> Self {
        // A damaged length can make a key out of megabytes of anything.
        let key = key[..key.len().min(MAX_SHOWN_KEY_BYTES)].to_vec();
        Self::InKey { db, key, cause: Box::new(self) }
    }

    /// Says how many bytes had been read when this error was found.
    #[cold]
    pub fn at(self, offset: u64) -> Self {
        Self::At { offset, cause: Box::new(self) }
    }
}
