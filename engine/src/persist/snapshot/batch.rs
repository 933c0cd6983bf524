//! Stores loaded keys many at a time, so that their cache misses overlap.

use std::ops::DerefMut;

use crate::memory::{MAX_SLAB_BYTES, PAGE_BYTES};
use crate::rdb::{Decoded, Error, Result};
use crate::shard::{NewValue, PREFETCH_BATCH, Placement, Shard, prefetch_buckets};
use crate::value::{AnyValue, Kind, MAX_PACKED_BYTES};

pub(super) struct Batch {
    placement: Placement,
    keys: Vec<Staged>,
    /// Each key, and then its value if that is a short string.
    bytes: Vec<u8>,
    /// The other values, in order.
    others: Vec<AnyValue>,
}

struct Staged {
    shard: usize,
    db: usize,
    hash: u64,
    key_bytes: usize,
    /// Absent if the value is among the others.
    string_bytes: Option<usize>,
    deadline_ms: Option<u64>,
}

impl Batch {
    pub(super) fn new(placement: Placement) -> Self {
        Self { placement, keys: Vec::new(), bytes: Vec::new(), others: Vec::new() }
    }

    /// Takes a key, and stores the batch if it is full.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        db: usize,
        key: &[u8],
        value: Decoded<'_>,
        deadline_ms: Option<u64>,
        shards: &mut [impl DerefMut<Target = Shard>],
    ) -> Result<()> {
        self.bytes.extend_from_slice(key);
        let string_bytes = match value {
            Decoded::String(string) if string.len() <= MAX_PACKED_BYTES => {
                self.bytes.extend_from_slice(string);
                Some(string.len())
            }
            other => {
                self.others.push(other.into_owned());
                None
            }
        };
        let hash = self.placement.hash(key);
        let shard = self.placement.shard_of(key, hash);
        self.keys.push(Staged { shard, db, hash, key_bytes: key.len(), string_bytes, deadline_ms });
        if self.keys.len() == PREFETCH_BATCH { self.store(shards) } else { Ok(()) }
    }

    pub(super) fn store(&mut self, shards: &mut [impl DerefMut<Target = Shard>]) -> Result<()> {
        // The keys are new, so there are no items to load.
        prefetch_buckets(self.keys.iter().filter_map(|staged| {
            Some((shards[staged.shard].keyspaces().get(staged.db)?, staged.hash))
        }));
        let (mut bytes, mut others) = (&self.bytes[..], self.others.drain(..));
        for staged in self.keys.drain(..) {
            let (key, string);
            (key, bytes) = bytes.split_at(staged.key_bytes);
            (string, bytes) = bytes.split_at(staged.string_bytes.unwrap_or(0));
            let (keyspace, heap) = shards[staged.shard].keyspace_mut(staged.db);
            if keyspace.find(key, staged.hash).is_some() {
                return Err(Error::Corrupt("the key appears twice").in_key(staged.db as u64, key));
            }
            if heap.pools.pages.in_use() + 1 >= MAX_SLAB_BYTES / PAGE_BYTES {
                return Err(Error::Unsupported("this much data on so few shards".into()));
            }
            let mut put = |value: NewValue<'_>| {
                keyspace.put(heap, (key, staged.hash, None), value, staged.deadline_ms);
            };
            match staged.string_bytes {
                Some(_) => put(NewValue::Packed(Kind::String, string)),
                None => others.next().expect("every key has its value").into_new(put),
            }
        }
        self.bytes.clear();
        Ok(())
    }
}
