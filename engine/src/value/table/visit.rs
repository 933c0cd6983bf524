//! Walking a table.

use super::{Pair, Table};

/// A cursor is the top 48 bits of a hash, so that clients whose numbers are doubles keep it whole.
const CURSOR_SHIFT: u32 = 16;

impl Table {
    /// Every entry, in hash order. It allocates nothing.
    pub fn iter(&self) -> impl Iterator<Item = Pair<'_>> {
        let segments = self.directory.iter_from(0);
        segments.flat_map(|(_, segment)| {
            // Hash order jumps about the arena, which the processor cannot follow by itself.
            segment.arena.prefetch_whole();
            segment.slots.iter_from(0).map(|(_, place)| segment.pair(place))
        })
    }

    /// Starts loading a table of one segment, if `lookups` of it will read much of it.
    pub fn expect_lookups(&self, lookups: usize) {
        if let Some(only) =
            self.directory.get(0).filter(|only| only.depth == 0 && lookups > only.len() / 4)
        {
            only.slots.prefetch_whole();
            only.arena.prefetch_whole();
        }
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
}
