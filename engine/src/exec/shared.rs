//! All that the workers and handles of one database share.

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::meter::{Meter, Meters};
use super::order::{self, Order};
use super::seat::{Links, Seat};
use super::waiters::Waiters;
use super::{Admission, Journal};
use crate::commands::spec::{Command, Flag, Group};
use crate::error::Error;
use crate::memory::Prefaulter;
use crate::shard::{Budget, Placement, Shard};
use crate::sys::clock::Clock;
use crate::tx::{Common, Context, Mode};

/// What cannot change once a database is open.
pub struct Blueprint {
    pub shards: usize,
    pub databases: usize,
    pub seed: u64,
    pub clock: Arc<dyn Clock>,
    pub prefaulter: Prefaulter,
}

/// What the token's holder may use.
pub struct Ledger {
    /// The context of commands that borrow. Its time is the one clock, and never goes back.
    pub context: Context,
    /// The last sequence given out.
    pub sequence: u64,
    pub waiters: Waiters,
    pub meter: Option<Meter>,
    /// Whether the log wants records. The tap may want them without it.
    pub logs: bool,
}

pub type Token<'a> = order::Token<'a, Ledger>;

pub struct Shared {
    pub(super) order: Order<Ledger, Seat>,
    pub(super) links: Arc<Links>,
    pub common: Arc<Common>,
    pub clock: Arc<dyn Clock>,
    /// The ledger's time, for visits. Every turn with an earlier time has been published.
    pub(super) now_ms: AtomicU64,
    /// Set whenever the ledger has waiters, for visits.
    pub(super) has_waiters: AtomicBool,
    /// When waiters are next due to run again. The owner of the first shard sees to that.
    pub(super) alarm_ms: AtomicU64,
    pub(super) meters: OnceLock<Arc<Meters>>,
}

impl Shared {
    pub fn new(blueprint: Blueprint) -> Self {
        let Blueprint { shards, databases, seed, clock, prefaulter } = blueprint;
        let mut rng = SmallRng::seed_from_u64(seed);
        let placement = Placement::new(rng.random(), shards);
        let common = Arc::new(Common {
            placement,
            databases,
            budget: Budget::default(),
            gates: (0..databases).map(|_| Default::default()).collect(),
            bans: Default::default(),
            compaction_paused: false.into(),
            clock: Arc::clone(&clock),
            no_warning_until_ms: 0.into(),
            scripts: Default::default(),
            observer: OnceLock::new(),
            invalidation: Default::default(),
            pubsub: Arc::default(),
        });
        let links = Arc::new(Links {
            owners: (0..shards).map(|_| Arc::default()).collect(),
            journal: OnceLock::new(),
        });
        let mut context = || Context::new(Arc::clone(&common), rng.random());
        let ledger = Ledger {
            context: context(),
            sequence: 0,
            waiters: Waiters::default(),
            meter: None,
            logs: false,
        };
        let seat = |number| Seat {
            shard: Shard::new(number, placement, &prefaulter),
            context: context(),
            links: Arc::clone(&links),
            meter: None,
        };
        let order = Order::new(ledger, (0..shards).map(seat));
        let (now_ms, has_waiters, alarm_ms) = (0.into(), false.into(), u64::MAX.into());
        Self { order, links, common, clock, now_ms, has_waiters, alarm_ms, meters: OnceLock::new() }
    }

    /// The log, if there has ever been one.
    #[inline]
    pub fn journal(&self) -> Option<&dyn Journal> {
        self.links.journal.get().map(|journal| &**journal)
    }

    /// Gives the database its one log, which takes records while a session has turned logging on.
    pub fn attach_journal(&self, journal: Arc<dyn Journal>) {
        assert!(self.links.journal.set(journal).is_ok(), "a database has one log");
    }

    /// How many changes all shards have seen. It takes no lock.
    pub fn changes(&self) -> u64 {
        self.links.owners.iter().map(|owner| owner.changes.load(Relaxed)).sum()
    }

    /// The one verdict on a command in `db`, reached before any shard sees it.
    #[inline(always)]
    pub fn admission<H>(&self, db: usize, command: &Command<H>) -> Admission {
        if self.common.bans.is_any()
            && command.group != Group::PubSub
            && let Err(error) = self.common.bans.check(command.is(Flag::Writes))
        {
            Admission::Refuse(error)
        } else if !command.is(Flag::Writes) {
            Admission::Go
        } else if command.is(Flag::DenyOom) && self.common.is_exhausted(db) {
            Admission::Refuse(Error::OutOfMemory)
        } else if self.common.gates[db].is_transient.load(Relaxed) && !command.is(Flag::Borrows) {
            Admission::Go
        } else {
            self.log_admission()
        }
    }

    #[inline]
    pub(super) fn log_admission(&self) -> Admission {
        self.journal().map_or(Admission::Go, Journal::admission)
    }

    /// Takes the token, and advances the time.
    #[inline]
    pub(super) fn token(&self, replaying: bool) -> Token<'_> {
        let now_ms = self.clock.now_ms();
        let mut token = self.order.token();
        let mode = &mut token.context.mode;
        if now_ms > mode.now_ms {
            self.now_ms.store(now_ms, Release);
        }
        *mode = Mode { now_ms: mode.now_ms.max(now_ms), replaying, ..*mode };
        token
    }

    /// The sequence that the replies of a turn must wait for, or zero.
    #[inline]
    pub(super) fn gate(&self, ledger: &Ledger, wrote: bool) -> u64 {
        let waits = ledger.context.mode.logging
            && (wrote || self.journal().is_some_and(Journal::reads_wait));
        if waits { ledger.sequence } else { 0 }
    }
}
