//! The rights to fill missing keys.

use std::collections::BTreeMap;

use nohash_hasher::IntMap;

/// The most that a shard's leases take. Past it the oldest is dropped, and its fill refused.
const LIMIT_BYTES: usize = 4 << 20;
/// What a lease takes besides its key.
const LEASE_BYTES: usize = 128;
/// How long after its end a lease that nobody has taken over still admits its fill.
const GRACE_MS: u64 = 3_600_000;

/// One caller's right to fill a key. While it is in the table, the key has not been written.
pub struct Lease {
    /// The key's database.
    pub db: usize,
    /// The key.
    pub key: Box<[u8]>,
    /// What its holder shows.
    pub token: u64,
    /// When another caller may take it over.
    pub end_ms: u64,
}

/// One shard's leases, found by their keys' [`key_id`](super::key_id)s.
#[derive(Default)]
pub struct Leases {
    by_id: IntMap<u64, Lease>,
    /// Tokens rise, so this is their order of age.
    ids_by_token: BTreeMap<u64, u64>,
    bytes: usize,
    /// The token given out last, or zero.
    pub last_token: u64,
}

impl Leases {
    /// A key's lease.
    pub fn get(&self, id: u64) -> Option<&Lease> {
        self.by_id.get(&id)
    }

    /// Adds a lease with a higher token than any before, in place of the key's last.
    pub fn insert(&mut self, id: u64, lease: Lease, now_ms: u64) {
        self.void(id);
        // Two for each one added clears a backlog without a pause.
        for dropped in 0.. {
            let Some(&oldest) = self.ids_by_token.values().next() else { break };
            let is_stale = self.by_id[&oldest].end_ms.saturating_add(GRACE_MS) < now_ms;
            if self.bytes < LIMIT_BYTES && !(is_stale && dropped < 2) {
                break;
            }
            self.void(oldest);
        }
        self.bytes += LEASE_BYTES + lease.key.len();
        self.last_token = lease.token;
        self.ids_by_token.insert(lease.token, id);
        self.by_id.insert(id, lease);
    }

    /// Ends a key's lease. False if it had none.
    #[inline(always)]
    pub fn void(&mut self, id: u64) -> bool {
        !self.by_id.is_empty() && self.remove(id)
    }

    /// Ends the leases that are `affected`, and returns their ids.
    pub fn void_all(&mut self, affected: impl Fn(&Lease) -> bool) -> Vec<u64> {
        let leases = self.by_id.iter().filter(|(_, lease)| affected(lease));
        let ids: Vec<_> = leases.map(|(id, _)| *id).collect();
        ids.iter().for_each(|id| _ = self.remove(*id));
        ids
    }

    #[inline(never)]
    fn remove(&mut self, id: u64) -> bool {
        let Some(lease) = self.by_id.remove(&id) else { return false };
        self.ids_by_token.remove(&lease.token);
        self.bytes -= LEASE_BYTES + lease.key.len();
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_go_at_the_limit_and_the_stale_before() {
        let mut leases = Leases::default();
        let lease = |token| Lease { db: 0, key: [0; 896].into(), token, end_ms: 10 };
        (1..=5000).for_each(|token| leases.insert(token, lease(token), 0));
        assert_eq!((leases.bytes, leases.by_id.len()), (LIMIT_BYTES, 4096));
        assert!(leases.get(904).is_none() && leases.get(905).is_some());
        leases.insert(0, lease(5001), GRACE_MS + 11);
        assert_eq!(leases.ids_by_token.len(), 4095);
    }
}
