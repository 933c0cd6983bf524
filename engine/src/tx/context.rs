//! What a transaction needs besides shards, kept from one to the next by whoever runs them.

use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::named::NamedKeys;
use super::{Invalidation, Observer, Origin, Suspend};
use crate::record::Records;
use crate::shard::{Budget, Eviction, Placement, Rules, Settings, Uses};
use crate::sys::clock::Clock;
use crate::value::string::Str;

/// What all shards have in common.
pub struct Common {
    /// How keys are hashed and placed.
    pub placement: Placement,
    /// How many databases there are.
    pub databases: usize,
    /// The memory limit.
    pub budget: Budget,
    /// What the verdict on a write needs of each database's rules.
    pub gates: Box<[Gate]>,
    /// What replication refuses.
    pub bans: super::Bans,
    /// Set while a forked child shares the slabs, when moving an item would copy pages.
    pub compaction_paused: AtomicBool,
    /// The clock, for statistics alone: commands take their time from [`Mode`].
    pub clock: Arc<dyn Clock>,
    /// When the next big value may be warned of.
    pub no_warning_until_ms: AtomicU64,
    /// The scripts and the libraries of functions.
    pub scripts: crate::programs::Scripts,
    /// Who hears keyspace events.
    pub observer: OnceLock<Arc<dyn Observer>>,
    /// Who hears of every change.
    pub invalidation: Invalidation,
    /// Who listens to which channels.
    pub pubsub: Arc<crate::pubsub::PubSub>,
}

/// What the verdict on a write needs of one database's rules.
#[derive(Debug, Default)]
pub struct Gate {
    /// Its own memory limit.
    pub budget: Budget,
    /// Whether its writes go past the log.
    pub is_transient: AtomicBool,
}

impl Common {
    /// The budget of one database, or the engine's.
    #[inline]
    pub fn budget_of(&self, db: Option<usize>) -> &Budget {
        db.map_or(&self.budget, |db| &self.gates[db].budget)
    }

    /// Whether a write to `db` that needs memory must be refused.
    #[inline]
    pub fn is_exhausted(&self, db: usize) -> bool {
        self.budget.is_exhausted() || self.gates[db].budget.is_exhausted()
    }
}

/// The circumstances of a run of commands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mode {
    /// The one time that they all see.
    pub now_ms: u64,
    /// They come from a log, which says itself when keys expire or are evicted.
    pub replaying: bool,
    /// Their effects are recorded.
    pub logging: bool,
    /// The records go to replicas.
    pub streaming: bool,
    /// This is a replica: it hides expired keys, and neither deletes nor evicts on its own.
    pub following: bool,
}

/// The keys that changed, for waking the clients that wait on them.
#[derive(Debug, Default)]
pub struct Touched {
    /// Whether anyone waits.
    pub wanted: bool,
    /// Their [`key_id`](crate::shard::key_id)s.
    pub keys: Vec<u64>,
    /// Whole databases changed.
    pub everything: bool,
}

impl Touched {
    /// Notes a key, if anyone waits.
    #[inline]
    pub fn note(&mut self, key_id: u64) {
        if self.wanted {
            self.keys.push(key_id);
        }
    }
}

/// The buffers and settings of one executor: a shard's holder, or the token's.
pub struct Context {
    /// What all shards have in common.
    pub common: Arc<Common>,
    /// A copy of the settings.
    pub settings: Settings,
    /// The circumstances of the current commands.
    pub mode: Mode,
    /// Effects that the log does not have yet.
    pub records: Records,
    /// The keys that changed.
    pub touched: Touched,
    /// Whether the current command may wait.
    pub may_suspend: bool,
    /// Whether its uses of keys go unnoticed by eviction.
    pub no_touch: bool,
    /// Where it comes from, if it runs in its client's own session.
    pub origin: Origin,
    /// The buffer that its arguments lie in, if that can be shared.
    pub source: Option<Str>,
    /// What it asked to wait for.
    pub suspended: Option<Suspend>,
    pub(crate) named: NamedKeys,
    /// Each database's rules, up to the last one that has any.
    rules: Vec<Rules>,
    /// The databases with a memory limit of their own.
    pub(super) limited: Vec<usize>,
    /// Keys that were stored without a deadline in a database that has a default.
    pub(super) without_ttl: Vec<(usize, Vec<u8>)>,
    /// Counts down to the next use of a key that is sampled.
    pub(super) uses_to_sample: u32,
    pub(super) scratch: Vec<u8>,
    pub(super) rng: SmallRng,
}

impl Context {
    /// A context with the default settings.
    pub fn new(common: Arc<Common>, seed: u64) -> Self {
        Self {
            common,
            settings: Settings::default(),
            mode: Mode::default(),
            records: Records::default(),
            touched: Touched::default(),
            may_suspend: false,
            no_touch: false,
            origin: Origin::default(),
            source: None,
            suspended: None,
            named: NamedKeys::default(),
            rules: Vec::new(),
            limited: Vec::new(),
            without_ttl: Vec::new(),
            uses_to_sample: Uses::ONE_IN,
            scratch: Vec::new(),
            rng: SmallRng::seed_from_u64(seed),
        }
    }

    /// A database's rules.
    #[inline(always)]
    pub fn rules_of(&self, db: usize) -> &Rules {
        self.rules.get(db).unwrap_or(&Rules::NONE)
    }

    /// Changes this copy of a database's rules.
    pub fn set_rules(&mut self, db: usize, rules: Rules) {
        self.rules.resize(self.rules.len().max(db + 1), Rules::NONE);
        self.rules[db] = rules;
        self.limited.retain(|limited| *limited != db);
        self.limited.extend((rules.max_memory_bytes != 0).then_some(db));
    }

    /// The policy that a database evicts by.
    #[inline(always)]
    pub fn eviction_in(&self, db: usize) -> Eviction {
        self.rules.get(db).and_then(|rules| rules.eviction).unwrap_or(self.settings.eviction)
    }

    /// An empty buffer that has room already.
    #[inline]
    pub(super) fn take_scratch(&mut self) -> Vec<u8> {
        self.scratch.clear();
        std::mem::take(&mut self.scratch)
    }
}
