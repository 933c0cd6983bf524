//! The entries whose hashes share a prefix: few enough to rebuild in microseconds.

use std::mem::take;

use super::arena::{Arena, entry_bytes};
use super::slots::Slots;
use super::{Pair, hash_with_seed};
use crate::value::allocation::{MAX_MOVED_BYTES, relocate, rounded_bytes};
use crate::value::packed;

/// A segment splits rather than hold more entries, or more arena bytes, than these.
pub(super) const MAX_ENTRIES: usize = 512;
const MAX_ARENA_BYTES: usize = 28 << 10;

/// Places from here on number the spills. Lower ones are in the arena, which with its removed
/// entries and the unused ends of its pages stays below this.
const FIRST_SPILL: usize = MAX_ARENA_BYTES * 2;

/// An entry too long for the arena. It has an allocation of its own, which no rebuild copies.
#[derive(Clone, Default)]
struct Spill {
    hash: u64,
    key_len: usize,
    bytes: Box<[u8]>,
}

/// The default value is *vacant*: it marks an index of the directory that no segment has.
#[derive(Clone, Default)]
pub(super) struct Segment {
    pub slots: Slots,
    pub arena: Arena,
    spills: Vec<Spill>,
    spilled_bytes: usize,
    /// The length of the prefix, in bits.
    pub depth: u32,
}

impl Segment {
    pub fn with_room(depth: u32, entries: usize, arena_bytes: usize) -> Self {
        let arena = Arena::expecting(arena_bytes);
        Self { slots: Slots::with_room(entries), arena, depth, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn bytes(&self) -> usize {
        let spills = self.spills.capacity() * size_of::<Spill>() + self.spilled_bytes;
        self.slots.bytes() + self.arena.bytes() + spills
    }

    /// Moves a few spills, and with part zero all else. Tells whether there are more parts.
    pub fn relocate(&mut self, part: usize) -> bool {
        const SPILLS_PER_PART: usize = 16;
        if part == 0 {
            self.slots.relocate();
            self.arena.relocate();
            relocate(&mut self.spills);
        }
        let spills = self.spills.iter_mut().skip(part * SPILLS_PER_PART).take(SPILLS_PER_PART);
        for spill in spills.filter(|spill| spill.bytes.len() < MAX_MOVED_BYTES) {
            spill.bytes = spill.bytes.clone();
        }
        (part + 1) * SPILLS_PER_PART < self.spills.len()
    }

    pub fn tag(&self, hash: u64) -> u16 {
        (hash << self.depth >> 48) as u16
    }

    #[inline(always)]
    pub fn pair(&self, place: u16) -> Pair<'_> {
        if let Some(number) = usize::from(place).checked_sub(FIRST_SPILL) {
            let spill = &self.spills[number];
            return spill.bytes.split_at(spill.key_len);
        }
        self.arena.pair(place)
    }

    pub fn hash(&self, place: u16, seed: u64) -> u64 {
        match usize::from(place).checked_sub(FIRST_SPILL) {
            Some(number) => self.spills[number].hash,
            None => hash_with_seed(self.pair(place).0, seed),
        }
    }

    /// The position and place of `key`.
    #[inline]
    pub fn find(&self, hash: u64, key: &[u8]) -> Option<(usize, u16)> {
        self.arena.prefetch_page_list();
        self.slots
            .matching(self.tag(hash))
            .find(|&(_, place)| packed::equal(self.pair(place).0, key))
    }

    /// The value at `place`, for overwriting with one of the same length.
    pub fn value_mut(&mut self, place: u16) -> &mut [u8] {
        if let Some(number) = usize::from(place).checked_sub(FIRST_SPILL) {
            let spill = &mut self.spills[number];
            return &mut spill.bytes[spill.key_len..];
        }
        self.arena.value_mut(place)
    }

    pub fn is_full(&self) -> bool {
        self.len() >= MAX_ENTRIES || self.arena.live_bytes() >= MAX_ARENA_BYTES
    }

    /// Adds a key that is absent, to a segment that is not full.
    pub fn add(&mut self, hash: u64, key: &[u8], value: &[u8]) {
        let place = match entry_bytes(key, value) {
            Some(_) => self.arena.push(key, value),
            None => {
                self.spill(Spill { hash, key_len: key.len(), bytes: [key, value].concat().into() })
            }
        };
        self.slots.insert(self.tag(hash), place);
    }

    fn spill(&mut self, spill: Spill) -> u16 {
        self.spilled_bytes += rounded_bytes(spill.bytes.len());
        self.spills.push(spill);
        (FIRST_SPILL + self.spills.len() - 1) as u16
    }

    pub fn remove(&mut self, position: usize, place: u16) {
        self.slots.remove(position);
        if let Some(number) = usize::from(place).checked_sub(FIRST_SPILL) {
            self.spilled_bytes -= rounded_bytes(self.spills.swap_remove(number).bytes.len());
            if let Some(moved) = self.spills.get(number) {
                let old_place = (FIRST_SPILL + self.spills.len()) as u16;
                let slot =
                    self.slots.matching(self.tag(moved.hash)).find(|slot| slot.1 == old_place);
                self.slots.set_place(slot.expect("every spill has a slot").0, place);
            }
        } else {
            self.arena.release(place);
        }
        if self.arena.is_sparse() || self.slots.is_sparse() {
            self.compact();
        }
    }

    /// Moves an entry in from a segment that is being taken apart.
    fn adopt(&mut self, tag: u16, arena: &Arena, spills: &mut [Spill], place: u16) {
        let new_place = match usize::from(place).checked_sub(FIRST_SPILL) {
            Some(number) => self.spill(take(&mut spills[number])),
            None => self.arena.push_entry(arena.entry(place)),
        };
        self.slots.insert(tag, new_place);
    }

    #[cold]
    fn compact(&mut self) {
        let fresh = Self::with_room(self.depth, self.len(), self.arena.live_bytes());
        let mut old = std::mem::replace(self, fresh);
        for (tag, place) in old.slots.iter_from(0) {
            self.adopt(tag, &old.arena, &mut old.spills, place);
        }
    }

    /// Moves every entry into the one of `heirs` that `choose` names for its old tag.
    fn bequeath(mut self, seed: u64, heirs: &mut [Self], choose: impl Fn(u16) -> usize) {
        for (tag, place) in take(&mut self.slots).iter_from(0) {
            let heir = &mut heirs[choose(tag)];
            heir.adopt(heir.tag(self.hash(place, seed)), &self.arena, &mut self.spills, place);
        }
    }

    /// The two segments whose prefixes are one bit longer.
    pub fn split(self, seed: u64) -> [Self; 2] {
        let side = |tag: u16| usize::from(tag >> 15);
        let mut sizes = [(0, 0); 2];
        for (tag, place) in self.slots.iter_from(0) {
            let (key, value) = self.pair(place);
            sizes[side(tag)].0 += 1;
            sizes[side(tag)].1 += entry_bytes(key, value).unwrap_or(0);
        }
        let mut halves =
            sizes.map(|(entries, bytes)| Self::with_room(self.depth + 1, entries, bytes));
        self.bequeath(seed, &mut halves, side);
        halves
    }

    /// Whether it is small enough to join an empty sibling.
    pub fn may_join(&self) -> bool {
        self.len() <= MAX_ENTRIES / 3
    }

    /// Whether the two are so small that, joined, they would be far from splitting again.
    pub fn should_join(&self, sibling: &Self) -> bool {
        self.depth == sibling.depth
            && self.len() + sibling.len() <= MAX_ENTRIES / 3
            && self.arena.live_bytes() + sibling.arena.live_bytes() <= MAX_ARENA_BYTES / 3
    }

    /// Undoes a split.
    pub fn join(self, sibling: Self, seed: u64) -> Self {
        let (entries, bytes) =
            (self.len() + sibling.len(), self.arena.live_bytes() + sibling.arena.live_bytes());
        let mut joined = Self::with_room(self.depth - 1, entries, bytes);
        for half in [self, sibling] {
            half.bequeath(seed, std::slice::from_mut(&mut joined), |_| 0);
        }
        joined
    }

    /// Frees one spill, in a segment that is being freed, and gives its size.
    pub fn shed_spill(&mut self) -> Option<usize> {
        let bytes = self.spills.pop()?.bytes.len();
        self.spilled_bytes -= rounded_bytes(bytes);
        Some(bytes)
    }
}
