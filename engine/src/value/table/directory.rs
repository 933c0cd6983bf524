//! Finds the segment of a hash, with no array that doubles.
//!
//! A segment's index is its prefix, read backwards. So a split leaves one half where it was and
//! puts the other at a vacant index, and nothing else moves.

use std::mem::take;

use super::segment::Segment;

const CHUNK_SEGMENTS: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Directory {
    /// A chunk is only as long as its last segment needs.
    chunks: Vec<Vec<Segment>>,
    /// How many segments have each depth. The last count is never zero.
    census: Vec<u32>,
    chunk_bytes: usize,
}

impl Directory {
    /// The bytes of the directory itself, without what the segments own.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.chunk_bytes + self.chunks.capacity() * size_of::<Vec<Segment>>()
    }

    /// Makes [`Self::bytes`] right again after a clone, which drops spare capacity.
    pub fn recount(&mut self) {
        self.chunk_bytes =
            self.chunks.iter().map(|chunk| chunk.capacity() * size_of::<Segment>()).sum();
    }

    /// Every segment's index is below this.
    pub fn span(&self) -> usize {
        (1 << self.census.len()) >> 1
    }

    pub fn segments(&self) -> usize {
        self.census.iter().sum::<u32>() as usize
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&Segment> {
        let segment = self.chunks.get(index / CHUNK_SEGMENTS)?.get(index % CHUNK_SEGMENTS)?;
        (!segment.slots.is_vacant()).then_some(segment)
    }

    #[inline]
    pub fn get_mut(&mut self, index: usize) -> &mut Segment {
        &mut self.chunks[index / CHUNK_SEGMENTS][index % CHUNK_SEGMENTS]
    }

    /// The segment that `hash` belongs to and its index, unless there are no segments.
    #[inline]
    pub fn locate(&self, hash: u64) -> Option<(usize, &Segment)> {
        let mut index = (hash.reverse_bits() as usize) & self.span().checked_sub(1)?;
        loop {
            if let Some(segment) = self.get(index) {
                return Some((index, segment));
            }
            // That split has not happened: try a shorter prefix.
            index ^= 1 << index.checked_ilog2()?;
        }
    }

    /// Segments in hash order from that of `hash`, each with the least hash that it covers.
    pub fn iter_from(&self, hash: u64) -> impl Iterator<Item = (u64, &Segment)> {
        let mut next = Some(hash);
        std::iter::from_fn(move || {
            let (_, segment) = self.locate(next?)?;
            let suffix = u64::MAX >> segment.depth;
            let first = next? & !suffix;
            next = (first | suffix).checked_add(1);
            Some((first, segment))
        })
    }

    /// Fills a vacant index.
    pub fn put(&mut self, index: usize, segment: Segment) {
        let depth = segment.depth as usize;
        self.census.resize(self.census.len().max(depth + 1), 0);
        self.census[depth] += 1;
        let (number, offset) = (index / CHUNK_SEGMENTS, index % CHUNK_SEGMENTS);
        if number >= self.chunks.len() {
            self.chunks.resize_with(number + 1, Vec::new);
        }
        let chunk = &mut self.chunks[number];
        if offset >= chunk.len() {
            let capacity = chunk.capacity();
            chunk.reserve_exact((offset + 1).next_power_of_two() - chunk.len());
            chunk.resize_with(offset + 1, Segment::default);
            self.chunk_bytes += (chunk.capacity() - capacity) * size_of::<Segment>();
        }
        chunk[offset] = segment;
    }

    /// Vacates an index.
    pub fn take(&mut self, index: usize) -> Segment {
        let segment = take(self.get_mut(index));
        self.census[segment.depth as usize] -= 1;
        while self.census.pop_if(|count| *count == 0).is_some() {}
        let chunk = &mut self.chunks[index / CHUNK_SEGMENTS];
        while chunk.pop_if(|last| last.slots.is_vacant()).is_some() {}
        if chunk.is_empty() {
            self.chunk_bytes -= take(chunk).capacity() * size_of::<Segment>();
        }
        while self.chunks.pop_if(|last| last.is_empty()).is_some() {}
        if self.chunks.len() < self.chunks.capacity() / 4 {
            self.chunks.shrink_to_fit();
        }
        segment
    }

    /// The highest index that has a segment.
    pub fn last_index(&self) -> Option<usize> {
        Some((self.chunks.len().checked_sub(1)?) * CHUNK_SEGMENTS + self.chunks.last()?.len() - 1)
    }
}
