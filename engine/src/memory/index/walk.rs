//! Ways through the index's entries: in hash order, by the CLOCK hand, and at random.

use rand::Rng;

use super::{BUCKETS, Index, Keys, Place};
use crate::memory::{ItemRef, bucket};
use crate::sys::cpu::prefetch;

/// The hand visits one bucket of every segment, then steps this far to the next bucket. In plain
/// order, the buckets ahead of it would all be crowded together, and their probes long.
const HAND_STRIDE: u8 = 157;

#[derive(Clone, Copy, Default)]
pub(super) struct Hand {
    segment: usize,
    bucket: u8,
    slot: u8,
}

impl Index {
    /// Visits every item whose hash lies from `start` to the returned end, inclusive.
    pub fn scan(&self, start: u64, keys: &impl Keys, mut visit: impl FnMut(ItemRef)) -> u64 {
        let Some((_, segment)) = self.segment_for(start).filter(|_| self.length > 0) else {
            return u64::MAX;
        };
        let (home, end) = (segment.home(start), start | u64::MAX >> segment.depth >> 8);
        let ahead = segment.bucket(home.wrapping_add(2));
        bucket::occupied(ahead).for_each(|slot| keys.prefetch(bucket::item(ahead, slot)));
        // With nothing displaced into or out of it, a whole bucket needs no hashes.
        let is_all_home = start == end & !(u64::MAX >> segment.depth >> 8)
            && ![home.wrapping_sub(1), home]
                .iter()
                .any(|it| bucket::overflows(segment.bucket(*it)));
        let is_wanted = |item: &ItemRef| is_all_home || (start..=end).contains(&keys.hash(*item));
        segment.probe(home, |_, bucket| {
            let items = bucket::occupied(bucket).map(|slot| bucket::item(bucket, slot));
            items.filter(is_wanted).for_each(&mut visit);
            None::<()>
        });
        end
    }

    /// Moves the CLOCK hand to the next entry.
    pub fn advance_hand(&mut self, keys: &impl Keys) -> Option<Place> {
        while self.length > 0 {
            let Hand { segment, bucket: number, slot } = self.hand;
            if let Some(bucket) = self.segments.get(segment).map(|segment| segment.bucket(number))
                && let Some(slot) = bucket::occupied(bucket).find(|found| *found >= slot.into())
            {
                self.hand.slot = slot as u8 + 1;
                let item = bucket::item(bucket, slot);
                return Some(Place {
                    item,
                    segment: segment as u32,
                    bucket: number,
                    slot: slot as u8,
                });
            }
            self.hand = self.after(self.hand);
            let next = self.after(self.hand);
            let bucket = self.segments[next.segment].bucket(next.bucket);
            let victims = bucket::occupied(bucket).filter(|slot| bucket::count(bucket, *slot) == 0);
            victims.for_each(|slot| keys.prefetch(bucket::item(bucket, slot)));
            let further = self.after(next);
            prefetch(self.segments[further.segment].bucket(further.bucket));
        }
        None
    }

    /// Any entry, each as likely as the next.
    pub fn random(&self, rng: &mut impl Rng) -> Option<Place> {
        if self.is_empty() {
            return None;
        }
        loop {
            let segment = rng.random_range(0..self.segments.len());
            let (number, slot) =
                (rng.random_range(0..BUCKETS) as u8, rng.random_range(0..bucket::SLOTS));
            let bucket = self.segments[segment].bucket(number);
            if bucket::occupied(bucket).any(|found| found == slot) {
                let item = bucket::item(bucket, slot);
                return Some(Place {
                    item,
                    segment: segment as u32,
                    bucket: number,
                    slot: slot as u8,
                });
            }
        }
    }

    fn after(&self, hand: Hand) -> Hand {
        if hand.segment + 1 < self.segments.len() {
            Hand { segment: hand.segment + 1, bucket: hand.bucket, slot: 0 }
        } else {
            Hand { segment: 0, bucket: hand.bucket.wrapping_add(HAND_STRIDE), slot: 0 }
        }
    }
}
