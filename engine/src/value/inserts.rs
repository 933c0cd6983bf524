//! Long strings that belong inside a buffer, and are shared instead of being copied there.

use std::ops::Range;

use super::string::Str;

/// The strings, each with its place in the buffer, in the order of their places.
#[derive(Clone, Debug, Default)]
pub struct Inserts(Vec<(usize, Str)>);

impl Inserts {
    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Their bytes together.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(_, string)| string.len()).sum()
    }

    /// Adds one that stands before the byte at `place`.
    pub fn push(&mut self, place: usize, string: Str) {
        self.0.push((place, string));
    }

    /// Adds those of a buffer that has been appended at `start`.
    #[inline]
    pub fn extend(&mut self, start: usize, other: &Self) {
        self.0.extend(other.0.iter().map(|(place, string)| (start + place, string.clone())));
    }

    /// Drops those from `place` on.
    #[inline]
    pub fn truncate(&mut self, place: usize) {
        self.0.truncate(self.count_before(place));
    }

    /// Visits each one that lies in `range`, with the range before it. Returns the range after the last.
    #[inline]
    pub fn split<'a>(
        &'a self,
        mut range: Range<usize>,
        mut visit: impl FnMut(Range<usize>, &'a Str),
    ) -> Range<usize> {
        for (place, string) in &self.0[self.count_before(range.start)..self.count_before(range.end)]
        {
            visit(std::mem::replace(&mut range.start, *place)..*place, string);
        }
        range
    }

    #[inline]
    fn count_before(&self, end: usize) -> usize {
        self.0.partition_point(|(place, _)| *place < end)
    }
}
