//! Removing keys between commands: those that expired, and those that must make room.

use std::sync::atomic::Ordering::Relaxed;

use rand::Rng;

use super::{Class, Event, Spot, Tx};
use crate::shard::Keyspace;

/// About 100 µs of sweeping, in slots read.
const SWEEP_SLICE_SLOTS: usize = 12_000;
/// Removing a key costs as much as reading this many slots.
const SLOTS_PER_REMOVAL: usize = 10;
/// The most members of one key that a slice expires.
const MEMBERS_PER_SLICE: usize = 256;
/// Beyond what the shard has just grown by, a slice evicts at most this much.
const EVICTION_SLICE_BYTES: usize = 48 << 10;
/// How many keys the hand passes before a database is drawn again.
const STEPS_PER_DATABASE: usize = 16;

impl Tx<'_> {
    /// Reports a shard's size to the budget, evicts as much as its writes call for, and returns
    /// how much it had grown.
    pub fn settle(&mut self, shard: usize) -> usize {
        let grown_bytes = self.report(shard);
        if self.common().budget.excess_bytes() > 0 && !self.context.mode.replaying {
            self.evict(shard, grown_bytes + EVICTION_SLICE_BYTES);
            self.report(shard);
        }
        if grown_bytes > 0 || self.shard(shard).has_garbage() {
            let may_move = !self.common().compaction_paused.load(Relaxed);
            self.shard_mut(shard).keep_pace(grown_bytes, may_move);
        }
        grown_bytes
    }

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
        let sweep_ms =
            held.keyspaces().iter().map(Keyspace::sweep_due_ms).min().unwrap_or(u64::MAX);
        if held.has_garbage() || self.bytes_to_evict(shard) > 0 {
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

    fn report(&mut self, shard: usize) -> usize {
        let (common, eviction) = (&self.context.common, self.context.settings.eviction);
        let held = match &mut self.shards {
            super::Shards::One(held) => held,
            super::Shards::Any(lender) => lender.borrow(shard, &mut self.context.records),
        };
        held.report(&common.budget, eviction)
    }

    /// Sweeps the current database for up to `slots`, and returns how many are left.
    fn sweep(&mut self, shard: usize, mut slots: usize) -> usize {
        let (now_ms, mut due) = (self.horizon_ms(), Vec::new());
        let mut key = self.context.take_scratch();
        while slots > 0 && self.keyspace(shard).sweep_due_ms() <= now_ms {
            let read = self.keyspace_mut(shard).0.sweep(now_ms, &mut due);
            slots = slots.saturating_sub(1 + read + due.len() * SLOTS_PER_REMOVAL);
            for (item, hash) in due.drain(..) {
                let keyspace = self.keyspace(shard);
                keyspace.entry(item).key.clone_into(&mut key);
                let spot = Spot { shard, hash, place: Some(keyspace.place_of(item, hash)) };
                if self.expire(spot, &key, MEMBERS_PER_SLICE).place.is_some() {
                    self.keyspace_mut(shard).0.reschedule(item);
                    slots = slots.saturating_sub(SLOTS_PER_REMOVAL * 10);
                }
            }
        }
        self.keep_scratch(key);
        slots
    }

    fn bytes_to_evict(&self, shard: usize) -> usize {
        let (common, held) = (self.common(), self.shard(shard));
        let policy = self.context.settings.eviction;
        if common.budget.excess_bytes() == 0
            || held.keyspaces().iter().all(|keyspace| policy.candidates(keyspace) == 0)
        {
            return 0;
        }
        common.budget.share_of_excess(held.bytes(), common.placement.shards())
    }

    fn evict(&mut self, shard: usize, most_bytes: usize) {
        let mut left_bytes = self.bytes_to_evict(shard).min(most_bytes);
        let (policy, mut rng, mut key) =
            (self.context.settings.eviction, self.rng(), self.context.take_scratch());
        while left_bytes > 0 {
            // Drawing by the number of keys turns every database's hand at the same pace.
            let candidates =
                self.shard(shard).keyspaces().iter().map(|keyspace| policy.candidates(keyspace));
            let mut position = rng.random_range(0..candidates.clone().sum::<usize>().max(1));
            let passed = |keys| position.checked_sub(keys).map(|rest| position = rest).is_none();
            let Some(db) = candidates.into_iter().position(passed) else { break };
            self.in_db(db, |tx| {
                for _ in 0..STEPS_PER_DATABASE {
                    let (keyspace, _) = tx.keyspace_mut(shard);
                    let Some(place) = keyspace.consider_eviction(policy, &mut rng) else {
                        continue;
                    };
                    keyspace.counters.evicted_keys += 1;
                    keyspace.entry(place.item).key.clone_into(&mut key);
                    let before_bytes = keyspace.bytes();
                    let spot =
                        Spot { shard, hash: tx.common().placement.hash(&key), place: Some(place) };
                    tx.discard(spot, &key, Event(Class::Evicted, "evicted"));
                    left_bytes =
                        left_bytes.saturating_sub(before_bytes - tx.keyspace(shard).bytes());
                    if left_bytes == 0 {
                        break;
                    }
                }
            });
        }
        self.keep_scratch(key);
    }

    /// Keeps a buffer for reuse, unless a very long key has blown it up.
    fn keep_scratch(&mut self, buffer: Vec<u8>) {
        if buffer.capacity() <= 4 * crate::value::MAX_PACKED_BYTES {
            self.context.scratch = buffer;
        }
    }
}
