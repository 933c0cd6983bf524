//! Growing and shrinking the index, one segment at a time.

use super::{CAPACITY, Index, Keys, SPLIT_LENGTH, Segment};
use crate::memory::{Frames, ItemRef, SEGMENT_BYTES, bucket};

/// Two segments merge if their entries together are at most this many.
const MERGE_LENGTH: usize = CAPACITY * 7 / 10;
const PREFETCH_DISTANCE: usize = 24;

type Pool = Frames<SEGMENT_BYTES>;

impl Segment {
    fn new(start: u32, depth: u8, frames: &mut Pool) -> Self {
        let mut frame = frames.take();
        frame.fill(0);
        Self { frame, start, length: 0, depth }
    }

    /// Empties it into `entries`, as items with their CLOCK counts.
    fn drain_into(&mut self, entries: &mut Vec<(ItemRef, u8)>) {
        entries.reserve(self.length.into());
        for bucket in self.frame.as_chunks().0 {
            let slots = bucket::occupied(bucket);
            entries.extend(
                slots.map(|slot| (bucket::item(bucket, slot), bucket::count(bucket, slot))),
            );
        }
        self.frame.fill(0);
        self.length = 0;
    }

    /// The bit of `start` in which it differs from the other half of the segment it came from.
    fn buddy_bit(&self) -> u32 {
        1 << (32 - self.depth)
    }
}

impl Index {
    /// Whether it is empty enough that some pair of segments is sure to merge.
    pub fn is_sparse(&self) -> bool {
        self.segments.len() > 1 && self.length < self.segments.len() * CAPACITY * 3 / 10
    }

    /// Looks at the next segment, and merges it with its buddy if they fit in one.
    pub fn merge_next(&mut self, keys: &impl Keys, frames: &mut Pool) -> bool {
        self.next_to_merge = (self.next_to_merge + 1) % self.segments.len();
        let low = &self.segments[self.next_to_merge];
        if low.depth == 0 || low.start & low.buddy_bit() != 0 {
            return false;
        }
        let high_number = self.directory[self.position(low.start | low.buddy_bit())] as usize;
        let high = &self.segments[high_number];
        if high.depth != low.depth || usize::from(low.length + high.length) > MERGE_LENGTH {
            return false;
        }
        let mut entries = Vec::new();
        self.segments[high_number].drain_into(&mut entries);
        self.segments[self.next_to_merge].drain_into(&mut entries);
        self.segments[self.next_to_merge].depth -= 1;
        self.point_directory_at(self.next_to_merge);
        frames.give_back(self.segments.swap_remove(high_number).frame);
        if high_number < self.segments.len() {
            self.point_directory_at(high_number);
        }
        if self.segments.iter().rev().all(|segment| segment.depth < self.depth) {
            self.directory = self.directory.iter().copied().step_by(2).collect();
            self.depth -= 1;
        }
        self.refill(&entries, keys);
        true
    }

    /// Makes at once the splits that growing to `length` entries would make. Not for a serving shard.
    pub fn reserve(&mut self, length: usize, keys: &impl Keys, frames: &mut Pool) {
        let depth = length.div_ceil(SPLIT_LENGTH).next_power_of_two().ilog2() as u8;
        let mut number = 0;
        while let Some(segment) = self.segments.get(number) {
            if segment.depth < depth {
                self.split(number as u32, keys, frames)
            } else {
                number += 1
            }
        }
    }

    /// How many segments it has.
    pub fn segment_count(&self) -> usize {
        self.segments.len()
    }

    /// Moves a segment to a lower frame, if that makes the pool denser.
    pub fn pack(&mut self, number: usize, frames: &mut Pool) -> bool {
        frames.pack(&mut self.segments[number].frame)
    }

    /// Gives back one segment of an index that is being thrown away. False when none is left.
    pub fn shed(&mut self, frames: &mut Pool) -> bool {
        self.segments.pop().map(|segment| frames.give_back(segment.frame)).is_some()
    }

    pub(super) fn add_first_segment(&mut self, frames: &mut Pool) {
        self.segments.push(Segment::new(0, 0, frames));
        self.directory.push(0);
    }

    #[cold]
    pub(super) fn split(&mut self, number: u32, keys: &impl Keys, frames: &mut Pool) {
        let low = &mut self.segments[number as usize];
        assert!(low.depth < 32, "a seeded hash spreads keys over its top 32 bits");
        let mut entries = Vec::new();
        low.drain_into(&mut entries);
        low.depth += 1;
        let high = Segment::new(low.start | low.buddy_bit(), low.depth, frames);
        if high.depth > self.depth {
            self.directory = self.directory.iter().flat_map(|&number| [number; 2]).collect();
            self.depth += 1;
        }
        self.segments.push(high);
        self.point_directory_at(self.segments.len() - 1);
        self.refill(&entries, keys);
    }

    fn refill(&mut self, entries: &[(ItemRef, u8)], keys: &impl Keys) {
        for (position, &(item, count)) in entries.iter().enumerate() {
            if let Some(&(ahead, _)) = entries.get(position + PREFETCH_DISTANCE) {
                keys.prefetch(ahead);
            }
            let hash = keys.hash(item);
            let number = self.directory[self.position((hash >> 32) as u32)];
            self.segments[number as usize].insert(hash, item, count);
        }
    }

    fn point_directory_at(&mut self, number: usize) {
        let segment = &self.segments[number];
        let (first, count) = (self.position(segment.start), 1 << (self.depth - segment.depth));
        self.directory[first..][..count].fill(number as u32);
    }

    fn position(&self, top_bits: u32) -> usize {
        (u64::from(top_bits) >> (32 - self.depth)) as usize
    }
}
