//! Picking entries by chance.
//!
//! A pick waits for memory three times. So while a table stays as it is, picks are drawn ahead in
//! batches, whose waits overlap.

use arrayvec::ArrayVec;
use rand::Rng;

use super::segment::{MAX_ENTRIES, Segment};
use super::{Pair, Table};

const MAX_BATCH: usize = 16;

/// Picks that nobody has asked for yet.
#[derive(Default)]
pub(super) struct Drawn {
    /// A segment's index, and a place in it.
    picks: ArrayVec<(u32, u16), MAX_BATCH>,
    /// The size of the last batch. It starts low, so that a table that keeps changing wastes none.
    batch: usize,
}

impl Drawn {
    /// Drops the picks, which a change to the table has made wrong or unfair.
    #[inline]
    pub fn forget(&mut self) {
        self.picks.clear();
        self.batch = 0;
    }
}

impl Table {
    /// An entry, each as likely as any other.
    #[inline]
    pub fn random(&self, rng: &mut impl Rng) -> Option<Pair<'_>> {
        let mut drawn = self.drawn.borrow_mut();
        if drawn.picks.is_empty() && !self.is_empty() {
            self.draw(rng, &mut drawn);
        }
        let (index, place) = drawn.picks.pop()?;
        Some(self.directory.get(index as usize)?.pair(place))
    }

    fn draw(&self, rng: &mut impl Rng, drawn: &mut Drawn) {
        drawn.batch = (drawn.batch * 2).clamp(1, MAX_BATCH);
        let (mut probes, segments) = (ArrayVec::<_, MAX_BATCH>::new(), self.directory.segments());
        for _ in 0..drawn.batch {
            let (index, segment) = self.random_segment(rng, segments);
            probes.push((index, segment, rng.random_range(0..segment.slots.positions())));
        }
        for (_, segment, position) in &probes {
            segment.slots.prefetch_position(*position);
            segment.arena.prefetch_page_list();
        }
        for &(index, segment, mut position) in &probes {
            let place = loop {
                match segment.slots.at(position) {
                    Some((_, place)) => break place,
                    None => position = rng.random_range(0..segment.slots.positions()),
                }
            };
            segment.arena.prefetch(place);
            drawn.picks.push((index as u32, place));
        }
    }

    /// One of the `segments` and its index, with a chance in proportion to its entries.
    #[inline]
    fn random_segment(&self, rng: &mut impl Rng, segments: usize) -> (usize, &Segment) {
        let tickets = self.directory.span() * MAX_ENTRIES;
        // Drawing until a ticket hits an entry is quick unless the table is tiny or lopsided.
        // In both cases it has few segments, and counting through them is quicker.
        if tickets >= segments * self.len {
            let mut rank = rng.random_range(0..self.len);
            let found = self.directory.iter_from(0).find(|(_, segment)| {
                rank.checked_sub(segment.len()).map(|rest| rank = rest).is_none()
            });
            let located = found.and_then(|(hash, _)| self.directory.locate(hash));
            return located.expect("every entry is in a segment");
        }
        loop {
            let ticket = rng.random_range(0..tickets);
            if let Some(segment) = self.directory.get(ticket / MAX_ENTRIES)
                && ticket % MAX_ENTRIES < segment.len()
            {
                return (ticket / MAX_ENTRIES, segment);
            }
        }
    }
}
