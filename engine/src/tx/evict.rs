//! Keeping a shard within the engine's memory limit, and within each database's own.

use std::sync::atomic::Ordering::Relaxed;

use rand::Rng;

use super::{Class, Event, Shards, Spot, Tx};
use crate::shard::Budget;

/// Beyond what the shard has just grown by, a slice evicts at most this much.
const EVICTION_SLICE_BYTES: usize = 48 << 10;
/// How many keys the hand passes before a database is drawn again.
const STEPS_PER_DATABASE: usize = 16;

/// The database whose limit it is, or None for the engine's.
type Limit = Option<usize>;

impl Tx<'_> {
    /// Reports a shard's size, and evicts as much as its writes call for. True if they leave a
    /// limit passed, which is then for other shards to see to.
    pub fn settle(&mut self, shard: usize) -> bool {
        let (mut written_bytes, mut leaves_excess, mode) = (0, false, self.context.mode);
        for position in 0..=self.context.limited.len() {
            let limit = self.context.limited.get(position).copied();
            let grown_bytes = self.report(shard, limit);
            if self.budget(limit).excess_bytes() > 0 && !mode.replaying && !mode.following {
                self.evict(shard, limit, grown_bytes + EVICTION_SLICE_BYTES);
                self.report(shard, limit);
                leaves_excess |= grown_bytes > 0 && self.budget(limit).excess_bytes() > 0;
            }
            written_bytes += grown_bytes;
        }
        if written_bytes > 0 || self.shard(shard).has_garbage() {
            let may_move = !self.common().compaction_paused.load(Relaxed);
            self.shard_mut(shard).keep_pace(written_bytes, may_move);
        }
        leaves_excess
    }

    pub(super) fn must_evict(&self, shard: usize) -> bool {
        let mut limits = self.context.limited.iter().copied().map(Some).chain([None]);
        !self.context.mode.following && limits.any(|limit| self.bytes_to_evict(shard, limit) > 0)
    }

    fn budget(&self, limit: Limit) -> &Budget {
        self.common().budget_of(limit)
    }

    /// For each database, how many of the shard's keys may go for the sake of `limit`.
    fn candidates(&self, shard: usize, limit: Limit) -> impl Iterator<Item = usize> + Clone {
        let context = &*self.context;
        self.shard(shard).keyspaces().iter().enumerate().map(move |(db, keyspace)| {
            if limit.is_none_or(|limited| limited == db) {
                context.eviction_in(db).candidates(keyspace)
            } else {
                0
            }
        })
    }

    fn report(&mut self, shard: usize, limit: Limit) -> usize {
        self.shard_mut(shard);
        let evictable = self.candidates(shard, limit).any(|keys| keys > 0);
        let held = match &mut self.shards {
            Shards::One(held) => held,
            Shards::Any(lender) => lender.borrow(shard, &mut self.context.records),
        };
        held.report(limit, self.context.common.budget_of(limit), evictable)
    }

    fn bytes_to_evict(&self, shard: usize, limit: Limit) -> usize {
        let budget = self.budget(limit);
        if budget.excess_bytes() == 0 || self.candidates(shard, limit).all(|keys| keys == 0) {
            return 0;
        }
        budget.share_of_excess(self.shard(shard).bytes_in(limit), self.common().placement.shards())
    }

    fn evict(&mut self, shard: usize, limit: Limit, most_bytes: usize) {
        let mut left_bytes = self.bytes_to_evict(shard, limit).min(most_bytes);
        let (mut rng, mut key) = (self.rng(), self.context.take_scratch());
        while left_bytes > 0 {
            // Drawing by the number of keys turns every database's hand at the same pace.
            let mut position =
                rng.random_range(0..self.candidates(shard, limit).sum::<usize>().max(1));
            let passed = |keys| position.checked_sub(keys).map(|rest| position = rest).is_none();
            let Some(db) = self.candidates(shard, limit).position(passed) else { break };
            self.in_db(db, |tx| {
                let policy = tx.eviction();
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
}
