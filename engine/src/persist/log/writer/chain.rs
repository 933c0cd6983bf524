//! The segments that exist or are about to.

use std::collections::VecDeque;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::persist::link::Link;
use crate::persist::log::format::SegmentHeader;

/// A segment, on disk or planned.
#[derive(Clone, Debug)]
pub struct Segment {
    /// Its header.
    pub header: SegmentHeader,
    /// The records assigned to it.
    pub record_bytes: u64,
    /// How much of its file is written.
    pub file_bytes: u64,
}

/// The log's segments, oldest first, with consecutive numbers.
pub struct Chain {
    segments: VecDeque<Segment>,
    next_number: u64,
    /// What the next segment continues: a tag or a fingerprint.
    follows: u64,
    gap: u64,
    /// A durable snapshot holds all that the segments below this number hold.
    covered_below: u64,
    rng: SmallRng,
}

impl Chain {
    /// Continues recovered segments. Without any, the log begins as `first`, on that snapshot.
    pub fn new(segments: Vec<Segment>, first: u64, fingerprint: u64, seed: u64) -> Self {
        let last = segments.last().map(|segment| segment.header);
        Self {
            next_number: last.map_or(first, |header| header.number + 1),
            follows: last.map_or(fingerprint, |header| header.tag),
            gap: last.map_or(0, |header| header.gap),
            covered_below: first,
            segments: segments.into(),
            rng: SmallRng::seed_from_u64(seed),
        }
    }

    pub(super) fn next_number(&self) -> u64 {
        self.next_number
    }

    pub(super) fn covered_below(&self) -> u64 {
        self.covered_below
    }

    pub(super) fn newest(&mut self) -> Option<&mut Segment> {
        self.segments.back_mut()
    }

    pub(super) fn get(&mut self, number: u64) -> Option<&mut Segment> {
        let index = number.checked_sub(self.segments.front()?.header.number)?;
        self.segments.get_mut(index as usize)
    }

    /// Plans the next segment.
    pub(super) fn extend(&mut self) {
        let (number, tag) = (self.next_number, self.rng.random());
        let header =
            SegmentHeader { number, tag, follows: self.follows, previous_bytes: 0, gap: self.gap };
        self.segments.push_back(Segment { header, record_bytes: 0, file_bytes: 0 });
        (self.next_number, self.follows) = (number + 1, tag);
    }

    /// Plans a segment that only a new snapshot can lead into.
    pub(super) fn extend_after_gap(&mut self) {
        (self.gap, self.follows) = (self.next_number, 0);
        self.extend();
    }

    /// What a snapshot must say to replace all segments, or all but the newest.
    pub(super) fn link(&self, keeps_newest: bool) -> Link {
        let next = self.segments.back().filter(|_| keeps_newest).map(|segment| segment.header);
        let segment = next.map_or(self.next_number, |header| header.number);
        let replaced = self.segments.iter().filter(|old| old.header.number < segment);
        let replaces = replaced.map(|old| old.header.tag).collect();
        Link { segment, tag: next.map(|header| header.tag), replaces }
    }

    pub(super) fn cover(&mut self, below: u64) {
        self.covered_below = below;
    }

    /// The covered segments that may still have files.
    pub(super) fn covered(&self) -> impl Iterator<Item = u64> {
        let numbers = self.segments.iter().map(|segment| segment.header.number);
        numbers.take_while(|number| *number < self.covered_below)
    }

    pub(super) fn forget_through(&mut self, number: u64) {
        self.segments.retain(|segment| segment.header.number > number);
    }

    /// The size of the files that a recovery would replay.
    pub(super) fn live_bytes(&self) -> u64 {
        let live = self.segments.iter().filter(|live| live.header.number >= self.covered_below);
        live.map(|segment| segment.file_bytes).sum()
    }
}
