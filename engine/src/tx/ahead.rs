//! Loading keys ahead for a script, in two steps that the script's own set-up separates.

use arrayvec::ArrayVec;

use super::Tx;
use crate::args::Args;
use crate::shard::{prefetch_buckets, prefetch_items};

/// A script that declares more keys mostly leaves some unused.
const MOST_KEYS: usize = 4;

/// The shards and hashes of keys whose buckets are on their way to the cache.
pub struct Expected(ArrayVec<(usize, u64), MOST_KEYS>);

impl Tx<'_> {
    /// Starts loading the buckets of the first keys.
    #[inline]
    pub(crate) fn expect_keys(&mut self, keys: Args<'_>) -> Expected {
        let (placement, mut expected) = (self.context.common.placement, ArrayVec::new());
        for key in keys.iter().take(MOST_KEYS) {
            let hash = placement.hash(key);
            let shard = placement.shard_of(key, hash);
            prefetch_buckets([(&*self.keyspace_mut(shard).0, hash)].into_iter());
            expected.push((shard, hash));
        }
        Expected(expected)
    }

    /// Starts loading their items.
    #[inline]
    pub(crate) fn prefetch_items(&self, expected: &Expected) {
        prefetch_items(expected.0.iter().map(|(shard, hash)| (self.keyspace(*shard), *hash, None)));
    }
}
