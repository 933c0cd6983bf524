//! Loading what a batch of lookups will read, so that their cache misses overlap.

use arrayvec::ArrayVec;

use super::Keyspace;
use super::items::value_handle;
use crate::memory::Place;
use crate::sys::cpu::{prefetch, prefetch_at};

/// The most lookups in a batch. Their lines together fit the first-level cache.
pub const PREFETCH_BATCH: usize = 32;
/// How many keys are asked for at once. A processor drops the prefetches that its two dozen miss
/// buffers cannot hold, and a key takes three or four lines.
pub const PREFETCH_STEP: usize = 8;
/// A few lookups have two items with the right tag.
const CANDIDATES: usize = PREFETCH_STEP + 4;
/// How much of an item is loaded ahead. The processor follows a longer one by itself.
const ITEM_BYTES: usize = 384;
/// A keyspace this small stays in the cache.
const CACHED_KEYS: usize = 2000;
/// So do this many bytes of large values.
const CACHED_BYTES: usize = 192 << 10;

impl Keyspace {
    /// Whether its keys are too many for the processor's cache, and so worth loading ahead.
    #[inline]
    pub fn has_uncached_keys(&self) -> bool {
        self.len() > CACHED_KEYS
    }

    /// Whether so many keys have large values that even finding those misses the cache.
    #[inline]
    pub fn has_scattered_values(&self) -> bool {
        self.items.objects.end() > CACHED_KEYS.max(self.len() / 4)
    }

    /// Whether its large values are too much for the cache.
    #[inline]
    pub fn has_uncached_values(&self) -> bool {
        self.outside_bytes > CACHED_BYTES
    }
}

/// Loads the buckets of up to [`PREFETCH_BATCH`] hashes, and then their likeliest items.
#[inline]
pub fn prefetch_batch<'a>(lookups: impl Iterator<Item = (&'a Keyspace, u64)>) {
    let lookups: ArrayVec<_, PREFETCH_BATCH> = lookups.collect();
    let mut steps = lookups.chunks(PREFETCH_STEP).peekable();
    prefetch_buckets(lookups.iter().copied().take(PREFETCH_STEP));
    while let Some(step) = steps.next() {
        steps.peek().into_iter().for_each(|next| prefetch_buckets(next.iter().copied()));
        prefetch_items(step.iter().map(|&(keyspace, hash)| (keyspace, hash, None)));
    }
}

/// The first step of [`prefetch_batch`].
///
/// Addresses are worked out first, and prefetched in loops that do nothing else. A prefetch that
/// misses the TLB holds up the processor, so only those that stand close together overlap.
#[inline]
pub fn prefetch_buckets<'a>(lookups: impl Iterator<Item = (&'a Keyspace, u64)>) {
    let mut buckets = ArrayVec::<_, PREFETCH_BATCH>::new();
    for (keyspace, hash) in lookups {
        if keyspace.has_uncached_keys()
            && let Some(pair) = keyspace.index.first_buckets(hash)
        {
            buckets.push(pair);
        }
    }
    buckets.iter().flatten().for_each(|bucket| prefetch(*bucket));
}

/// The second step, for up to [`PREFETCH_STEP`] hashes. It also notes where each key likely is, for [`Keyspace::find_near`].
#[inline]
pub fn prefetch_items<'a>(
    lookups: impl Iterator<Item = (&'a Keyspace, u64, Option<&'a mut Place>)>,
) {
    let mut candidates = ArrayVec::<_, CANDIDATES>::new();
    for (keyspace, hash, mut likely) in lookups {
        if keyspace.has_uncached_keys() {
            keyspace.index.candidates(hash, |place| {
                _ = candidates.try_push((keyspace, place.item));
                likely.iter_mut().for_each(|likely| **likely = place);
            });
        }
    }
    // Apart from the probes, whose mispredicted branches would expose each read of the page table.
    let mut items = ArrayVec::<_, CANDIDATES>::new();
    for (keyspace, item) in &candidates {
        let slot = keyspace.items.slabs.get(*item);
        items.push(slot[..slot.len().min(ITEM_BYTES)].as_ptr_range());
    }
    items.iter().for_each(|item| prefetch_at(item.start));
    for item in &items {
        let (mut line, last) = (item.start.wrapping_add(64), item.end.wrapping_sub(1));
        prefetch_at(last);
        while line < last {
            prefetch_at(line);
            line = line.wrapping_add(64);
        }
    }
}

/// A third step, for up to [`PREFETCH_STEP`] keys whose items have arrived: their large values' heads.
#[inline(never)]
pub fn prefetch_objects<'a>(lookups: impl Iterator<Item = (&'a Keyspace, Place)>) {
    let mut handles = ArrayVec::<_, PREFETCH_STEP>::new();
    for (keyspace, likely) in lookups.filter(|(keyspace, it)| keyspace.index.holds(*it)) {
        let handle = value_handle(&keyspace.items.item(likely.item));
        handles.extend(handle.map(|handle| (&keyspace.items.objects, handle)));
    }
    for object in handles.iter().filter_map(|(objects, handle)| objects.get(*handle)) {
        let start = std::ptr::from_ref(&**object).cast::<u8>();
        (0..3).for_each(|line| prefetch_at(start.wrapping_add(64 * line)));
    }
}
