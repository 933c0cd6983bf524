//! The keys in most use.

use std::cmp::Reverse;
use std::mem;

use super::{Survey, field, name};
use crate::commands::prelude::*;

/// One of the keys in most use.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HotKey {
    /// Its name, up to 1,024 bytes.
    pub key: Vec<u8>,
    /// An estimate of how often it is read or written.
    pub uses_per_second: u64,
    /// How many samples that rests on.
    pub samples: usize,
}

impl Respond for HotKey {
    fn respond(self, out: &mut Reply) {
        out.map(3);
        field(out, "key", self.key);
        field(out, "uses-per-second", self.uses_per_second);
        field(out, "samples", self.samples);
    }
}

pub struct Hottest {
    count: usize,
    next_shard: usize,
    found: Vec<HotKey>,
}

impl Hottest {
    pub fn new(count: usize) -> Self {
        Self { count, next_shard: 0, found: Vec::new() }
    }
}

impl Survey for Hottest {
    type Row = HotKey;

    fn step(&mut self, tx: &mut Tx) -> Option<Vec<HotKey>> {
        let (db, now_ms) = (tx.db(), tx.now_ms());
        let shard = &*tx.shard_mut(self.next_shard);
        let (samples, rate) = shard.uses.recent(now_ms);
        let mut hashes: Vec<_> = samples.filter(|it| it.db == db).map(|it| it.hash).collect();
        hashes.sort_unstable();
        let mut runs: Vec<_> = hashes.chunk_by(u64::eq).collect();
        runs.sort_by_key(|run| Reverse(run.len()));

        // A sample holds only the hash, and the index knows the name while the key lasts.
        let named = runs.iter().filter_map(|run| {
            let mut key = None;
            shard.keyspaces().get(db)?.scan(run[0], |entry| {
                if shard.placement().hash(entry.key) == run[0] {
                    key = Some(name(entry.key));
                }
            });
            let uses_per_second = (run.len() as f64 * rate).round() as u64;
            Some(HotKey { key: key?, uses_per_second, samples: run.len() })
        });
        self.found.extend(named.take(self.count));
        self.found.sort_by_key(|hot| Reverse(hot.uses_per_second));
        self.found.truncate(self.count);
        self.next_shard += 1;
        (self.next_shard == tx.common().placement.shards()).then(|| mem::take(&mut self.found))
    }
}
