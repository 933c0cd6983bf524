//! Using one shard on the calling thread, without the token.
//!
//! A visit takes its place in the order when it has caught the shard up. That is enough unless
//! someone else must learn of it in order: the log, a blocked client, or a subscriber.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::order::Held;
use super::seat::Seat;
use super::{Journal, Shared};
use crate::shard::Keyspace;
use crate::tx::{Shards, Tx};

/// Changes that leave a shard's size alone are still looked at this often, for compaction.
const CHANGES_PER_SETTLE: u64 = 64;

/// One shard, held. Dropping it does the bookkeeping for what was changed, even in a panic.
pub struct Visit<'a> {
    seat: Held<'a, Seat>,
    changes_before: u64,
}

impl Shared {
    /// Takes a shard, or returns None if the work needs a [`Session`](super::Session).
    ///
    /// The clock is read only if `needs_time` says so of the database's keyspace.
    #[inline(always)]
    pub fn visit(
        &self,
        (shard, db): (usize, usize),
        writes: bool,
        needs_time: impl FnOnce(&Keyspace) -> bool,
    ) -> Option<Visit<'_>> {
        // Read before catching up, so that every turn with an earlier time is run first.
        let now_ms = self.now_ms.load(Acquire);
        let mut held = self.order.hold(shard);
        let Seat { shard, context, .. } = &mut *held;
        let needs_ticket = if writes {
            // A client blocks while it holds its keys' shards, so holding this one shows it.
            context.mode.logging
                || context.settings.event_classes != 0
                || context.rules_of(db).default_ttl_ms != 0
                || self.has_waiters.load(Relaxed)
        } else {
            context.mode.logging && self.journal().is_some_and(Journal::reads_wait)
        };
        // Time advances only under the token, which is so needed once in a millisecond.
        let is_late = || self.clock.now_ms().max(self.now_ms.load(Acquire)) > now_ms;
        if needs_ticket || (needs_time(shard.keyspace_mut(db).0) && is_late()) {
            return None;
        }
        context.mode.now_ms = context.mode.now_ms.max(now_ms);
        context.mode.replaying = false;
        Some(Visit { changes_before: shard.changes, seat: held })
    }
}

impl Visit<'_> {
    /// A view of a database, for keys on this shard.
    #[inline(always)]
    pub fn tx(&mut self, db: usize) -> Tx<'_> {
        let Seat { shard, context, .. } = &mut *self.seat;
        Tx::new(Shards::One(shard), context, db)
    }

    /// An overwrite in memory is most writes, and gives the budget and the upkeep no news.
    #[inline(always)]
    fn can_skip_settling(&self) -> bool {
        let Seat { shard, links, .. } = &*self.seat;
        let due_ms = || links.owners[shard.number()].upkeep_due_ms.load(Relaxed);
        let is_scheduled = |keyspace: &Keyspace| {
            !keyspace.may_have_expired(u64::MAX) || keyspace.sweep_due_ms() >= due_ms()
        };
        shard.is_reported()
            && shard.changes / CHANGES_PER_SETTLE == self.changes_before / CHANGES_PER_SETTLE
            && !shard.has_garbage()
            && shard.keyspaces().iter().all(is_scheduled)
            && links.journal.get().is_none()
    }

    #[inline(never)]
    fn settle(&mut self) {
        if self.can_skip_settling() {
            return;
        }
        let Seat { shard, context, links, .. } = &mut *self.seat;
        let number = shard.number();
        links.settle(&mut Tx::new(Shards::One(shard), context, 0), number);
    }
}

impl Drop for Visit<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.seat.shard.changes != self.changes_before {
            self.settle();
        }
    }
}
