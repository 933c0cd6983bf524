//! What a database holds, and what has happened in it.

use super::scope::{READ, typed};
use crate::error::Result;
use crate::shard::Counters;

/// The figures of one database, from [`Db::stats`](crate::Db::stats).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Keys, counting any that have just expired.
    pub keys: usize,
    /// Keys with a deadline.
    pub expiring_keys: usize,
    /// The memory of its keys, values and index, which is what the limit counts.
    pub memory_bytes: usize,
    /// Reads that found their key.
    pub hits: u64,
    /// Reads that did not.
    pub misses: u64,
    /// Keys removed at their deadline.
    pub expired_keys: u64,
    /// Keys removed to make room.
    pub evicted_keys: u64,
}

typed!(
    impl Db {
        /// The database's size, and its counters since the engine was opened.
        pub fn stats(&self) -> Result<Stats> {
            let usage = self.on_any(READ, |tx| Ok(tx.usage(tx.db())))?;
            let Counters { hits, misses, expired_keys, evicted_keys, .. } = usage.counters;
            Ok(Stats {
                keys: usage.keys,
                expiring_keys: usage.volatile_keys,
                memory_bytes: usage.bytes,
                hits,
                misses,
                expired_keys,
                evicted_keys,
            })
        }
    }
);
