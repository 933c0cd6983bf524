//! One database on one shard: finding and reading its keys.

mod ahead;
mod handles;
mod items;
mod sweep;
mod upkeep;
mod write;

use std::collections::BTreeSet;

pub use ahead::{
    PREFETCH_BATCH, PREFETCH_STEP, prefetch_batch, prefetch_buckets, prefetch_items,
    prefetch_objects,
};
use items::Items;
pub use items::{Entry, NewValue};
use rand::Rng;

use super::{Counters, Placement, Usage};
use crate::memory::item::Item;
use crate::memory::{Index, ItemRef, PAGE_BYTES, Place, Slabs};
use crate::sys::cpu::prefetch_at;
use crate::value::{Object, packed};

/// One database on one shard. It does not know the time, so expired keys are there until removed.
pub struct Keyspace {
    index: Index,
    items: Items,
    /// The heap bytes of large values and long keys.
    outside_bytes: usize,
    volatile_keys: usize,
    deadline_sum_ms: u128,
    sweep: sweep::Sweep,
    /// The handles of large values that may hold removed members.
    untidy: BTreeSet<usize>,
    /// Once it is flushed, the handle to free next.
    next_to_shed: usize,
    /// The hash of the key that was found last, and where. Commands on one key come in rows.
    last_found: (u64, Place),
    /// What has happened in it.
    pub counters: Counters,
}

impl Keyspace {
    pub(super) fn new(placement: Placement) -> Self {
        let (objects, long_keys) = Default::default();
        Self {
            index: Index::default(),
            items: Items { slabs: Slabs::default(), objects, long_keys, placement },
            outside_bytes: 0,
            volatile_keys: 0,
            deadline_sum_ms: 0,
            sweep: sweep::Sweep::default(),
            untidy: BTreeSet::new(),
            next_to_shed: 0,
            last_found: (0, Place::NOWHERE),
            counters: Counters::default(),
        }
    }

    /// How many keys it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many of its keys have a deadline.
    pub fn volatile_len(&self) -> usize {
        self.volatile_keys
    }

    /// Whether any of its values is large.
    #[inline]
    pub fn has_large_values(&self) -> bool {
        !self.items.objects.is_empty()
    }

    /// The memory that counts against the limit.
    #[inline]
    pub fn bytes(&self) -> usize {
        let Items { slabs, objects, long_keys, .. } = &self.items;
        slabs.bytes()
            + objects.bytes()
            + long_keys.bytes()
            + self.index.bytes()
            + self.outside_bytes
    }

    /// Its size and counters.
    pub fn usage(&self) -> Usage {
        let Self { volatile_keys, deadline_sum_ms, counters, .. } = *self;
        Usage { keys: self.len(), volatile_keys, deadline_sum_ms, bytes: self.bytes(), counters }
    }

    /// Where a key is.
    #[inline(always)]
    pub fn find(&self, key: &[u8], hash: u64) -> Option<Place> {
        self.index.find(
            hash,
            #[inline(always)]
            |item| {
                let slot = self.items.slabs.get(item);
                // The value's end would otherwise be fetched only once its length has arrived.
                prefetch_at(slot.as_ptr_range().end.wrapping_sub(1));
                packed::equal(self.items.key(&Item::decode(slot)), key)
            },
        )
    }

    /// The same, without a search if the key is still at `likely`.
    #[inline(always)]
    pub fn find_near(&self, key: &[u8], hash: u64, likely: Place) -> Option<Place> {
        if self.index.holds(likely)
            && packed::equal(self.items.key(&self.items.item(likely.item)), key)
        {
            return Some(likely);
        }
        self.find(key, hash)
    }

    /// The same, and without a search also if the key was the last to be found in this way.
    #[inline(always)]
    pub fn find_again(&mut self, key: &[u8], hash: u64, likely: Place) -> Option<Place> {
        let likely = if self.last_found.0 == hash { self.last_found.1 } else { likely };
        self.find_near(key, hash, likely).inspect(|place| self.last_found = (hash, *place))
    }

    /// The key and value in a slot.
    #[inline(always)]
    pub fn entry(&self, item: ItemRef) -> Entry<'_> {
        self.items.entry(self.items.item(item))
    }

    /// The memory that one key takes, with its share of the index.
    pub fn entry_bytes(&self, item: ItemRef) -> usize {
        let outside_bytes = self.items.outside_bytes(&self.items.item(item));
        self.items.slabs.get(item).len() + outside_bytes + self.index.bytes() / self.len().max(2048)
    }

    /// Notes a use of the key, for eviction.
    #[inline(always)]
    pub fn touch(&mut self, place: Place, ceiling: u8) {
        self.index.touch(place, ceiling);
    }

    /// A key's CLOCK count, from 0 to 3.
    pub fn use_count(&self, place: Place) -> u8 {
        self.index.count(place)
    }

    /// Visits every key whose hash lies from `start` to the returned end, inclusive.
    pub fn scan(&self, start: u64, mut visit: impl FnMut(Entry<'_>)) -> u64 {
        self.index.scan(start, &self.items, |item| visit(self.entry(item)))
    }

    /// Any key, each as likely as the next.
    pub fn random(&self, rng: &mut impl Rng) -> Option<Place> {
        self.index.random(rng)
    }

    /// Every slab page's number is below this.
    pub fn page_numbers(&self) -> usize {
        self.items.slabs.page_numbers()
    }

    /// A slab page's memory, if the number is in use.
    pub fn page_bytes(&self, number: usize) -> Option<&[u8; PAGE_BYTES]> {
        self.items.slabs.page_bytes(number)
    }

    /// The keys in a slab page. Neither reads the index nor allocates, so a forked child may call it.
    pub fn page_entries(&self, number: usize) -> impl Iterator<Item = Entry<'_>> {
        self.items.slabs.items(number).map(|(_, slot)| self.items.entry(Item::decode(slot)))
    }

    /// Every large value, in no particular order.
    pub fn large_values(&self) -> impl Iterator<Item = &dyn Object> {
        self.items.objects.iter().map(|object| &**object)
    }

    /// For a forked child only: drops its share of a page, so that the parent need not copy it.
    pub(crate) fn discard_page(&mut self, number: usize) {
        self.items.slabs.discard_page(number);
    }

    pub(super) fn check_integrity(&self, shard: usize) {
        self.items.slabs.check_integrity();
        let (mut keys, mut deadlines_ms, mut outside_bytes) = (0, Vec::new(), 0);
        for number in 0..self.page_numbers() {
            for (item, slot) in self.items.slabs.items(number) {
                let entry = self.entry(item);
                let hash = self.items.placement.hash(entry.key);
                assert_eq!(self.items.placement.shard_of(entry.key, hash), shard);
                assert_eq!(self.find(entry.key, hash).map(|place| place.item), Some(item));
                assert!(self.items.slabs.earliest_ms(number) <= entry.next_deadline_ms());
                assert!(self.sweep.earliest_ms <= entry.next_deadline_ms());
                keys += 1;
                deadlines_ms.extend(entry.deadline_ms.map(u128::from));
                outside_bytes += self.items.outside_bytes(&Item::decode(slot));
            }
        }
        assert_eq!((keys, outside_bytes), (self.len(), self.outside_bytes));
        assert_eq!(deadlines_ms.len(), self.volatile_keys);
        assert_eq!(deadlines_ms.iter().sum::<u128>(), self.deadline_sum_ms);
    }
}
