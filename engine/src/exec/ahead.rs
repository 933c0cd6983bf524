//! Loading a part's keys a few commands before they are needed.

use crate::shard::{PREFETCH_STEP, Shard, prefetch_buckets, prefetch_items};
use crate::tx::NamedKey;

/// How many keys' buckets and items have been asked for.
#[derive(Default)]
pub struct Ahead {
    buckets: usize,
    items: usize,
}

impl Ahead {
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
        (self.buckets, self.items) = (buckets_end, items_end);
    }
}
