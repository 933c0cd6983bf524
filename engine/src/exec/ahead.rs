//! Loading a part's keys a few commands before they are needed.

use crate::shard::{
    Keyspace, PREFETCH_STEP, Shard, prefetch_buckets, prefetch_items, prefetch_objects,
};
use crate::tx::NamedKey;

/// How many keys' buckets and items have been asked for.
pub struct Ahead {
    buckets: usize,
    items: usize,
    has_scattered_values: bool,
}

impl Ahead {
    /// A start at the first key, or past the last if the cache holds all that the shard has.
    #[inline]
    pub fn new(shard: &Shard) -> Self {
        let is_needed = shard.keyspaces().iter().any(Keyspace::has_uncached_keys);
        let has_scattered_values = shard.keyspaces().iter().any(Keyspace::has_scattered_values);
        Self { buckets: 0, items: if is_needed { 0 } else { usize::MAX }, has_scattered_values }
    }

    /// Gets well past the key at `end`.
    #[inline(always)]
    pub fn reach(&mut self, end: usize, keys: &mut [NamedKey], shard: &Shard) {
        while self.items < keys.len().min(end + PREFETCH_STEP) {
            self.step(keys, shard);
        }
    }

    #[inline(never)]
    fn step(&mut self, keys: &mut [NamedKey], shard: &Shard) {
        let keyspace = |key: &NamedKey| shard.keyspaces().get(key.db as usize);
        let items_end = keys.len().min(self.items + PREFETCH_STEP);
        let buckets_end = keys.len().min(items_end + PREFETCH_STEP);
        let batch = &keys[self.buckets..buckets_end];
        prefetch_buckets(batch.iter().filter_map(|key| Some((keyspace(key)?, key.hash))));
        let batch = keys[self.items..items_end].iter_mut();
        prefetch_items(
            batch.filter_map(|key| Some((keyspace(key)?, key.hash, Some(&mut key.likely)))),
        );
        if self.has_scattered_values {
            let batch = keys[self.items.saturating_sub(PREFETCH_STEP)..self.items].iter();
            prefetch_objects(batch.filter_map(|key| Some((keyspace(key)?, key.likely))));
        }
        (self.buckets, self.items) = (buckets_end, items_end);
    }
}
