//! The hash index that tells which leaf holds a member.
//!
//! It stores no members, only `hash << 32 | leaf` words, so two members may have equal words. The
//! hash's top bits choose a segment, and segments split and merge one at a time (linear hashing).
//! Within a segment the words lie in hash order with gaps, each at or after its home slot: a failed
//! search stops early, and a scan's cursor is simply a hash.

use std::hash::{BuildHasher, RandomState};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::arena::Arena;
use crate::sys::cpu::prefetch_all;
use crate::value::allocation::relocate;

const EMPTY: u64 = u64::MAX;
/// The mean number of words in a segment at which one more is split off.
const SPLIT_LEN: usize = 384;
/// Slots after the last home, for the words that are pushed past it.
const TAIL_SLOTS: usize = 8;

fn word(hash: u32, leaf: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(leaf)
}

fn hash_of(word: u64) -> u32 {
    (word >> 32) as u32
}

#[derive(Clone, Default)]
struct Segment {
    slots: Vec<u64>,
    homes: u32,
    len: u32,
    /// How many top bits all hashes here have in common.
    depth: u32,
}

impl Segment {
    /// Lays out `words`, which are in hash order, two thirds full.
    fn new(words: &[u64], depth: u32) -> Self {
        let homes = words.len() * 3 / 2 + 4;
        let slots = vec![EMPTY; homes + TAIL_SLOTS];
        let mut segment = Self { slots, homes: homes as u32, len: words.len() as u32, depth };
        let mut next = 0;
        for &word in words {
            next = next.max(segment.home(hash_of(word)));
            *segment.slot_mut(next) = word;
            next += 1;
        }
        segment
    }

    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash << self.depth) * u64::from(self.homes)) >> 32) as usize
    }

    fn slot_mut(&mut self, at: usize) -> &mut u64 {
        if at == self.slots.len() {
            self.slots.reserve_exact(TAIL_SLOTS);
            self.slots.resize(at + TAIL_SLOTS, EMPTY);
        }
        &mut self.slots[at]
    }

    /// The slot at which the words of `hash` start, or would.
    #[inline]
    fn seek(&self, hash: u32) -> usize {
        let (home, is_before) = (self.home(hash), |slot: &&u64| **slot < word(hash, 0));
        // The first few are counted without a branch, which would be mispredicted.
        let near = home + self.slots[home..][..TAIL_SLOTS / 2].iter().filter(is_before).count();
        near + self.slots[near..].iter().take_while(is_before).count()
    }

    fn position(&self, hash: u32, leaf: u32) -> usize {
        let home = self.home(hash);
        let distance = self.slots[home..].iter().position(|&slot| slot == word(hash, leaf));
        home + distance.expect("every member is in the locator")
    }

    fn words(&self) -> Vec<u64> {
        // Without a branch, because the gaps are unpredictable.
        let mut words = vec![EMPTY; self.len as usize + 1];
        let mut len = 0;
        for &slot in &self.slots {
            words[len] = slot;
            len += usize::from(slot != EMPTY);
        }
        words.truncate(len);
        words
    }

    fn bytes(&self) -> usize {
        self.slots.capacity() * size_of::<u64>()
    }

    fn insert(&mut self, hash: u32, leaf: u32) {
        if self.len * 6 >= self.homes * 5 {
            *self = Self::new(&self.words(), self.depth);
        }
        let (mut at, mut carried) = (self.seek(hash), word(hash, leaf));
        while carried != EMPTY {
            carried = std::mem::replace(self.slot_mut(at), carried);
            at += 1;
        }
        self.len += 1;
    }

    fn remove(&mut self, hash: u32, leaf: u32) {
        let mut at = self.position(hash, leaf);
        while let Some(&next) = self.slots.get(at + 1)
            && next != EMPTY
            && self.home(hash_of(next)) <= at
        {
            self.slots[at] = next;
            at += 1;
        }
        self.slots[at] = EMPTY;
        self.len -= 1;
        if self.len * 3 + 16 < self.homes {
            *self = Self::new(&self.words(), self.depth);
        }
    }
}

#[derive(Clone)]
pub(super) struct Locator {
    segments: Arena<Segment>,
    seed: u64,
    len: usize,
    slot_bytes: usize,
}

impl Default for Locator {
    fn default() -> Self {
        let seed = RandomState::new().hash_one(());
        let mut locator = Self { segments: Arena::default(), seed, len: 0, slot_bytes: 0 };
        locator.push(Segment::new(&[], 0));
        locator
    }
}

impl Locator {
    #[inline]
    pub fn hash(&self, member: &[u8]) -> u32 {
        xxh3_64_with_seed(member, self.seed) as u32
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.segments.bytes() + self.slot_bytes
    }

    /// Moves the segment with this number, if there is one.
    pub fn relocate(&mut self, id: usize) -> Option<()> {
        self.segments.relocate(id).map(|segment| relocate(&mut segment.slots))
    }

    /// The leaves that hold a member with this hash.
    #[inline(always)]
    pub fn leaves(&self, hash: u32) -> impl Iterator<Item = u32> {
        let segment = &self.segments[self.segment_id(hash)];
        let words = segment.slots[segment.seek(hash)..].iter();
        words.take_while(move |&&word| hash_of(word) == hash && word != EMPTY).map(|&w| w as u32)
    }

    #[inline]
    pub fn prefetch(&self, hash: u32) {
        let segment = &self.segments[self.segment_id(hash)];
        // A word is seldom more than a few slots from its home.
        prefetch_all(&segment.slots[segment.home(hash)..][..TAIL_SLOTS]);
    }

    pub fn insert(&mut self, hash: u32, leaf: u32) {
        self.change(self.segment_id(hash), |segment| segment.insert(hash, leaf));
        self.len += 1;
        if self.len > self.segments.slots() * SPLIT_LEN {
            self.split();
        }
    }

    pub fn remove(&mut self, hash: u32, leaf: u32) {
        self.change(self.segment_id(hash), |segment| segment.remove(hash, leaf));
        self.len -= 1;
        if self.len < (self.segments.slots() - 1) * SPLIT_LEN / 2 {
            self.merge();
        }
    }

    /// Notes that a member has moved between leaves.
    pub fn repoint(&mut self, hash: u32, from: u32, to: u32) {
        let id = self.segment_id(hash);
        let segment = &mut self.segments[id];
        let at = segment.position(hash, from);
        segment.slots[at] = word(hash, to);
    }

    /// Visits about `count` distinct hashes in order, starting at `from`, and returns where to go
    /// on, or `None` at the end.
    pub fn scan(&self, mut from: u32, mut count: usize, mut visit: impl FnMut(u32)) -> Option<u32> {
        loop {
            let segment = &self.segments[self.segment_id(from)];
            let mut previous = None;
            for &word in segment.slots[segment.seek(from)..].iter().filter(|&&word| word != EMPTY) {
                let hash = hash_of(word);
                if previous.replace(hash) == Some(hash) {
                    continue;
                }
                if count == 0 {
                    return Some(hash);
                }
                count -= 1;
                visit(hash);
            }
            from = (from | u32::MAX >> segment.depth).checked_add(1)?;
        }
    }

    /// Frees one segment of a locator that is being torn down. Returns false if none was left.
    pub fn shed(&mut self) -> bool {
        self.pop().is_some()
    }

    #[inline]
    fn segment_id(&self, hash: u32) -> u32 {
        let count = self.segments.slots() as u32;
        let mask = u32::MAX >> count.leading_zeros();
        let id = hash.reverse_bits() & mask;
        std::hint::select_unpredictable(id < count, id, id & mask >> 1)
    }

    fn change(&mut self, id: u32, change: impl FnOnce(&mut Segment)) {
        let segment = &mut self.segments[id];
        self.slot_bytes -= segment.bytes();
        change(segment);
        self.slot_bytes += segment.bytes();
    }

    fn push(&mut self, segment: Segment) {
        self.slot_bytes += segment.bytes();
        self.segments.add(segment);
    }

    fn pop(&mut self) -> Option<Segment> {
        self.segments.pop().inspect(|segment| self.slot_bytes -= segment.bytes())
    }

    /// The segment that the next new one is split from.
    fn next_to_split(&self) -> u32 {
        let count = self.segments.slots() as u32;
        count - (1 << count.ilog2())
    }

    fn split(&mut self) {
        let id = self.next_to_split();
        let (words, depth) = (self.segments[id].words(), self.segments[id].depth);
        let (low, high) = words.split_at(words.partition_point(|word| word << depth >> 63 == 0));
        self.change(id, |segment| *segment = Segment::new(low, depth + 1));
        self.push(Segment::new(high, depth + 1));
    }

    fn merge(&mut self) {
        let high = self.pop().expect("there are several segments");
        self.change(self.next_to_split(), |low| {
            *low = Segment::new(&[low.words(), high.words()].concat(), low.depth - 1);
        });
    }
}
