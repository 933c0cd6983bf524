//! Leases on missing keys. They live in memory only, so a restart voids them all.

use rand::Rng;

use super::Tx;
use crate::shard::{Lease, key_id};

/// Tokens start at random below this, so that one from before a restart fits no lease, and
/// they stay exact in clients whose integers are doubles.
const FIRST_TOKEN_LIMIT: u64 = 1 << 46;

impl Tx<'_> {
    /// A key's lease, unless the key has been written or deleted since.
    pub fn lease(&mut self, key: &[u8]) -> Option<&Lease> {
        let (shard, id) = self.lease_place(key);
        self.shard_mut(shard).leases.get(id)
    }

    /// Gives out a new lease on a key that was just found missing, and returns its token.
    pub fn grant_lease(&mut self, key: &[u8], lease_ms: u64) -> u64 {
        let ((shard, id), db, now_ms) = (self.lease_place(key), self.db, self.now_ms());
        let token = match self.shard_mut(shard).leases.last_token {
            0 => self.context.rng.random_range(1..FIRST_TOKEN_LIMIT),
            last => last + 1,
        };
        let lease = Lease { db, key: key.into(), token, end_ms: now_ms.saturating_add(lease_ms) };
        self.shard_mut(shard).leases.insert(id, lease, now_ms);
        token
    }

    /// Voids the current database's leases on the keys that are `affected`. It borrows every shard.
    pub fn void_leases(&mut self, affected: impl Fn(&[u8]) -> bool) {
        let db = self.db;
        for shard in 0..self.common().placement.shards() {
            let leases = &mut self.shard_mut(shard).leases;
            let ids = leases.void_all(|lease| lease.db == db && affected(&lease.key));
            ids.into_iter().for_each(|id| self.context.touched.note(id));
        }
    }

    fn lease_place(&self, key: &[u8]) -> (usize, u64) {
        let placement = self.common().placement;
        let hash = placement.hash(key);
        (placement.shard_of(key, hash), key_id(self.db, hash))
    }
}
