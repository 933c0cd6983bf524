//! A keyspace's steps of compaction, shrinking and freeing, and its choice of keys to evict.

use rand::Rng;

use super::Keyspace;
use crate::memory::item::Item;
use crate::memory::{ItemRef, Keys, Place};
use crate::shard::{Eviction, Heap};
use crate::value::Piece;

/// How many keys `volatile-ttl` compares.
const TTL_SAMPLES: usize = 6;
/// A value up to this size is relocated by copying it.
const MOVED_WHOLE_BYTES: usize = 64 << 10;

impl Keyspace {
    /// Looks at one key, and returns it if the policy would evict it.
    pub fn consider_eviction(&mut self, policy: Eviction, rng: &mut impl Rng) -> Option<Place> {
        let place = if policy.takes_any_key() {
            self.index.advance_hand(&self.items)?
        } else {
            let samples = if policy == Eviction::VolatileTtl { TTL_SAMPLES } else { 1 };
            let sampled = (0..samples).filter_map(|_| self.sample_volatile(rng));
            let item = sampled.min_by_key(|item| self.items.item(*item).deadline_ms)?;
            self.place_of(item, self.items.hash(item))
        };
        (policy.clock_ceiling() == 0 || !self.index.age(place)).then_some(place)
    }

    /// The entry of an item whose key has this hash.
    pub fn place_of(&self, item: ItemRef, hash: u64) -> Place {
        self.index.find(hash, |found| found == item).expect("every item is in the index")
    }

    fn sample_volatile(&self, rng: &mut impl Rng) -> Option<ItemRef> {
        let slabs = &self.items.slabs;
        let first = rng.random_range(0..slabs.page_numbers().max(1));
        let numbers = (first..slabs.page_numbers()).chain(0..first);
        numbers.filter(|number| slabs.earliest_ms(*number) != u64::MAX).find_map(|number| {
            let mut items = slabs.items_from(number, rng.random()).chain(slabs.items(number));
            items.find(|(_, slot)| Item::decode(slot).deadline_ms.is_some()).map(|(item, _)| item)
        })
    }

    pub(in crate::shard) fn spare_bytes(&self) -> usize {
        self.items.slabs.spare_bytes()
    }

    pub(in crate::shard) fn has_untidy_values(&self) -> bool {
        !self.untidy.is_empty()
    }

    /// Frees a few members that were removed from a large value.
    pub(in crate::shard) fn tidy_value(&mut self) {
        let Some(&handle) = self.untidy.first() else { return };
        match self.items.objects.place(handle) {
            Some(Some(object)) if object.is_untidy() => {
                self.outside_bytes -= object.bytes();
                object.tidy();
                self.outside_bytes += object.bytes();
            }
            _ => _ = self.untidy.pop_first(),
        }
    }

    /// Every large value's handle is below this.
    pub(in crate::shard) fn handles(&self) -> usize {
        if self.has_large_values() { self.items.objects.end() } else { 0 }
    }

    /// Moves a piece of the value with this handle, if there is one, and names the next piece.
    pub(in crate::shard) fn relocate(&mut self, handle: usize, piece: Piece) -> Option<Piece> {
        let object = self.items.objects.place(handle)?.as_mut()?;
        let old_bytes = object.bytes();
        if old_bytes > MOVED_WHOLE_BYTES {
            return object.relocate(piece);
        }
        *object = object.duplicate();
        self.outside_bytes = self.outside_bytes + object.bytes() - old_bytes;
        None
    }

    pub(in crate::shard) fn has_sparse_index(&self) -> bool {
        self.index.is_sparse()
    }

    pub(in crate::shard) fn merge_index(&mut self, heap: &mut Heap) -> bool {
        self.index.merge_next(&self.items, &mut heap.pools.segments)
    }

    /// Empties one sparse page into the others of its class, and returns how many items moved.
    pub(in crate::shard) fn compact(&mut self, heap: &mut Heap) -> Option<usize> {
        const PREFETCH_DISTANCE: usize = 12;
        let number = self.items.slabs.page_to_evacuate()?;
        let has_deadlines = self.items.slabs.earliest_ms(number) != u64::MAX;
        let items = self.items.slabs.items(number);
        let items: Vec<_> = items.map(|(item, _)| (item, self.items.hash(item))).collect();
        for (position, &(item, hash)) in items.iter().enumerate() {
            if let Some((_, ahead)) = items.get(position + PREFETCH_DISTANCE) {
                self.index.prefetch(*ahead);
            }
            let moved = self.items.slabs.evacuate(item, &mut heap.pools.pages);
            self.index.repoint(self.place_of(item, hash), moved);
            if has_deadlines {
                self.reschedule(moved);
            }
        }
        Some(items.len())
    }

    /// Moves the page or segment with this number down, if it should. None past the last.
    pub(in crate::shard) fn pack_frame(&mut self, number: usize, heap: &mut Heap) -> Option<bool> {
        match number.checked_sub(self.page_numbers()) {
            None => Some(self.items.slabs.pack(number, &mut heap.pools.pages)),
            Some(number) => (number < self.index.segment_count())
                .then(|| self.index.pack(number, &mut heap.pools.segments)),
        }
    }

    /// Frees a little of a keyspace that is being thrown away. False when nothing is left.
    pub(in crate::shard) fn shed(&mut self, heap: &mut Heap) -> bool {
        if !self.items.objects.is_empty() || !self.items.long_keys.is_empty() {
            let handle = self.next_to_shed;
            self.next_to_shed += 1;
            self.items.long_keys.remove(handle);
            heap.dead_objects.extend(self.items.objects.remove(handle));
            return true;
        }
        self.items.slabs.shed(&mut heap.pools.pages) || self.index.shed(&mut heap.pools.segments)
    }
}
