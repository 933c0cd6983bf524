//! Slab items, together with the long keys and large values that their handles name.

use super::handles::Handles;
use crate::memory::item::{Item, KEY_HANDLE, VALUE_HANDLE};
use crate::memory::{ItemRef, Keys, Slabs};
use crate::shard::Placement;
use crate::value::{AnyValue, AnyView, Kind, Object};

/// A longer key stands outside its item, so that any packed value fits beside it.
pub const MAX_INLINE_KEY_BYTES: usize = 4000;
/// What the allocator adds to a large value's box and its other small parts.
pub const BOX_BYTES: usize = 32;

/// A key with its value.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// The key.
    pub key: &'a [u8],
    /// Its value.
    pub value: AnyView<'a>,
    /// When it expires, as Unix time.
    pub deadline_ms: Option<u64>,
}

impl Entry<'_> {
    /// The earliest time at which the key or one of its members may expire.
    #[inline]
    pub fn next_deadline_ms(&self) -> u64 {
        let of_members = match self.value {
            AnyView::Packed(..) => None,
            AnyView::Large(_, object) => object.next_deadline_ms(),
        };
        self.deadline_ms.unwrap_or(u64::MAX).min(of_members.unwrap_or(u64::MAX))
    }
}

/// A value to be stored.
pub enum NewValue<'a> {
    /// Bytes to copy into the slab: a string of any length, or a packed collection.
    Packed(Kind, &'a [u8]),
    /// A structure to adopt.
    Large(Kind, Box<dyn Object>),
}

impl AnyValue {
    /// Hands it to `store` in the form that a keyspace takes.
    pub fn into_new<R>(self, store: impl FnOnce(NewValue<'_>) -> R) -> R {
        match self {
            Self::Packed(kind, bytes) => store(NewValue::Packed(kind, &bytes)),
            Self::Large(kind, object) => store(NewValue::Large(kind, object)),
        }
    }
}

pub struct Items {
    pub slabs: Slabs,
    pub objects: Handles<Box<dyn Object>>,
    pub long_keys: Handles<Box<[u8]>>,
    pub placement: Placement,
}

impl Items {
    #[inline(always)]
    pub fn item(&self, item: ItemRef) -> Item<'_> {
        Item::decode(self.slabs.get(item))
    }

    #[inline(always)]
    pub fn key<'a>(&'a self, item: &Item<'a>) -> &'a [u8] {
        if item.form & KEY_HANDLE == 0 {
            item.key
        } else {
            self.long_keys.get(handle(item.key)).expect("a long key has a place")
        }
    }

    #[inline(always)]
    pub fn entry<'a>(&'a self, item: Item<'a>) -> Entry<'a> {
        let kind = kind_of(&item);
        let value = match value_handle(&item) {
            None => AnyView::Packed(kind, item.value),
            Some(handle) => {
                AnyView::Large(kind, &**self.objects.get(handle).expect("the value is in"))
            }
        };
        Entry { key: self.key(&item), value, deadline_ms: item.deadline_ms }
    }
}

impl Keys for Items {
    #[inline]
    fn prefetch(&self, item: ItemRef) {
        self.slabs.prefetch(item);
    }

    #[inline]
    fn hash(&self, item: ItemRef) -> u64 {
        self.placement.hash(self.key(&self.item(item)))
    }
}

#[inline(always)]
pub fn kind_of(item: &Item<'_>) -> Kind {
    Kind::ALL[usize::from(item.kind()) - 1]
}

#[inline(always)]
pub fn value_handle(item: &Item<'_>) -> Option<usize> {
    (item.form & VALUE_HANDLE != 0).then(|| handle(item.value))
}

#[inline(always)]
pub fn handle(bytes: &[u8]) -> usize {
    u32::from_ne_bytes(bytes.try_into().expect("a handle is four bytes")) as usize
}

impl Items {
    /// The heap bytes that an item's handles stand for.
    pub fn outside_bytes(&self, item: &Item<'_>) -> usize {
        let of_key = if item.form & KEY_HANDLE == 0 { 0 } else { self.key(item).len() };
        let object = value_handle(item).and_then(|handle| self.objects.get(handle));
        of_key + object.map_or(0, |object| object.bytes() + BOX_BYTES)
    }
}
