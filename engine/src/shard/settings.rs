//! What can be changed while the engine runs.

use crate::value::Limits;

/// What can be changed while the engine runs.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The most memory that keys and values may take. Zero means no limit.
    pub max_memory_bytes: usize,
    /// What happens at that limit.
    pub eviction: Eviction,
    /// Where values change form.
    pub limits: Limits,
    /// The keyspace events to report, as a mask of [`Class`](crate::tx::Class) bits.
    pub event_classes: u16,
    /// A write that leaves a value this big gets a warning through `tracing`. Zero means never.
    pub big_value_bytes: usize,
    /// What scripts may use up.
    pub scripts: ScriptLimits,
}

/// Which keys make room for new ones. The `Volatile` policies take only keys with a deadline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Eviction {
    /// None: writes that need memory are refused.
    #[default]
    Never,
    /// Keys not used lately.
    AllKeysLru,
    /// Keys used least often.
    AllKeysLfu,
    /// Any keys.
    AllKeysRandom,
    /// Keys with a deadline, not used lately.
    VolatileLru,
    /// Keys with a deadline, used least often.
    VolatileLfu,
    /// Any keys with a deadline.
    VolatileRandom,
    /// Keys whose deadline is near.
    VolatileTtl,
}

impl Eviction {
    /// Every policy, under the name that `maxmemory-policy` takes.
    pub const NAMED: [(&str, Self); 8] = [
        ("volatile-lru", Self::VolatileLru),
        ("volatile-lfu", Self::VolatileLfu),
        ("volatile-random", Self::VolatileRandom),
        ("volatile-ttl", Self::VolatileTtl),
        ("allkeys-lru", Self::AllKeysLru),
        ("allkeys-lfu", Self::AllKeysLfu),
        ("allkeys-random", Self::AllKeysRandom),
        ("noeviction", Self::Never),
    ];

    /// Whether it takes keys that have no deadline.
    pub fn takes_any_key(self) -> bool {
        matches!(self, Self::AllKeysLru | Self::AllKeysLfu | Self::AllKeysRandom)
    }

    /// Whether it goes by frequency.
    pub fn is_lfu(self) -> bool {
        matches!(self, Self::AllKeysLfu | Self::VolatileLfu)
    }

    /// How many passes of the CLOCK hand a busy key can outlast once it falls idle.
    #[inline]
    pub fn clock_ceiling(self) -> u8 {
        match self {
            Self::AllKeysLfu | Self::VolatileLfu => 3,
            Self::AllKeysRandom | Self::VolatileRandom | Self::VolatileTtl => 0,
            Self::Never | Self::AllKeysLru | Self::VolatileLru => 2,
        }
    }
}

/// What scripts may use up.
#[derive(Clone, Copy, Debug)]
pub struct ScriptLimits {
    /// After this long the host is asked to tell others that a script is busy. Zero means never.
    pub busy_after_ms: u64,
    /// The most memory of one interpreter. Zero means a quarter of the data's limit, but at
    /// least 64 MiB and at most 1 GiB.
    pub memory_bytes: usize,
}

impl Default for ScriptLimits {
    fn default() -> Self {
        Self { busy_after_ms: 5000, memory_bytes: 0 }
    }
}
