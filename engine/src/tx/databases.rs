//! Whole databases. These need every shard, so their commands have the flag `Borrows`.

use std::mem;

use rand::Rng;

use super::Tx;
use crate::error::{Error, Result};
use crate::shard::{Entry, Shard, Usage};

/// A cursor is a shard's number above this many top bits of a hash, and so stays exact in
/// clients whose integers are doubles.
const CURSOR_HASH_BITS: u32 = 40;
/// A step of a scan ends after this many buckets with nothing in them.
const MAX_EMPTY_BUCKETS: usize = 20_000;

impl Tx<'_> {
    /// The current database.
    pub fn db(&self) -> usize {
        self.db
    }

    /// A database's number, if there is such a database.
    pub fn database(&self, number: i64) -> Result<usize> {
        usize::try_from(number)
            .ok()
            .filter(|db| *db < self.common().databases)
            .ok_or(Error::NoSuchDatabase)
    }

    /// Runs `run` in another database.
    pub fn in_db<R>(&mut self, db: usize, run: impl FnOnce(&mut Self) -> R) -> R {
        let own = mem::replace(&mut self.db, db);
        let result = run(self);
        self.db = own;
        result
    }

    /// Borrows every shard in turn.
    pub fn for_each_shard(&mut self, mut visit: impl FnMut(&mut Shard)) {
        (0..self.common().placement.shards()).for_each(|number| visit(self.shard_mut(number)));
    }

    /// A database's size and counters.
    pub fn usage(&mut self, db: usize) -> Usage {
        let mut usage = Usage::default();
        self.for_each_shard(|shard| {
            shard.keyspaces().get(db).into_iter().for_each(|keyspace| usage += keyspace.usage())
        });
        usage
    }

    /// Empties a database.
    pub fn flush(&mut self, db: usize) {
        self.change_databases(|shard| {
            shard.flush(db);
        });
    }

    /// Notes a change to something that is no key, so that the command is logged and saved.
    pub fn changed_without_key(&mut self) {
        self.shard_mut(0).changes += 1;
        (self.changed, self.changed_beyond_db) = (true, true);
    }

    /// Exchanges two databases.
    pub fn swap(&mut self, first: usize, second: usize) {
        self.change_databases(|shard| shard.swap(first, second));
    }

    /// Any key of the current database.
    pub fn random_key(&mut self) -> Option<Vec<u8>> {
        /// After this many expired keys, one is returned all the same rather than stall.
        const TRIES: usize = 1000;
        let (mut rng, mut found) = (self.rng(), None);
        for _ in 0..TRIES {
            let mut position = rng.random_range(0..self.usage(self.db).keys.max(1));
            let shard = (0..self.common().placement.shards()).find(|shard| {
                let keys = self.keyspace_mut(*shard).0.len();
                position.checked_sub(keys).map(|rest| position = rest).is_none()
            })?;
            let keyspace = self.keyspace(shard);
            let item = keyspace.random(&mut rng)?.item;
            let key = found.insert(keyspace.entry(item).key.to_vec());
            if !keyspace.is_due(item, self.horizon_ms()) || self.locate(key).place.is_some() {
                break;
            }
        }
        found
    }

    /// Visits about `count` keys of the current database from `cursor` on, and returns the next
    /// cursor, or zero at the end. A key that lasts through a whole scan is visited exactly once.
    pub fn scan(&mut self, cursor: u64, count: usize, mut visit: impl FnMut(Entry<'_>)) -> u64 {
        let (mut shard, mut start) =
            ((cursor >> CURSOR_HASH_BITS) as usize, cursor << (64 - CURSOR_HASH_BITS));
        let (mut seen, mut empty_buckets, horizon_ms) = (0, 0, self.horizon_ms());
        while shard < self.common().placement.shards() {
            if seen >= count || empty_buckets >= MAX_EMPTY_BUCKETS {
                return (shard as u64) << CURSOR_HASH_BITS | start >> (64 - CURSOR_HASH_BITS);
            }
            let seen_before = seen;
            let end = self.keyspace_mut(shard).0.scan(start, |entry| {
                seen += 1;
                if entry.deadline_ms.is_none_or(|deadline_ms| deadline_ms >= horizon_ms) {
                    visit(entry);
                }
            });
            empty_buckets += usize::from(seen == seen_before);
            start = end.wrapping_add(1);
            shard += usize::from(start == 0);
        }
        0
    }

    fn change_databases(&mut self, change: impl FnMut(&mut Shard)) {
        self.for_each_shard(change);
        // Once is enough for a command that flushes every database.
        let is_news = !mem::replace(&mut self.changed, true);
        self.context.touched.everything = self.context.touched.wanted;
        if let Some(listener) = self.context.common.invalidation.listener().filter(|_| is_news) {
            listener.everything_changed();
        }
    }
}
