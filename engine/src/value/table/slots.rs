//! A segment's index: linear probing, with the slots kept in tag order.

use crate::sys::cpu::{prefetch, prefetch_all};
use crate::value::allocation::relocate;

/// ```text
/// 31          16 15           0
/// |     tag     |    place    |
/// ```
/// The tag is the 16 bits of the hash that follow the segment's prefix.
type Slot = u32;

/// Sorts after every real slot, so it ends a probe without a test of its own.
const EMPTY: Slot = Slot::MAX;

/// Probes do not wrap around. They run on into this tail, which grows if it must.
const TAIL_SLOTS: usize = 6;
/// Most probes end within this many slots.
const NEAR_SLOTS: usize = 4;

/// Maps tags to places. The last slot is always empty.
#[derive(Clone, Default)]
pub(super) struct Slots {
    slots: Vec<Slot>,
    homes: u32,
    len: u32,
}

impl Slots {
    /// An index for `entries`, which can take a third more before it is rebuilt.
    pub fn with_room(entries: usize) -> Self {
        let homes = entries * 8 / 5 + 2;
        Self { slots: vec![EMPTY; homes + TAIL_SLOTS], homes: homes as u32, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn bytes(&self) -> usize {
        self.slots.capacity() * size_of::<Slot>()
    }

    pub fn relocate(&mut self) {
        relocate(&mut self.slots);
    }

    /// Whether this is the default value, which indexes nothing and takes no insert.
    pub fn is_vacant(&self) -> bool {
        self.homes == 0
    }

    /// Whether so few slots are in use that a rebuild is due.
    pub fn is_sparse(&self) -> bool {
        self.len * 4 + 8 < self.homes
    }

    /// Homes rise with the tag, which is what keeps the whole array in order.
    fn home(&self, tag: u16) -> usize {
        ((u32::from(tag) * self.homes) >> 16) as usize
    }

    #[inline]
    pub fn prefetch(&self, tag: u16) {
        self.prefetch_position(self.home(tag));
        self.prefetch_position(self.home(tag) + NEAR_SLOTS);
    }

    #[inline]
    pub fn prefetch_position(&self, position: usize) {
        prefetch(&self.slots[position]);
    }

    pub fn prefetch_whole(&self) {
        prefetch_all(&self.slots);
    }

    /// Where the slots of `tag` start, or would.
    #[inline]
    pub fn seek(&self, tag: u16) -> usize {
        let (home, least) = (self.home(tag), Slot::from(tag) << 16);
        // The first few are counted without a branch, which would be mispredicted.
        let mut position =
            home + self.slots[home..][..NEAR_SLOTS].iter().filter(|slot| **slot < least).count();
        while self.slots[position] < least {
            position += 1;
        }
        position
    }

    /// The tag and place at `position`, unless that slot is empty.
    #[inline]
    pub fn at(&self, position: usize) -> Option<(u16, u16)> {
        unpack(self.slots[position])
    }

    /// The position and place of each slot that has `tag`.
    #[inline]
    pub fn matching(&self, tag: u16) -> impl Iterator<Item = (usize, u16)> {
        (self.seek(tag)..).map_while(move |position| {
            let (found, place) = self.at(position)?;
            (found == tag).then_some((position, place))
        })
    }

    /// Tags and places in tag order, from `position` on.
    pub fn iter_from(&self, position: usize) -> impl Iterator<Item = (u16, u16)> {
        self.slots[position..].iter().copied().filter_map(unpack)
    }

    /// How many positions there are, empty ones included.
    pub fn positions(&self) -> usize {
        self.slots.len()
    }

    pub fn insert(&mut self, tag: u16, place: u16) {
        if self.len * 6 >= self.homes * 5 {
            self.grow();
        }
        let mut position = self.seek(tag);
        let mut carried = pack(tag, place);
        while carried != EMPTY {
            carried = std::mem::replace(&mut self.slots[position], carried);
            position += 1;
        }
        self.filled_up_to(position);
    }

    /// Counts a new slot, and keeps an empty one at or after `end`.
    fn filled_up_to(&mut self, end: usize) {
        self.len += 1;
        if end == self.slots.len() {
            self.slots.reserve_exact(TAIL_SLOTS);
            self.slots.extend([EMPTY; TAIL_SLOTS]);
        }
    }

    #[cold]
    fn grow(&mut self) {
        let mut grown = Self::with_room(self.len());
        let mut end = 0;
        for (tag, place) in self.iter_from(0) {
            let position = grown.home(tag).max(end);
            grown.slots[position] = pack(tag, place);
            end = position + 1;
            grown.filled_up_to(end);
        }
        *self = grown;
    }

    pub fn set_place(&mut self, position: usize, place: u16) {
        let slot = &mut self.slots[position];
        *slot = pack((*slot >> 16) as u16, place);
    }

    /// Empties a slot and moves displaced ones back, so no tombstone is needed.
    pub fn remove(&mut self, mut position: usize) {
        while self.at(position + 1).is_some_and(|(tag, _)| self.home(tag) <= position) {
            self.slots[position] = self.slots[position + 1];
            position += 1;
        }
        self.slots[position] = EMPTY;
        self.len -= 1;
    }
}

fn pack(tag: u16, place: u16) -> Slot {
    Slot::from(tag) << 16 | Slot::from(place)
}

fn unpack(slot: Slot) -> Option<(u16, u16)> {
    (slot != EMPTY).then_some(((slot >> 16) as u16, slot as u16))
}
