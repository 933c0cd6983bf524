//! Walking a table, and picking from it by chance.

use std::collections::HashSet;

use rand::Rng;

use super::segment::{MAX_ENTRIES, Segment};
use super::{Pair, Table};

/// A cursor is the top 48 bits of a hash, so that clients whose numbers are doubles keep it whole.
const CURSOR_SHIFT: u32 = 16;

impl Table {
    /// Every entry, in hash order. It allocates nothing.
    pub fn iter(&self) -> impl Iterator<Item = Pair<'_>> {
        let segments = self.directory.iter_from(0);
        segments.flat_map(|(_, segment)| {
            segment.slots.iter_from(0).map(|(_, place)| segment.pair(place))
        })
    }

    /// Visits about `count` entries from `cursor` on, and gives the next cursor, or 0 at the end.
    /// However the table changes between calls, a key that stays is visited exactly once.
    pub fn scan<'a>(
        &'a self,
        cursor: u64,
        count: usize,
        mut visit: impl FnMut(&'a [u8], &'a [u8]),
    ) -> u64 {
        let Some(start) = cursor.checked_mul(1 << CURSOR_SHIFT) else { return 0 };
        let (mut visited, mut last_cursor) = (0, cursor);
        for (first, segment) in self.directory.iter_from(start) {
            for (tag, place) in
                segment.slots.iter_from(segment.slots.seek(segment.tag(start.max(first))))
            {
                // Entries of one tag are in no order, so a step can end only between tags.
                let tag_cursor = (first | u64::from(tag) << 48 >> segment.depth) >> CURSOR_SHIFT;
                if visited >= count && tag_cursor > last_cursor {
                    return tag_cursor;
                }
                // After a join, the cursor can lie in the midst of a tag.
                if tag_cursor >= cursor || segment.hash(place, self.seed) >= start {
                    let (key, value) = segment.pair(place);
                    visit(key, value);
                    visited += 1;
                    last_cursor = last_cursor.max(tag_cursor);
                }
            }
        }
        0
    }

    /// An entry, each as likely as any other.
    pub fn random(&self, rng: &mut impl Rng) -> Option<Pair<'_>> {
        let segment = self.random_segment(rng)?;
        segment.arena.prefetch_page_list();
        loop {
            if let Some((_, place)) =
                segment.slots.at(rng.random_range(0..segment.slots.positions()))
            {
                return Some(segment.pair(place));
            }
        }
    }

    /// A segment, with a chance in proportion to its entries.
    fn random_segment(&self, rng: &mut impl Rng) -> Option<&Segment> {
        let tickets = self.directory.span() * MAX_ENTRIES;
        // Drawing until a ticket hits an entry is quick unless the table is tiny or lopsided.
        // In both cases it has few segments, and counting through them is quicker.
        if tickets.checked_div(self.len)? >= self.directory.segments() {
            let mut rank = rng.random_range(0..self.len);
            let mut segments = self.directory.iter_from(0).map(|(_, segment)| segment);
            return segments
                .find(|segment| rank.checked_sub(segment.len()).map(|rest| rank = rest).is_none());
        }
        loop {
            let ticket = rng.random_range(0..tickets);
            let segment = self.directory.get(ticket / MAX_ENTRIES);
            if segment.is_some_and(|segment| ticket % MAX_ENTRIES < segment.len()) {
                return segment;
            }
        }
    }

    /// Visits `count` distinct entries picked by chance, or all if there are no more than that.
    pub fn sample<'a>(
        &'a self,
        rng: &mut impl Rng,
        count: usize,
        mut visit: impl FnMut(&'a [u8], &'a [u8]),
    ) {
        if count > self.len / 8 {
            return sample_in_order(self.iter(), self.len, rng, count)
                .for_each(|(key, value)| visit(key, value));
        }
        let mut picked = HashSet::with_capacity(count);
        while picked.len() < count {
            let (key, value) = self.random(rng).expect("the table has more than `count` entries");
            if picked.insert(key) {
                visit(key, value);
            }
        }
    }
}

/// Keeps `count` of the `len` items, each subset as likely as any other, in one pass.
pub fn sample_in_order<T>(
    items: impl Iterator<Item = T>,
    mut len: usize,
    rng: &mut impl Rng,
    count: usize,
) -> impl Iterator<Item = T> {
    let mut wanted = count;
    let chosen = items.filter(move |_| {
        let keep = wanted >= len || rng.random_range(0..len) < wanted;
        len -= 1;
        wanted -= usize::from(keep);
        keep
    });
    chosen.take(count)
}
