//! A memory limit that all shards share, and the verdict on whether a write may go ahead.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::Eviction;

/// A memory limit that all shards share: the engine's, or one database's.
#[derive(Debug)]
pub struct Budget {
    used_bytes: AtomicUsize,
    limit_bytes: AtomicUsize,
    /// The shards that have something which the policy may evict.
    evictable: AtomicU64,
    /// The shards that are close to the most that they can address.
    full: AtomicU64,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            used_bytes: 0.into(),
            limit_bytes: usize::MAX.into(),
            evictable: 0.into(),
            full: 0.into(),
        }
    }
}

impl Budget {
    /// What all shards held when each last reported.
    #[inline]
    pub fn used_bytes(&self) -> usize {
        self.used_bytes.load(Relaxed)
    }

    /// How far that is over the limit.
    #[inline]
    pub fn excess_bytes(&self) -> usize {
        self.used_bytes().saturating_sub(self.limit_bytes.load(Relaxed))
    }

    /// Whether a write that needs memory must be refused.
    #[inline]
    pub fn is_exhausted(&self) -> bool {
        (self.excess_bytes() > 0 && self.evictable.load(Relaxed) == 0)
            || self.full.load(Relaxed) != 0
    }

    /// Sets the limit. Zero means none.
    pub fn set_limit(&self, limit_bytes: usize) {
        self.limit_bytes.store(if limit_bytes == 0 { usize::MAX } else { limit_bytes }, Relaxed);
    }

    /// How much a shard of `own_bytes` should evict.
    ///
    /// A shard well below the average leaves it to the others for a while. If each evicted just
    /// what it added, one that was empty when memory filled up could never hold anything.
    pub fn share_of_excess(&self, own_bytes: usize, shards: usize) -> usize {
        let (excess, used) = (self.excess_bytes(), self.used_bytes());
        if own_bytes * shards >= used - used / 8 || excess > used / 64 { excess } else { 0 }
    }

    pub(super) fn report(&self, shard: usize, change_bytes: isize, evictable: bool, full: bool) {
        if change_bytes != 0 {
            self.used_bytes.fetch_add(change_bytes as usize, Relaxed);
        }
        for (mask, wanted) in [(&self.evictable, evictable), (&self.full, full)] {
            if (mask.load(Relaxed) >> shard & 1 == 1) != wanted {
                mask.fetch_xor(1 << shard, Relaxed);
            }
        }
    }
}

impl Eviction {
    /// Of a keyspace's keys, how many the policy may take.
    pub fn candidates(self, keyspace: &super::Keyspace) -> usize {
        match self {
            Self::Never => 0,
            _ if self.takes_any_key() => keyspace.len(),
            _ => keyspace.volatile_len(),
        }
    }
}
