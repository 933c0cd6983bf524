//! A shard's work between commands: removing expired keys, and tidying its memory.

use std::sync::atomic::Ordering::Relaxed;

use rand::Rng;

use super::{Spot, Tx};
use crate::shard::Keyspace;

/// About 100 µs of sweeping, in slots read.
const SWEEP_SLICE_SLOTS: usize = 12_000;
/// Removing a key costs as much as reading this many slots.
const SLOTS_PER_REMOVAL: usize = 10;
/// The most members that a slice expires among the keys of one page.
const MEMBERS_PER_SLICE: usize = 256;
/// Opening a key costs as much as expiring this many members.
const MEMBERS_PER_KEY: usize = 2;

impl Tx<'_> {
    /// Does a slice of each kind of upkeep that is due on a shard.
    pub fn upkeep(&mut self, shard: usize) {
        let (databases, mut left) = (self.shard_mut(shard).keyspaces().len(), SWEEP_SLICE_SLOTS);
        let first = self.context.rng.random_range(0..databases.max(1));
        for db in (first..databases).chain(0..first) {
            left = self.in_db(db, |tx| tx.sweep(shard, left));
        }
        let may_move = !self.common().compaction_paused.load(Relaxed);
        self.shard_mut(shard).tidy(may_move);
    }

    /// When a shard next needs `upkeep` and `settle`.
    pub fn upkeep_due_ms(&self, shard: usize) -> u64 {
        /// How soon to look again at what cannot be done now.
        const RETRY_MS: u64 = 20;
        let held = self.shard(shard);
        let sweep_ms = held.keyspaces().iter().map(Keyspace::sweep_due_ms).min();
        let sweep_ms = sweep_ms.filter(|_| !self.context.mode.following).unwrap_or(u64::MAX);
        if held.has_garbage() || self.must_evict(shard) {
            0
        } else if held.is_untidy() {
            let paused = self.common().compaction_paused.load(Relaxed);
            if paused { sweep_ms.min(self.now_ms() + RETRY_MS) } else { 0 }
        } else if self.context.records.is_empty() {
            sweep_ms
        } else {
            sweep_ms.min(self.now_ms() + RETRY_MS)
        }
    }

    /// Sweeps the current database for up to `slots`, and returns how many are left.
    fn sweep(&mut self, shard: usize, mut slots: usize) -> usize {
        if self.context.mode.following {
            return slots;
        }
        let (now_ms, mut due) = (self.horizon_ms(), Vec::new());
        let mut key = self.context.take_scratch();
        while slots > 0 && self.keyspace(shard).sweep_due_ms() <= now_ms {
            let read = self.keyspace_mut(shard).0.sweep(now_ms, &mut due);
            slots = slots.saturating_sub(1 + read + due.len() * SLOTS_PER_REMOVAL);
            let mut members = MEMBERS_PER_SLICE;
            for (item, hash) in due.drain(..) {
                let keyspace = self.keyspace(shard);
                keyspace.entry(item).key.clone_into(&mut key);
                let spot = Spot { shard, hash, place: Some(keyspace.place_of(item, hash)) };
                let (fields_before, has_expired) = (
                    keyspace.counters.expired_fields,
                    keyspace.entry(item).deadline_ms.is_some_and(|ms| ms < now_ms),
                );
                if (members == 0 && !has_expired)
                    || self.expire(spot, &key, members).place.is_some()
                {
                    let keyspace = self.keyspace_mut(shard).0;
                    keyspace.reschedule(item);
                    let removed = (keyspace.counters.expired_fields - fields_before) as usize;
                    members = members.saturating_sub(removed + MEMBERS_PER_KEY);
                    slots = slots.saturating_sub(SLOTS_PER_REMOVAL * (removed + MEMBERS_PER_KEY));
                }
            }
        }
        self.keep_scratch(key);
        slots
    }

    /// Keeps a buffer for reuse, unless a very long key has blown it up.
    pub(super) fn keep_scratch(&mut self, buffer: Vec<u8>) {
        if buffer.capacity() <= 4 * crate::value::MAX_PACKED_BYTES {
            self.context.scratch = buffer;
        }
    }
}
