//! The entries whose hashes share a prefix: few enough to rebuild in microseconds.

use std::mem::take;

use super::slots::Slots;
use super::{Pair, hash_with_seed};

/// A segment splits rather than hold more entries, or more arena bytes, than these.
pub(super) const MAX_ENTRIES: usize = 512;
const MAX_ARENA_BYTES: usize = 32 << 10;

/// An entry in the arena is: key length, value length, key, value.
const HEADER_BYTES: usize = 2;
/// A longer key and value get an allocation of their own, so that no rebuild copies them.
const MAX_INLINE_BYTES: usize = u8::MAX as usize;
/// Places from here on number the spills. Lower ones are offsets into the arena.
const FIRST_SPILL: usize = MAX_ARENA_BYTES;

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
    arena: Vec<u8>,
    spills: Vec<Spill>,
    spilled_bytes: usize,
    dead_bytes: u32,
    /// The length of the prefix, in bits.
    pub depth: u32,
}

/// The arena bytes that an entry takes.
pub(super) fn inline_bytes(key: &[u8], value: &[u8]) -> usize {
    let bytes = key.len() + value.len();
    if bytes > MAX_INLINE_BYTES { 0 } else { HEADER_BYTES + bytes }
}

impl Segment {
    pub fn with_room(depth: u32, entries: usize, arena_bytes: usize) -> Self {
        let arena = Vec::with_capacity((arena_bytes + arena_bytes / 8).min(MAX_ARENA_BYTES));
        Self { slots: Slots::with_room(entries), arena, depth, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn bytes(&self) -> usize {
        let spills = self.spills.capacity() * size_of::<Spill>() + self.spilled_bytes;
        self.slots.bytes() + self.arena.capacity() + spills
    }

    fn live_bytes(&self) -> usize {
        self.arena.len() - self.dead_bytes as usize
    }

    pub fn tag(&self, hash: u64) -> u16 {
        (hash << self.depth >> 48) as u16
    }

    #[inline]
    pub fn pair(&self, place: u16) -> Pair<'_> {
        if let Some(number) = usize::from(place).checked_sub(FIRST_SPILL) {
            let spill = &self.spills[number];
            return spill.bytes.split_at(spill.key_len);
        }
        let entry = &self.arena[usize::from(place)..];
        let (key, rest) = entry[HEADER_BYTES..].split_at(entry[0].into());
        (key, &rest[..entry[1].into()])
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
        self.slots.matching(self.tag(hash)).find(|&(_, place)| self.pair(place).0 == key)
    }

    /// The value at `place`, for overwriting with one of the same length.
    pub fn value_mut(&mut self, place: u16) -> &mut [u8] {
        if let Some(number) = usize::from(place).checked_sub(FIRST_SPILL) {
            let spill = &mut self.spills[number];
            return &mut spill.bytes[spill.key_len..];
        }
        let entry = &mut self.arena[usize::from(place)..];
        let (key_len, value_len) = (usize::from(entry[0]), usize::from(entry[1]));
        &mut entry[HEADER_BYTES + key_len..][..value_len]
    }

    /// Leaves an eighth of the arena free, or a full segment would compact on every change.
    pub fn has_room(&self, inline_bytes: usize) -> bool {
        self.len() < MAX_ENTRIES && self.live_bytes() + inline_bytes < MAX_ARENA_BYTES / 8 * 7
    }

    /// Adds a key that is absent, to a segment that has room.
    pub fn add(&mut self, hash: u64, key: &[u8], value: &[u8]) {
        let place = match inline_bytes(key, value) {
            0 => {
                self.spill(Spill { hash, key_len: key.len(), bytes: [key, value].concat().into() })
            }
            bytes => {
                self.reserve(bytes);
                let place = self.arena.len() as u16;
                self.arena.extend_from_slice(&[key.len() as u8, value.len() as u8]);
                self.arena.extend_from_slice(key);
                self.arena.extend_from_slice(value);
                place
            }
        };
        self.slots.insert(self.tag(hash), place);
    }

    fn spill(&mut self, spill: Spill) -> u16 {
        self.spilled_bytes += spill.bytes.len();
        self.spills.push(spill);
        (FIRST_SPILL + self.spills.len() - 1) as u16
    }

    /// Grows by eighths: doubling would waste a third of the memory.
    fn reserve(&mut self, bytes: usize) {
        if self.arena.len() + bytes <= self.arena.capacity() {
            return;
        }
        if self.dead_bytes as usize > self.arena.len() / 8
            || self.arena.len() + bytes > MAX_ARENA_BYTES
        {
            self.compact(bytes);
        } else {
            let len = self.arena.len();
            self.arena.reserve_exact((bytes + len / 8 + 64).min(MAX_ARENA_BYTES - len));
        }
    }

    pub fn remove(&mut self, position: usize, place: u16) {
        self.slots.remove(position);
        if let Some(number) = usize::from(place).checked_sub(FIRST_SPILL) {
            self.spilled_bytes -= self.spills.swap_remove(number).bytes.len();
            if let Some(moved) = self.spills.get(number) {
                let old_place = (FIRST_SPILL + self.spills.len()) as u16;
                let slot =
                    self.slots.matching(self.tag(moved.hash)).find(|slot| slot.1 == old_place);
                self.slots.set_place(slot.expect("every spill has a slot").0, place);
            }
        } else {
            let (key, value) = self.pair(place);
            self.dead_bytes += inline_bytes(key, value) as u32;
        }
        if self.dead_bytes as usize > self.arena.len() / 2 || self.slots.is_sparse() {
            self.compact(0);
        }
    }

    /// Moves an entry in from a segment that is being taken apart.
    fn adopt(&mut self, tag: u16, arena: &[u8], spills: &mut [Spill], place: u16) {
        let new_place = match usize::from(place).checked_sub(FIRST_SPILL) {
            Some(number) => self.spill(take(&mut spills[number])),
            None => {
                let entry = &arena[usize::from(place)..];
                let bytes = HEADER_BYTES + usize::from(entry[0]) + usize::from(entry[1]);
                self.arena.extend_from_slice(&entry[..bytes]);
                (self.arena.len() - bytes) as u16
            }
        };
        self.slots.insert(tag, new_place);
    }

    #[cold]
    fn compact(&mut self, spare_bytes: usize) {
        let fresh = Self::with_room(self.depth, self.len(), self.live_bytes() + spare_bytes);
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
            sizes[side(tag)].1 += inline_bytes(key, value);
        }
        let mut halves =
            sizes.map(|(entries, bytes)| Self::with_room(self.depth + 1, entries, bytes));
        self.bequeath(seed, &mut halves, side);
        halves
    }

    /// Whether the two are so small that, joined, they would be far from splitting again.
    pub fn should_join(&self, sibling: &Self) -> bool {
        self.depth == sibling.depth
            && self.len() + sibling.len() <= MAX_ENTRIES / 3
            && self.live_bytes() + sibling.live_bytes() <= MAX_ARENA_BYTES / 3
    }

    /// Undoes a split.
    pub fn join(self, sibling: Self, seed: u64) -> Self {
        let (entries, bytes) =
            (self.len() + sibling.len(), self.live_bytes() + sibling.live_bytes());
        let mut joined = Self::with_room(self.depth - 1, entries, bytes);
        for half in [self, sibling] {
            half.bequeath(seed, std::slice::from_mut(&mut joined), |_| 0);
        }
        joined
    }

    /// Frees one spill, in a segment that is being freed, and gives its size.
    pub fn shed_spill(&mut self) -> Option<usize> {
        let bytes = self.spills.pop()?.bytes.len();
        self.spilled_bytes -= bytes;
        Some(bytes)
    }
}
