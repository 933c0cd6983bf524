//! A short sorted run of entries: the only place where a large set keeps its members.

use std::num::NonZeroU64;

use super::{Entry, partition_point};
use crate::sys::cpu::{equal_bytes, prefetch_all};
use crate::value::allocation::{relocate, rounded_bytes};

pub(super) const LEAF_LEN: usize = 64;
/// A leaf exceeds this only to hold a single long member, which then never has to move.
pub(super) const LEAF_BYTES: usize = 8 << 10;
const SCORE_BYTES: usize = size_of::<f64>();
/// Growing by a fixed step, not by doubling, keeps the spare room to a few bytes a member.
const GROWTH_BYTES: usize = 128;
const PREFETCH_BYTES: usize = 2 << 10;

#[repr(C)]
pub(super) struct Leaf {
    /// For each entry, its score and then its member.
    data: Vec<u8>,
    len: u32,
    pub parent: u32,
    /// A byte of each member's hash.
    tags: [u8; LEAF_LEN],
    starts: [u16; LEAF_LEN],
}

impl Default for Leaf {
    fn default() -> Self {
        Self { data: Vec::new(), len: 0, parent: 0, tags: [0; LEAF_LEN], starts: [0; LEAF_LEN] }
    }
}

impl Clone for Leaf {
    fn clone(&self) -> Self {
        // With the same capacity, which the tree has counted.
        Self { data: copy(&self.data, self.data.capacity()), ..*self }
    }
}

fn copy(bytes: &[u8], capacity: usize) -> Vec<u8> {
    let mut copy = Vec::with_capacity(capacity);
    copy.extend_from_slice(bytes);
    copy
}

impl Leaf {
    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn used_bytes(&self) -> usize {
        self.data.len()
    }

    pub fn heap_bytes(&self) -> usize {
        rounded_bytes(self.data.capacity())
    }

    pub fn relocate(&mut self) {
        relocate(&mut self.data);
    }

    pub fn has_room_for(&self, member: &[u8]) -> bool {
        let bytes = self.data.len() + SCORE_BYTES + member.len();
        self.len == 0 || (self.len() < LEAF_LEN && bytes <= LEAF_BYTES)
    }

    /// Starts loading what a lookup reads before it reaches an entry.
    #[inline]
    pub fn prefetch_header(&self) {
        prefetch_all(std::slice::from_ref(self));
    }

    #[inline]
    pub fn prefetch_entry(&self, at: usize) {
        let entry = &self.data[self.start(at)..self.start(at + 1)];
        prefetch_all(&entry[..entry.len().min(PREFETCH_BYTES)]);
    }

    /// Starts loading the entries, or as many as are worth it.
    #[inline]
    pub fn prefetch_entries(&self) {
        prefetch_all(&self.data[..self.data.len().min(PREFETCH_BYTES)]);
    }

    #[inline]
    fn start(&self, at: usize) -> usize {
        if at < self.len() { self.starts[at].into() } else { self.data.len() }
    }

    #[inline]
    pub fn get(&self, at: usize) -> Entry<'_> {
        let bytes = &self.data[self.starts[at].into()..self.start(at + 1)];
        let (score, member) = bytes.split_first_chunk().expect("an entry starts with its score");
        Entry { score: f64::from_le_bytes(*score), member }
    }

    /// The positions whose members may have this hash.
    #[inline]
    pub fn candidates(&self, hash: u32) -> impl Iterator<Item = usize> {
        let groups = self.tags.as_chunks().0.iter();
        let found =
            groups.rfold(0, |mask, tags| mask << 16 | u64::from(equal_bytes(tags, hash as u8)));
        let mut found = found & !u64::MAX.unbounded_shl(self.len);
        std::iter::from_fn(move || {
            let at = NonZeroU64::new(found)?.trailing_zeros();
            found &= found - 1;
            Some(at as usize)
        })
    }

    #[inline]
    pub fn partition_point(&self, is_before: impl Fn(Entry<'_>) -> bool) -> usize {
        partition_point(self.len(), |at| is_before(self.get(at)))
    }

    pub fn set_score(&mut self, at: usize, score: f64) {
        let start = self.start(at);
        self.data[start..start + SCORE_BYTES].copy_from_slice(&score.to_le_bytes());
    }

    /// Opens a gap for `count` entries before position `at`, and returns its bytes.
    #[inline]
    fn open(&mut self, at: usize, count: usize, bytes: usize) -> &mut [u8] {
        let (len, start, end) = (self.len(), self.start(at), self.data.len());
        if end + bytes > self.data.capacity() {
            self.data.reserve_exact((end + bytes).next_multiple_of(GROWTH_BYTES) - end);
        }
        self.data.resize(end + bytes, 0);
        self.data.copy_within(start..end, start + bytes);
        self.tags.copy_within(at..len, at + count);
        self.starts.copy_within(at..len, at + count);
        self.starts[at + count..len + count].iter_mut().for_each(|start| *start += bytes as u16);
        self.starts[at..at + count].fill(start as u16);
        self.len += count as u32;
        &mut self.data[start..start + bytes]
    }

    pub fn insert(&mut self, at: usize, entry: Entry<'_>, hash: u32) {
        let gap = self.open(at, 1, SCORE_BYTES + entry.member.len());
        gap[..SCORE_BYTES].copy_from_slice(&entry.score.to_le_bytes());
        gap[SCORE_BYTES..].copy_from_slice(entry.member);
        self.tags[at] = hash as u8;
    }

    /// Copies all of `other` in before position `at`.
    pub fn absorb(&mut self, at: usize, other: &Self) {
        self.open(at, other.len(), other.data.len()).copy_from_slice(&other.data);
        for from in 0..other.len() {
            self.tags[at + from] = other.tags[from];
            self.starts[at + from] += other.starts[from];
        }
    }

    pub fn remove(&mut self, positions: std::ops::Range<usize>) {
        let (len, kept) = (self.len(), self.len() - positions.len());
        let bytes = self.start(positions.start)..self.start(positions.end);
        self.tags.copy_within(positions.end..len, positions.start);
        self.starts.copy_within(positions.end..len, positions.start);
        self.starts[positions.start..kept]
            .iter_mut()
            .for_each(|start| *start -= bytes.len() as u16);
        self.len = kept as u32;
        self.data.drain(bytes);
        if self.data.capacity() - self.data.len() > 2 * GROWTH_BYTES {
            // A fresh allocation, since allocators may shrink in place and keep the rest.
            self.data = copy(&self.data, self.data.len().next_multiple_of(GROWTH_BYTES));
        }
    }

    /// Moves the entries from `at` on into a new leaf.
    pub fn split_off(&mut self, at: usize) -> Self {
        let (len, start) = (self.len(), self.start(at));
        let data = self.data[start..].to_vec();
        let mut right = Self { data, len: (len - at) as u32, ..Self::default() };
        for from in at..len {
            right.tags[from - at] = self.tags[from];
            right.starts[from - at] = self.starts[from] - start as u16;
        }
        self.remove(at..len);
        right
    }
}
