//! All shards' data as one RDB file: written by a forked child or in place, and loaded back.
//!
//! When a snapshot is taken, and what its file is called, is decided elsewhere.

mod batch;
mod child;
mod collapse;
mod copies;
mod load;
mod walk;

#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::ops::DerefMut;

pub use child::{Canceller, Child, fork};
pub use collapse::Collapse;
pub use load::{Loaded, load, read_header, verify};

use crate::rdb::Version;
use crate::shard::Shard;

/// What a snapshot holds besides keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// Named facts about the file.
    pub aux: Vec<(Vec<u8>, Vec<u8>)>,
    /// The source code of each function library.
    pub functions: Vec<Vec<u8>>,
}

impl Header {
    /// The value of an auxiliary field.
    pub fn aux(&self, name: &[u8]) -> Option<&[u8]> {
        self.aux.iter().find(|(found, _)| found == name).map(|(_, value)| &value[..])
    }
}

/// How a snapshot is written.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether strings are compressed where that pays.
    pub compression: bool,
    /// Whether a child tries io_uring before plain writes.
    pub io_uring: bool,
    /// Whether the file is read while a child writes it, and need not be synced.
    pub is_scratch: bool,
    /// How much memory may be copied for a child's sake before writers should wait.
    pub copy_limit_bytes: u64,
    /// The version to write if a hash field has a deadline, which the shared one cannot express.
    pub field_ttl_version: Version,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            compression: true,
            io_uring: true,
            is_scratch: false,
            copy_limit_bytes: u64::MAX,
            field_ttl_version: Version::REDIS_FIELD_TTLS,
        }
    }
}

/// Writes a snapshot on the calling thread. It is not synced.
pub fn write(
    shards: &mut [impl DerefMut<Target = Shard>],
    header: &Header,
    options: &Options,
    sink: &mut dyn Write,
) -> io::Result<()> {
    let (mut walk, buffers) = walk::Walk::prepare(shards, options);
    walk.run(shards, header, &mut crate::rdb::Writer::new(sink, buffers), |_, _| {})
}
