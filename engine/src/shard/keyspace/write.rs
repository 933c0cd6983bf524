//! Storing, changing and removing keys.

use std::any::Any;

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
    #[inline(always)]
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
        let (mut key_handle, mut value_handle) = ([0; 4], [0; 4]);
        let mut members_deadline_ms = None;
        let mut new = match value {
            NewValue::Packed(kind, value)
                if kind != Kind::String || value.len() <= MAX_PACKED_BYTES =>
            {
                Item { form: kind as u8, deadline_ms, key, value }
            }
            NewValue::Packed(kind, _) | NewValue::Large(kind, _) => {
                members_deadline_ms = self.keep_value(heap, value, &mut value_handle);
                Item { form: kind as u8 | VALUE_HANDLE, deadline_ms, key, value: &value_handle }
            }
        };
        if key.len() > MAX_INLINE_KEY_BYTES {
            self.keep_key(key, &mut key_handle);
            new = Item { form: new.form | KEY_HANDLE, key: &key_handle, ..new };
        }
        let place = self.place_item(heap, hash, place, new);
        if let Some(deadline_ms) = deadline_ms {
            self.volatile_keys += 1;
            self.deadline_sum_ms += u128::from(deadline_ms);
        }
        self.schedule(place.item, deadline_ms);
        self.schedule(place.item, members_deadline_ms);
        place
    }

    /// Gives a large value or a long string a handle. Returns when its first member may expire.
    #[inline(never)]
    fn keep_value(
        &mut self,
        heap: &mut Heap,
        value: NewValue<'_>,
        handle: &mut [u8; 4],
    ) -> Option<u64> {
        let object = match value {
            NewValue::Packed(_, bytes) => Box::new(Str::from(bytes.to_vec())),
            NewValue::Large(_, object) => object,
        };
        self.outside_bytes += object.bytes() + BOX_BYTES;
        heap.grown_bytes += object.bytes();
        let (is_untidy, deadline_ms) = (object.is_untidy(), object.next_deadline_ms());
        let number = self.items.objects.insert(object);
        self.untidy.extend(is_untidy.then_some(number));
        *handle = (number as u32).to_ne_bytes();
        deadline_ms
    }

    #[cold]
    fn keep_key(&mut self, key: &[u8], handle: &mut [u8; 4]) {
        self.outside_bytes += key.len();
        *handle = (self.items.long_keys.insert(key.into()) as u32).to_ne_bytes();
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
    #[inline(always)]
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

    /// Puts back a large value that was `taken_bytes` big when `take_value` took it, and
    /// returns its size now.
    #[inline(always)]
    pub fn give_back(
        &mut self,
        heap: &mut Heap,
        item: ItemRef,
        object: Box<dyn Object>,
        taken_bytes: usize,
    ) -> usize {
        let handle = value_handle(&self.items.item(item)).expect("the value was large");
        let bytes = object.bytes();
        self.outside_bytes += bytes + BOX_BYTES;
        heap.grown_bytes += bytes.saturating_sub(taken_bytes);
        self.schedule(item, object.next_deadline_ms());
        if object.is_untidy() {
            self.untidy.insert(handle);
        }
        *self.items.objects.place(handle).expect("its place was kept") = Some(object);
        bytes
    }

    /// The bytes of a string, to be changed in place, unless they are shared.
    #[inline]
    pub fn string_mut(&mut self, item: ItemRef) -> Option<&mut [u8]> {
        let Some(handle) = value_handle(&self.items.item(item)) else {
            return Some(item::value_mut(self.items.slabs.get_mut(item)));
        };
        let object: &mut dyn Any = self.items.objects.place(handle)?.as_deref_mut()?;
        object.downcast_mut::<Str>()?.get_mut()
    }

    #[inline(always)]
    fn place_item(
        &mut self,
        heap: &mut Heap,
        hash: u64,
        old: Option<Place>,
        new: Item<'_>,
    ) -> Place {
        let slabs = &mut self.items.slabs;
        let kept = old.filter(|place| slabs.suits(place.item, new.bytes()));
        let item = kept.map(|place| place.item).unwrap_or_else(|| {
            old.inspect(|place| slabs.free(place.item, &mut heap.pools.pages));
            slabs.allocate(new.bytes(), &mut heap.pools.pages)
        });
        new.encode(slabs.get_mut(item));
        kept.unwrap_or_else(|| match old {
            Some(place) => self.index.repoint(place, item),
            None => self.index.insert(hash, item, &self.items, &mut heap.pools.segments),
        })
    }

    /// Lets go of all that an item has besides its slot and its entry in the index.
    #[inline(always)]
    fn release(&mut self, heap: &mut Heap, item: ItemRef) {
        let found = Item::decode(self.items.slabs.get(item));
        if let Some(deadline_ms) = found.deadline_ms {
            self.volatile_keys -= 1;
            self.deadline_sum_ms -= u128::from(deadline_ms);
        }
        if found.form & (KEY_HANDLE | VALUE_HANDLE) != 0 {
            self.release_handles(heap, item);
        }
    }

    #[inline(never)]
    fn release_handles(&mut self, heap: &mut Heap, item: ItemRef) {
        let found = Item::decode(self.items.slabs.get(item));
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
