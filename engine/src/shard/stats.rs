//! What a shard counts.

use std::ops::AddAssign;

/// Events in one database since the last reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Reads that found their key.
    pub hits: u64,
    /// Reads that did not.
    pub misses: u64,
    /// Keys removed at their deadline.
    pub expired_keys: u64,
    /// Hash fields removed at their deadline.
    pub expired_fields: u64,
    /// Keys removed to make room.
    pub evicted_keys: u64,
}

/// The state of one database, or the sum of several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Keys, including any that have expired and are not yet removed.
    pub keys: usize,
    /// Keys with a deadline.
    pub volatile_keys: usize,
    /// The sum of those deadlines.
    pub deadline_sum_ms: u128,
    /// The memory of items, large values and the index.
    pub bytes: usize,
    /// What has happened in it.
    pub counters: Counters,
}

impl Usage {
    /// The mean time to live of the keys that have one.
    pub fn mean_ttl_ms(&self, now_ms: u64) -> u64 {
        let mean_ms = self.deadline_sum_ms.checked_div(self.volatile_keys as u128);
        mean_ms.map_or(0, |mean_ms| (mean_ms as u64).saturating_sub(now_ms))
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.keys += other.keys;
        self.volatile_keys += other.volatile_keys;
        self.deadline_sum_ms += other.deadline_sum_ms;
        self.bytes += other.bytes;
        self.counters.hits += other.counters.hits;
        self.counters.misses += other.counters.misses;
        self.counters.expired_keys += other.counters.expired_keys;
        self.counters.expired_fields += other.counters.expired_fields;
        self.counters.evicted_keys += other.counters.evicted_keys;
    }
}
