//! Why a command failed.

/// The result of a command.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command failed. Its text is the error reply that Redis gives.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The key holds a value of another type.
    #[error("WRONGTYPE Operation against a key holding the wrong kind of value")]
    WrongType,
    /// The options are unknown, or do not go together.
    #[error("ERR syntax error")]
    Syntax,
    /// A value or an argument is not a 64-bit integer.
    #[error("ERR value is not an integer or out of range")]
    NotInteger,
    /// A value or an argument is not a number.
    #[error("ERR value is not a valid float")]
    NotFloat,
    /// A counter would leave the range of a 64-bit integer.
    #[error("ERR increment or decrement would overflow")]
    Overflow,
    /// The key must exist, and does not.
    #[error("ERR no such key")]
    NoSuchKey,
    /// No database has that number.
    #[error("ERR DB index is out of range")]
    NoSuchDatabase,
    /// A string would grow past its limit.
    #[error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")]
    TooLong,
    /// The memory limit is reached, and nothing can be evicted.
    #[error("OOM command not allowed when used memory > 'maxmemory'.")]
    OutOfMemory,
    /// The disk is failing, so a write was refused or a sync did not happen. Reads go on.
    #[error("MISCONF {0}")]
    Disk(Box<str>),
    /// A stream has no consumer group of that name.
    #[error("NOGROUP {0}")]
    NoSuchGroup(Box<str>),
    /// A stream has a consumer group of that name already.
    #[error("BUSYGROUP Consumer Group name already exists")]
    GroupExists,
    /// A [`Db`](crate::Db) was used inside one of its own closures, where it could never go on.
    #[error("ERR the database was used inside one of its own closures")]
    Reentered,
    /// Any other fault in the arguments or the value. The reply puts `ERR` before the text.
    #[error("ERR {0}")]
    Invalid(Box<str>),
    /// An error whose text starts with a code of its own, such as `BUSYKEY`.
    #[error("{0}")]
    Coded(Box<str>),
}

impl Error {
    /// An [`Error::Invalid`].
    #[cold]
    pub fn invalid(text: impl Into<Box<str>>) -> Self {
        Self::Invalid(text.into())
    }

    /// An [`Error::Coded`].
    #[cold]
    pub fn coded(text: impl Into<Box<str>>) -> Self {
        Self::Coded(text.into())
    }

    /// The command `name` got too few or too many arguments.
    #[cold]
    pub fn arity(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        Self::invalid(format!("wrong number of arguments for '{name}' command"))
    }
}
