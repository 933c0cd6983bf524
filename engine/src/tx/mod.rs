//! For hosts: the view that commands run in.
//!
//! The view, and not each command, sees to expiry, `WATCH`, wake-ups, events, counters and the
//! log. It looks the same over one shard and over several borrowed ones.

#[cfg(feature = "lua")]
mod ahead;
mod audit;
mod ban;
mod context;
mod databases;
mod evict;
mod guard;
mod key;
mod leases;
mod lifetime;
mod named;
mod notice;
mod read;
mod suspend;
mod upkeep;
mod write;

use rand::SeedableRng;
use rand::rngs::SmallRng;

#[cfg(feature = "lua")]
pub(crate) use ahead::Expected;
pub use audit::{Invalidation, Invalidator, Origin};
pub use ban::{Ban, Bans};
pub use context::{Common, Context, Gate, Mode, Touched};
pub use guard::Guard;
pub use key::{Access, Key, Read, Rights, Update, Writable, Write};
pub use lifetime::Lifetime;
pub(crate) use named::NamedKey;
pub use notice::Escaped;
pub use suspend::{Block, Job, Suspend};
pub use write::Ttl;

use crate::args::Args;
pub use crate::event::{Class, Event, Observer};
use crate::memory::Place;
use crate::record::Records;
use crate::shard::{Eviction, Heap, Keyspace, Rules, Settings, Shard, key_id};
use crate::value::Limits;

/// Lends any shard to the holder of the token.
pub trait Lender {
    /// The shard with this number. If it was not held yet, its unlogged effects go to `records`.
    fn borrow(&mut self, number: usize, records: &mut Records) -> &mut Shard;

    /// A shard that was borrowed before.
    fn held(&self, number: usize) -> &Shard;
}

/// The shards that a transaction can reach.
pub enum Shards<'a> {
    /// The one that has all of its keys.
    One(&'a mut Shard),
    /// All of them.
    Any(&'a mut dyn Lender),
}

/// The view that commands run in.
pub struct Tx<'a> {
    shards: Shards<'a>,
    context: &'a mut Context,
    db: usize,
    /// The current command has changed something.
    changed: bool,
    /// It has said itself how that is logged.
    logged: bool,
    /// What it changed belongs to no database.
    changed_beyond_db: bool,
}

/// Where a key is, or would be.
#[derive(Clone, Copy)]
struct Spot {
    shard: usize,
    hash: u64,
    place: Option<Place>,
}

impl<'a> Tx<'a> {
    /// A view of database `db`.
    #[inline]
    pub fn new(shards: Shards<'a>, context: &'a mut Context, db: usize) -> Self {
        Self { shards, context, db, changed: false, logged: false, changed_beyond_db: false }
    }

    /// Runs one command, and logs it as `args` if it changed anything and did not log itself.
    #[inline(always)]
    pub fn command<R, A: AsRef<[u8]>>(
        &mut self,
        args: impl Iterator<Item = A> + Clone,
        run: impl FnOnce(&mut Self) -> R,
    ) -> R {
        (self.changed, self.logged, self.changed_beyond_db) = (false, false, false);
        let result = run(self);
        if self.changed && !self.logged {
            self.log_each(args);
        }
        self.apply_default_ttl();
        result
    }

    /// Logs this in place of the current command. It may be called several times, and must come
    /// after the lookups of the keys that it names.
    #[inline]
    pub fn log_as(&mut self, args: &[&[u8]]) {
        self.log_each(args.iter());
    }

    /// Like `log_as`, with `tail` after `head`.
    pub fn log_with(&mut self, head: &[&[u8]], tail: Args<'_>) {
        self.log_each(head.iter().copied().chain(tail.iter()));
    }

    /// Like `log_as`, for any list of arguments.
    #[inline]
    pub fn log_each<A: AsRef<[u8]>>(&mut self, args: impl Iterator<Item = A> + Clone) {
        self.logged = true;
        self.log_aside(args);
    }

    /// Logs an effect that is no part of the current command.
    #[inline(always)]
    fn log_aside<A: AsRef<[u8]>>(&mut self, args: impl Iterator<Item = A> + Clone) {
        if self.is_logging() {
            self.context.records.push(self.db, args, self.context.source.as_ref());
        }
    }

    /// Whether effects are recorded, so that a command need not prepare a record in vain.
    #[inline]
    pub fn is_logging(&self) -> bool {
        self.context.mode.logging && (self.rules().persists || self.changed_beyond_db)
    }

    /// Like `log_as`, for an effect that reaches beyond the current database, and so is logged
    /// even if that one does not persist.
    pub fn log_everywhere(&mut self, args: &[&[u8]]) {
        self.logged = true;
        if self.context.mode.logging {
            self.context.records.push(self.db, args.iter(), None);
        }
    }

    /// Passes a command that changes no data on to replicas, in its place among the writes.
    pub fn pass_on(&mut self, args: &[&[u8]]) {
        if self.context.mode.streaming {
            self.log_everywhere(args);
        }
    }

    /// Keeps the current command itself out of the log.
    pub fn log_nothing(&mut self) {
        self.logged = true;
    }

    /// The current database's rules.
    #[inline(always)]
    pub fn rules(&self) -> &Rules {
        self.context.rules_of(self.db)
    }

    /// The policy that the current database evicts by.
    #[inline(always)]
    pub fn eviction(&self) -> Eviction {
        self.context.eviction_in(self.db)
    }

    /// Whether the command comes from a log, so that its times and counts are taken as they are.
    #[inline]
    pub fn is_replaying(&self) -> bool {
        self.context.mode.replaying
    }

    /// The time, which stands still during a command, a transaction or a script.
    #[inline]
    pub fn now_ms(&self) -> u64 {
        self.context.mode.now_ms
    }

    /// Whether setting this deadline means deleting at once. Never while replaying a log.
    #[inline]
    pub fn is_past(&self, deadline_ms: u64) -> bool {
        !self.context.mode.replaying && deadline_ms <= self.now_ms()
    }

    /// What has a deadline before this time has expired. Zero while replaying a log.
    #[inline]
    pub fn horizon_ms(&self) -> u64 {
        if self.context.mode.replaying { 0 } else { self.now_ms() }
    }

    /// Where values change form.
    #[inline]
    pub fn limits(&self) -> Limits {
        self.context.settings.limits
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.context.settings
    }

    /// What all shards have in common.
    pub fn common(&self) -> &Common {
        &self.context.common
    }

    /// A source of chance. A command that uses it must log what was picked.
    pub fn rng(&mut self) -> SmallRng {
        SmallRng::from_rng(&mut self.context.rng)
    }

    /// Reports an event, if its class is wanted.
    #[inline]
    pub fn notify(&self, event: Event, key: &[u8]) {
        if self.context.settings.event_classes & event.0 as u16 != 0
            && let Some(observer) = self.context.common.observer.get()
        {
            observer.key_event(event, self.db, key);
        }
    }

    /// A shard by its number. Only a command with the flag `Borrows` can reach them all.
    #[inline(always)]
    pub fn shard_mut(&mut self, number: usize) -> &mut Shard {
        match &mut self.shards {
            Shards::One(shard) => {
                debug_assert_eq!(
                    shard.number(),
                    number,
                    "a command used a key that it did not declare"
                );
                shard
            }
            Shards::Any(lender) => lender.borrow(number, &mut self.context.records),
        }
    }

    /// A shard that `shard_mut` has returned before.
    #[inline(always)]
    pub fn shard(&self, number: usize) -> &Shard {
        match &self.shards {
            Shards::One(shard) => shard,
            Shards::Any(lender) => lender.held(number),
        }
    }

    #[inline(always)]
    fn keyspace_mut(&mut self, shard: usize) -> (&mut Keyspace, &mut Heap) {
        let db = self.db;
        self.shard_mut(shard).keyspace_mut(db)
    }

    #[inline(always)]
    fn keyspace(&self, shard: usize) -> &Keyspace {
        &self.shard(shard).keyspaces()[self.db]
    }

    /// Tells those who watch, cache or wait for a key that it has changed.
    #[inline(always)]
    fn signal(&mut self, spot: Spot, key: &[u8]) {
        let id = key_id(self.db, spot.hash);
        let is_transient = !self.rules().persists;
        let shard = self.shard_mut(spot.shard);
        shard.changes += 1;
        shard.transient_changes += u64::from(is_transient);
        shard.watchers.signal(id);
        shard.leases.void(id);
        self.context.touched.note(id);
        if let Some(listener) = self.context.common.invalidation.listener() {
            listener.key_changed(key, self.context.origin.client_id);
        }
    }
}
