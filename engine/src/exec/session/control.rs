//! What a host asks of the whole engine: its figures, its settings, and what is recorded.

use std::sync::Arc;

use super::Session;
use crate::exec::meter::Meters;
use crate::exec::seat::Seat;
use crate::shard::{Settings, Shard, Usage};

impl<'a> Session<'a> {
    /// Counts and times all later commands of clients that have an id, and all that run in sessions.
    pub fn start_metering(&mut self, hub: &Arc<Meters>) {
        let hub = self.loans.shared.meters.get_or_init(|| Arc::clone(hub));
        self.seats().for_each(|seat| seat.meter = Some(hub.add_meter()));
        self.token.meter = Some(hub.add_meter());
    }

    /// Zeroes every database's counters.
    pub fn reset_counters(&mut self) {
        for shard in self.shards() {
            for db in 0..shard.keyspaces().len() {
                shard.keyspace_mut(db).0.counters = Default::default();
            }
        }
    }

    /// Every shard, by number, with all earlier turns run and handed to the log.
    pub fn shards(&mut self) -> Vec<&mut Shard> {
        self.seats().map(|seat| &mut seat.shard).collect()
    }

    /// Each database's size and counters, up to the highest one that was ever used.
    pub fn usage(&mut self) -> Vec<Usage> {
        let databases = self.seats().map(|seat| seat.shard.keyspaces().len()).max().unwrap_or(0);
        (0..databases).map(|db| self.tx(db).usage(db)).collect()
    }

    /// How many changes all shards have ever seen.
    pub fn changes(&mut self) -> u64 {
        self.seats().map(|seat| seat.shard.saved_changes()).sum()
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.token.context.settings
    }

    /// Changes the settings for all later commands.
    pub fn configure(&mut self, change: impl FnOnce(&mut Settings)) {
        let mut settings = self.settings().clone();
        change(&mut settings);
        self.seats().for_each(|seat| seat.context.settings = settings.clone());
        self.loans.shared.common.budget.set_limit(settings.max_memory_bytes);
        self.token.context.settings = settings;
        self.settle_all();
    }

    /// Brings the budget and the upkeep of every shard up to date, after changes that no command made.
    pub fn settle_all(&mut self) {
        let links = &self.loans.shared.links;
        (0..links.owners.len()).for_each(|shard| links.settle(&mut self.tx(0), shard));
    }

    /// Starts or stops recording effects for the tap.
    pub fn set_streaming(&mut self, streaming: bool) {
        self.token.context.mode.streaming = streaming;
        self.set_logging(self.token.logs);
    }

    /// Whether another engine says when keys expire or are evicted. Expired keys are then hidden,
    /// so only a replayer may write.
    pub fn set_following(&mut self, following: bool) {
        self.seats().for_each(|seat| seat.context.mode.following = following);
        self.token.context.mode.following = following;
        self.settle_all();
    }

    /// Starts or stops recording effects for the log.
    pub fn set_logging(&mut self, logs: bool) {
        self.token.logs = logs;
        let logging = logs || self.token.context.mode.streaming;
        self.seats().for_each(|seat| seat.context.mode.logging = logging);
        self.seal();
        self.token.context.mode.logging = logging;
    }

    pub(in crate::exec) fn seats(&mut self) -> impl Iterator<Item = &mut Seat> + use<'_, 'a> {
        self.tx(0).for_each_shard(|_| {});
        self.loans.held.sort_by_key(|loan| loan.number);
        self.loans.held.iter_mut().map(|loan| &mut *loan.seat)
    }
}
