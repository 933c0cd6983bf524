//! Running a turn's parts in a session, where shards need each other or their order can be seen.

use arrayvec::ArrayVec;

use super::Session;
use super::loans::Loan;
use crate::exec::part::{Part, REPORT_GROWTH_BYTES};
use crate::shard::{PREFETCH_BATCH, prefetch_batch};
use crate::tx::{Lender, Shards};

/// As many as the second-level cache holds with ease.
const PREFETCHED_KEYS: usize = 512;

impl Session<'_> {
    /// Borrows the shards of a part's first keys, and loads those keys.
    pub(in crate::exec) fn prefetch(&mut self, part: &Part) {
        let (placement, mut keys) =
            (self.common().placement, part.keys().take(PREFETCHED_KEYS).peekable());
        while keys.peek().is_some() {
            let mut batch = ArrayVec::<_, PREFETCH_BATCH>::new();
            for (db, key, hash) in keys.by_ref().take(PREFETCH_BATCH) {
                let shard = placement.shard_of(key, hash);
                self.tx(db).shard_mut(shard);
                batch.push((shard, db, hash));
            }
            let keyspace = |shard, db| self.loans.held(shard).keyspaces().get::<usize>(db);
            prefetch_batch(
                batch.iter().filter_map(|&(shard, db, hash)| Some((keyspace(shard, db)?, hash))),
            );
        }
    }

    /// Runs a part's next command as if its client had borrowed the shards.
    pub(in crate::exec) fn run_next(&mut self, part: &mut Part) {
        let has_grown = |loan: &Loan<'_>| loan.seat.shard.grown_bytes() > REPORT_GROWTH_BYTES;
        if self.loans.held.iter().any(has_grown) && part.may_refuse_next() {
            self.settle_changed();
            self.rechecks = !self.token.context.mode.replaying;
        }
        let ledger = &mut *self.token;
        part.run_next(
            Shards::Any(&mut self.loans),
            &mut ledger.context,
            (ledger.meter.as_ref(), None),
            self.rechecks,
        );
    }
}
