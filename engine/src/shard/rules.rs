//! What sets one database apart from the others.

use super::Eviction;

/// One database's own rules. The default changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// The most memory that its keys may take, within the engine's limit. Zero means no limit.
    pub max_memory_bytes: usize,
    /// Which of its keys make room, at either limit. None follows the engine's policy.
    pub eviction: Option<Eviction>,
    /// The time to live of keys that are created or replaced without one. Zero means none.
    pub default_ttl_ms: u64,
    /// A random share, up to this, is added to each relative time to live not set with `NX`.
    pub ttl_jitter_percent: u8,
    /// Whether it is in the log, in snapshots and on replicas.
    pub persists: bool,
}

impl Rules {
    /// The rules of a database that has none of its own.
    pub const NONE: Self = Self {
        max_memory_bytes: 0,
        eviction: None,
        default_ttl_ms: 0,
        ttl_jitter_percent: 0,
        persists: true,
    };
}

impl Default for Rules {
    fn default() -> Self {
        Self::NONE
    }
}
