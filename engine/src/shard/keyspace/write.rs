//! Storing, changing and removing keys.

use super::items::{BOX_BYTES, MAX_INLINE_KEY_BYTES, handle, kind_of, value_handle};
use super::{Keyspace, NewValue};
use crate::memory::item::{self, Item, KEY_HANDLE, VALUE_HANDLE};
use crate::memory::{ItemRef, Place};
use crate::shard::Heap;
use crate::value::string::Str;
use crate::value::{AnyValue, Kind, MAX_PACKED_BYTES, Object};

/// A dead value smaller than this is freed on the spot.
const FREE_AT_ONCE_BYTES: usize = 32 << 10;

impl Keyspace {
    /// Stores a key, over whatever `find` found at `place`.
    pub fn put(
        &mut self,
        heap: &mut Heap,
        (key, hash, place): (&[u8], u64, Option<Place>),
        value: NewValue<'_>,
        deadline_ms: Option<u64>,
    ) -> Place {
        if let Some(place) = place {
            self.release(heap, place.item);
        }
        let value = match value {
            NewValue::Packed(Kind::String, bytes) if bytes.len() > MAX_PACKED_BYTES => {
                NewValue::Large(Kind::String, Box::new(Str::from(bytes.to_vec())))
            }
            other => other,
        };
        let (key_handle, value_handle);
        let mut next_deadline_ms = deadline_ms;
        let mut new = match value {
            NewValue::Packed(kind, value) => Item { form: kind as u8, deadline_ms, key, value },
            NewValue::Large(kind, object) => {
                next_deadline_ms = deadline_ms.into_iter().chain(object.next_deadline_ms()).min();
                self.outside_bytes += object.bytes() + BOX_BYTES;
                heap.grown_bytes += object.bytes();
                let is_untidy = object.is_untidy();
                let handle = self.items.objects.insert(object);
                self.untidy.extend(is_untidy.then_some(handle));
                value_handle = (handle as u32).to_ne_bytes();
                Item { form: kind as u8 | VALUE_HANDLE, deadline_ms, key, value: &value_handle }
            }
        };
        if key.len() > MAX_INLINE_KEY_BYTES {
            self.outside_bytes += key.len();
            key_handle = (self.items.long_keys.insert(key.into()) as u32).to_ne_bytes();
            new = Item { form: new.form | KEY_HANDLE, key: &key_handle, ..new };
        }
        let place = self.place_item(heap, hash, place, new);
        if let Some(deadline_ms) = deadline_ms {
            self.volatile_keys += 1;
            self.deadline_sum_ms += u128::from(deadline_ms);
        }
        self.schedule(place.item, next_deadline_ms);
        place
    }

    /// Grows the index for this many keys, which is cheapest while it has few.
    pub fn reserve(&mut self, heap: &mut Heap, keys: usize) {
        self.index.reserve(keys, &self.items, &mut heap.pools.segments);
    }

    /// Removes the key at `place`, which has this hash.
    pub fn remove(&mut self, heap: &mut Heap, place: Place, hash: u64) {
        self.release(heap, place.item);
        self.items.slabs.free(place.item, &mut heap.pools.pages);
        self.index.remove(place, hash);
    }

    /// Takes a large value out, or copies a packed one into `buffer`.
    ///
    /// A key whose large value is out must be given to `put`, `remove` or `give_back` before
    /// anything else looks at it.
    pub fn take_value(&mut self, item: ItemRef, buffer: impl FnOnce() -> Vec<u8>) -> AnyValue {
        let found = self.items.item(item);
        let kind = kind_of(&found);
        let Some(handle) = value_handle(&found) else {
            let mut bytes = buffer();
            bytes.extend_from_slice(found.value);
            return AnyValue::Packed(kind, bytes);
        };
        let object =
            self.items.objects.place(handle).and_then(Option::take).expect("the value is in");
        self.outside_bytes -= object.bytes() + BOX_BYTES;
        AnyValue::Large(kind, object)
    }

    /// Puts back a large value that was `taken_bytes` big when `take_value` took it.
    pub fn give_back(
        &mut self,
        heap: &mut Heap,
        item: ItemRef,
        object: Box<dyn Object>,
        taken_bytes: usize,
    ) {
        let handle = value_handle(&self.items.item(item)).expect("the value was large");
        let bytes = object.bytes();
        self.outside_bytes += bytes + BOX_BYTES;
        heap.grown_bytes += bytes.saturating_sub(taken_bytes);
        self.schedule(item, object.next_deadline_ms());
        if object.is_untidy() {
            self.untidy.insert(handle);
        }
        *self.items.objects.place(handle).expect("its place was kept") = Some(object);
    }

    /// The bytes of a packed value, to be changed in place.
    pub fn packed_mut(&mut self, item: ItemRef) -> &mut [u8] {
        item::value_mut(self.items.slabs.get_mut(item))
    }

    fn place_item(
        &mut self,
        heap: &mut Heap,
        hash: u64,
        old: Option<Place>,
        new: Item<'_>,
    ) -> Place {
        let slabs = &mut self.items.slabs;
        if let Some(place) = old {
            if slabs.suits(place.item, new.bytes()) {
                new.encode(slabs.get_mut(place.item));
                return place;
            }
            slabs.free(place.item, &mut heap.pools.pages);
        }
        let item = slabs.allocate(new.bytes(), &mut heap.pools.pages);
        new.encode(slabs.get_mut(item));
        match old {
            Some(place) => self.index.repoint(place, item),
            None => self.index.insert(hash, item, &self.items, &mut heap.pools.segments),
        }
    }

    /// Lets go of all that an item has besides its slot and its entry in the index.
    #[inline]
    fn release(&mut self, heap: &mut Heap, item: ItemRef) {
        let found = Item::decode(self.items.slabs.get(item));
        if let Some(deadline_ms) = found.deadline_ms {
            self.volatile_keys -= 1;
            self.deadline_sum_ms -= u128::from(deadline_ms);
        }
        if found.form & KEY_HANDLE != 0 {
            self.outside_bytes -=
                self.items.long_keys.remove(handle(found.key)).map_or(0, |key| key.len());
        }
        if let Some(object) =
            value_handle(&found).and_then(|handle| self.items.objects.remove(handle))
        {
            self.outside_bytes -= object.bytes() + BOX_BYTES;
            heap.bury(object);
        }
    }
}

impl Heap {
    /// Frees a large value: now if that is quick, otherwise in slices.
    pub fn bury(&mut self, object: Box<dyn Object>) {
        if object.bytes() > FREE_AT_ONCE_BYTES {
            self.dead_objects.push(object);
        }
    }
}
