//! A shard together with what its holder needs to run parts on it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::Journal;
use super::home::{Home, Mail};
use super::meter::Meter;
use super::order::Runner;
use super::part::Part;
use crate::shard::Shard;
use crate::tx::{Context, Shards, Tx};

/// What a shard's holder reaches beyond the shard.
pub struct Links {
    /// The workers that own the shards, by shard.
    pub owners: Box<[Arc<Home>]>,
    pub journal: OnceLock<Arc<dyn Journal>>,
}

impl Links {
    /// After commands have changed a shard: keeps it within the budget, and schedules its upkeep.
    pub fn settle(&self, tx: &mut Tx<'_>, shard: usize) {
        if tx.settle(shard) {
            // What this shard did not evict is the others' to do.
            self.owners.iter().for_each(|owner| owner.set_upkeep_due_ms(0));
        }
        self.owners[shard].changes.store(tx.shard(shard).saved_changes(), Relaxed);
        self.owners[shard].set_upkeep_due_ms(tx.upkeep_due_ms(shard));
    }
}

pub struct Seat {
    pub shard: Shard,
    /// Its records are the expiries that reads came upon, which go out with the next write.
    pub context: Context,
    pub links: Arc<Links>,
    pub meter: Option<Meter>,
}

impl Runner for Seat {
    type Part = Box<Part>;

    fn run(&mut self, mut part: Box<Part>) {
        let Self { shard, context, links, meter } = self;
        let changes_before = shard.changes;
        context.mode = part.mode;
        if !part.mode.logging {
            context.records.clear(0);
        }
        if part.upkeep {
            Tx::new(Shards::One(shard), context, 0).upkeep(part.shard);
        }
        part.run(shard, context, meter.as_ref());
        if part.upkeep || shard.changes != changes_before {
            links.settle(&mut Tx::new(Shards::One(shard), context, 0), part.shard);
        }
        if let (Some((sequence, pieces)), Some(journal)) = (part.sequence, links.journal.get()) {
            journal.append(sequence, pieces, &mut context.records);
        }
        if let Some((home, turn, position)) = part.sender.take() {
            home.send(Mail::Done { part, turn, position });
        }
    }
}
