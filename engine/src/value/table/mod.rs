//! The hash table of large sets and hashes: byte strings to byte strings.
//!
//! The top bits of a key's hash choose a *segment* of a few hundred entries, which has a small
//! index and an arena of packed entries. A lookup waits for memory twice, once in each. Segments
//! split, join and compact one at a time, so no change costs more than rebuilding one of them.

mod arena;
mod directory;
mod random;
mod segment;
mod slots;
#[cfg(test)]
mod tests;
mod visit;

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};

use arrayvec::ArrayVec;
use directory::Directory;
use segment::Segment;

use xxhash_rust::xxh3::xxh3_64_with_seed as hash_with_seed;

use super::Piece;

/// A key and its value.
pub type Pair<'a> = (&'a [u8], &'a [u8]);

/// One call of [`Table::shed`] frees about this much, counting each allocation as a little more.
const SHED_BYTES: usize = 128 << 10;
const SHED_BYTES_PER_ALLOCATION: usize = 512;

/// A map that grows, shrinks and is freed in small steps.
pub struct Table {
    directory: Directory,
    seed: u64,
    len: usize,
    segment_bytes: usize,
    drawn: RefCell<random::Drawn>,
}

impl Default for Table {
    /// Each table has a seed of its own, so that filling one in another's order makes no clusters.
    fn default() -> Self {
        Self::with_seed(RandomState::new().hash_one(()))
    }
}

impl Clone for Table {
    fn clone(&self) -> Self {
        let mut directory = self.directory.clone();
        directory.recount();
        let segment_bytes = directory.iter_from(0).map(|(_, segment)| segment.bytes()).sum();
        Self { directory, segment_bytes, drawn: RefCell::default(), ..*self }
    }
}

impl Table {
    /// An empty table whose order is fixed by `seed`. It allocates nothing.
    pub fn with_seed(seed: u64) -> Self {
        let (directory, drawn) = Default::default();
        Self { directory, seed, len: 0, segment_bytes: 0, drawn }
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The heap bytes that the table holds.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.segment_bytes + self.directory.bytes()
    }

    #[inline]
    fn hash(&self, key: &[u8]) -> u64 {
        hash_with_seed(key, self.seed)
    }

    /// The value of `key`.
    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.get_pair(key).map(|(_, value)| value)
    }

    /// Starts loading what lookups of these keys will read, a step at a time for all of them.
    pub fn prefetch<const N: usize>(lookups: &ArrayVec<(&Self, &[u8]), N>) {
        let mut probes = ArrayVec::<_, N>::new();
        for (table, key) in lookups {
            let hash = table.hash(key);
            if let Some((_, segment)) = table.directory.locate(hash) {
                probes.push((segment, segment.tag(hash)));
            }
        }
        for (segment, tag) in &probes {
            segment.slots.prefetch(*tag);
            segment.arena.prefetch_page_list();
        }
        for (segment, tag) in &probes {
            if let Some((_, place)) = segment.slots.matching(*tag).next() {
                segment.arena.prefetch(place);
            }
        }
    }

    /// The entry of `key`.
    #[inline]
    pub fn get_pair(&self, key: &[u8]) -> Option<Pair<'_>> {
        let hash = self.hash(key);
        let (_, segment) = self.directory.locate(hash)?;
        segment.find(hash, key).map(|(_, place)| segment.pair(place))
    }

    /// Looks `key` up once, to read it and then perhaps change it.
    #[inline]
    pub fn entry<'a>(&'a mut self, key: &'a [u8]) -> Entry<'a> {
        let hash = self.hash(key);
        let found = self.directory.locate(hash).and_then(|(index, segment)| {
            let (position, place) = segment.find(hash, key)?;
            Some(Found { index, position, place })
        });
        Entry { table: self, key, hash, found }
    }

    /// Sets the value of `key`, and tells whether the key is new.
    pub fn insert(&mut self, key: &[u8], value: &[u8]) -> bool {
        let entry = self.entry(key);
        let is_new = entry.found.is_none();
        entry.set(value);
        is_new
    }

    /// Removes `key`, and tells whether it was there.
    pub fn remove(&mut self, key: &[u8]) -> bool {
        self.entry(key).remove()
    }

    /// Frees some tens of microseconds' worth, and tells whether all is gone.
    /// After the first call, the table is fit only for more of them.
    pub fn shed(&mut self) -> bool {
        let mut freed_bytes = 0;
        while let Some(index) = self.directory.last_index() {
            if freed_bytes >= SHED_BYTES {
                return false;
            }
            let spill_bytes = self.change(index, Segment::shed_spill);
            freed_bytes +=
                SHED_BYTES_PER_ALLOCATION + spill_bytes.unwrap_or_else(|| self.take(index).bytes());
        }
        self.len = 0;
        true
    }

    /// Moves a part of one segment, and names the next.
    pub fn relocate(&mut self, piece: Piece) -> Option<Piece> {
        const PARTS: usize = 1 << 16;
        let (index, part) = (piece as usize / PARTS, piece as usize % PARTS);
        let has_more = self.directory.get(index).is_some()
            && self.change(index, |segment| segment.relocate(part));
        let next = if has_more { piece as usize + 1 } else { (index + 1) * PARTS };
        (next / PARTS < self.directory.span()).then_some(next as Piece)
    }

    fn change<R>(&mut self, index: usize, change: impl FnOnce(&mut Segment) -> R) -> R {
        self.drawn.get_mut().forget();
        let segment = self.directory.get_mut(index);
        self.segment_bytes -= segment.bytes();
        let result = change(segment);
        self.segment_bytes += segment.bytes();
        result
    }

    fn put(&mut self, index: usize, segment: Segment) {
        self.segment_bytes += segment.bytes();
        self.directory.put(index, segment);
    }

    fn take(&mut self, index: usize) -> Segment {
        let segment = self.directory.take(index);
        self.segment_bytes -= segment.bytes();
        segment
    }

    fn add(&mut self, hash: u64, key: &[u8], value: &[u8]) {
        let index = loop {
            match self.directory.locate(hash) {
                Some((index, segment)) if segment.is_full() => self.split(index),
                Some((index, _)) => break index,
                None => self.put(0, Segment::with_room(0, 1, 0)),
            }
        };
        self.change(index, |segment| segment.add(hash, key, value));
        self.len += 1;
    }

    #[cold]
    fn split(&mut self, index: usize) {
        let segment = self.take(index);
        let sibling_index = index | 1 << segment.depth;
        let [low, high] = segment.split(self.seed);
        self.put(index, low);
        self.put(sibling_index, high);
    }

    fn delete(&mut self, Found { mut index, position, place }: Found) {
        self.change(index, |segment| segment.remove(position, place));
        self.len -= 1;
        while let Some(bit) = self.joinable_bit(index) {
            index &= !bit;
            let (high, low) = (self.take(index | bit), self.take(index));
            self.put(index, low.join(high, self.seed));
        }
    }

    /// The bit that tells the segment at `index` from its sibling, if the two should join.
    fn joinable_bit(&self, index: usize) -> Option<usize> {
        // The sibling is seldom in the cache, so it is looked at last.
        let segment = self.directory.get(index).filter(|segment| segment.may_join())?;
        let bit = 1 << segment.depth.checked_sub(1)?;
        segment.should_join(self.directory.get(index ^ bit)?).then_some(bit)
    }
}

#[derive(Clone, Copy)]
struct Found {
    index: usize,
    position: usize,
    place: u16,
}

/// A key that has been looked up, whether or not the table has it.
pub struct Entry<'a> {
    table: &'a mut Table,
    key: &'a [u8],
    hash: u64,
    found: Option<Found>,
}

impl Entry<'_> {
    /// The key's value.
    #[inline]
    pub fn value(&self) -> Option<&[u8]> {
        let found = self.found?;
        Some(self.table.directory.get(found.index)?.pair(found.place).1)
    }

    /// Adds the key, or replaces its value.
    pub fn set(self, value: &[u8]) {
        if let Some(found) = self.found {
            let old = self.table.directory.get_mut(found.index).value_mut(found.place);
            if old.len() == value.len() {
                return old.copy_from_slice(value);
            }
            self.table.delete(found);
        }
        self.table.add(self.hash, self.key, value);
    }

    /// Removes the key, and tells whether it was there.
    pub fn remove(self) -> bool {
        self.found.map(|found| self.table.delete(found)).is_some()
    }
}
