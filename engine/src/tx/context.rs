//! What a transaction needs besides shards, kept from one to the next by whoever runs them.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::{Observer, Suspend};
use crate::shard::{Budget, Placement, Settings};

/// What all shards have in common.
pub struct Common {
    /// How keys are hashed and placed.
    pub placement: Placement,
    /// How many databases there are.
    pub databases: usize,
    /// The memory limit.
    pub budget: Budget,
    /// Set while a forked child shares the slabs, when moving an item would copy pages.
    pub compaction_paused: AtomicBool,
    /// The scripts and the libraries of functions.
    pub scripts: crate::script::Scripts,
    /// Who hears keyspace events.
    pub observer: OnceLock<Arc<dyn Observer>>,
    /// Who listens to which channels.
    pub pubsub: Arc<crate::pubsub::PubSub>,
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

/// The buffers and settings of one executor: a shard's holder, or the token's.
pub struct Context {
    /// What all shards have in common.
    pub common: Arc<Common>,
    /// A copy of the settings.
    pub settings: Settings,
    /// The circumstances of the current commands.
    pub mode: Mode,
    /// Effects that the log does not have yet.
    pub records: Vec<u8>,
    /// The keys that changed.
    pub touched: Touched,
    /// Whether the current command may wait.
    pub may_suspend: bool,
    /// Whether its uses of keys go unnoticed by eviction.
    pub no_touch: bool,
    /// What it asked to wait for.
    pub suspended: Option<Suspend>,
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
            records: Vec::new(),
            touched: Touched::default(),
            may_suspend: false,
            no_touch: false,
            suspended: None,
            scratch: Vec::new(),
            rng: SmallRng::seed_from_u64(seed),
        }
    }

    /// An empty buffer that has room already.
    #[inline]
    pub(super) fn take_scratch(&mut self) -> Vec<u8> {
        self.scratch.clear();
        std::mem::take(&mut self.scratch)
    }
}
