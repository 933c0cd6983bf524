//! Finding expired keys with no index of deadlines: each page knows its earliest.

use super::{Keyspace, items::value_handle};
use crate::memory::item::Item;
use crate::memory::{ItemRef, Keys};

/// A pass rests a millisecond for this many slots that it read in vain, which holds a sweep
/// that finds little to about a tenth of the shard's time.
const WASTED_SLOTS_PER_REST_MS: usize = 10_000;
/// A key that was due pays for reading this many that were not.
const SLOTS_PER_FIND: usize = 16;
const MAX_REST_MS: u64 = 1000;

/// The state of the pass over the pages.
pub(super) struct Sweep {
    /// No deadline in the keyspace is earlier.
    pub earliest_ms: u64,
    /// The same for the pages behind the pass, and for what was written since it began.
    passed_earliest_ms: u64,
    next_page: usize,
    wasted_slots: usize,
    rest_until_ms: u64,
}

impl Default for Sweep {
    fn default() -> Self {
        let never = u64::MAX;
        Self {
            earliest_ms: never,
            passed_earliest_ms: never,
            next_page: 0,
            wasted_slots: 0,
            rest_until_ms: 0,
        }
    }
}

impl Keyspace {
    /// Whether any key or member may have a deadline before `now_ms`.
    #[inline(always)]
    pub fn may_have_expired(&self, now_ms: u64) -> bool {
        self.sweep.earliest_ms < now_ms
    }

    /// Whether the item or one of its members may have a deadline before `now_ms`.
    #[inline(always)]
    pub fn is_due(&self, item: ItemRef, now_ms: u64) -> bool {
        self.may_have_expired(now_ms)
            && self.items.slabs.earliest_ms(item.page()) < now_ms
            && self.entry(item).next_deadline_ms() < now_ms
    }

    /// When `sweep` next has work.
    #[inline]
    pub fn sweep_due_ms(&self) -> u64 {
        self.sweep.earliest_ms.saturating_add(1).max(self.sweep.rest_until_ms)
    }

    /// Looks at the next page, lists in `due` its items that have a deadline before `now_ms`,
    /// and returns how many slots it read. What the caller does not remove it must `reschedule`.
    pub fn sweep(&mut self, now_ms: u64, due: &mut Vec<(ItemRef, u64)>) -> usize {
        let (number, sweep) = (self.sweep.next_page, &mut self.sweep);
        if number >= self.items.slabs.page_numbers() {
            let rest_ms = 1 + (sweep.wasted_slots / WASTED_SLOTS_PER_REST_MS) as u64;
            let rest_until_ms = now_ms + rest_ms.min(MAX_REST_MS);
            *sweep =
                Sweep { earliest_ms: sweep.passed_earliest_ms, rest_until_ms, ..Sweep::default() };
            return 0;
        }
        let (mut earliest_ms, mut slots) = (self.items.slabs.earliest_ms(number), 0);
        if earliest_ms < now_ms {
            earliest_ms = u64::MAX;
            for (item, slot) in self.items.slabs.items(number) {
                let found = Item::decode(slot);
                let deadline_ms = match value_handle(&found) {
                    None => found.deadline_ms.unwrap_or(u64::MAX),
                    Some(_) => self.items.entry(found).next_deadline_ms(),
                };
                if deadline_ms < now_ms {
                    let hash = self.items.hash(item);
                    self.index.prefetch(hash);
                    due.push((item, hash));
                } else {
                    earliest_ms = earliest_ms.min(deadline_ms);
                }
                slots += 1;
            }
            self.items.slabs.set_earliest_ms(number, earliest_ms);
        }
        sweep.passed_earliest_ms = sweep.passed_earliest_ms.min(earliest_ms);
        sweep.wasted_slots =
            (sweep.wasted_slots + slots + 1).saturating_sub(due.len() * SLOTS_PER_FIND);
        sweep.next_page += 1;
        slots
    }

    /// Makes the sweep come back for an item at its next deadline.
    pub fn reschedule(&mut self, item: ItemRef) {
        self.schedule(item, Some(self.entry(item).next_deadline_ms()));
    }

    #[inline]
    pub(super) fn schedule(&mut self, item: ItemRef, deadline_ms: Option<u64>) {
        let Some(deadline_ms) = deadline_ms else { return };
        let slabs = &mut self.items.slabs;
        slabs.set_earliest_ms(item.page(), slabs.earliest_ms(item.page()).min(deadline_ms));
        self.sweep.earliest_ms = self.sweep.earliest_ms.min(deadline_ms);
        self.sweep.passed_earliest_ms = self.sweep.passed_earliest_ms.min(deadline_ms);
    }
}
