//! One interface over the caches that are compared.
//!
//! Each holds byte strings of any length, and is read in the cheapest way that it offers. The peers
//! get a fast hasher, and shared values where a read clones them.

use std::sync::Arc;

use evenkeel_engine::{Db, Eviction};
use foldhash::fast::RandomState;

use crate::{Key, VALUE, key};

pub type Moka = moka::sync::Cache<Box<[u8]>, Arc<[u8]>, RandomState>;
pub type QuickCache = quick_cache::sync::Cache<Box<[u8]>, Arc<[u8]>>;
pub type DashMap = dashmap::DashMap<Box<[u8]>, Box<[u8]>, RandomState>;

#[inline]
fn digest(value: &[u8]) -> u64 {
    u64::from(value[0]) + u64::from(value[value.len() - 1])
}

pub trait Cache: Sync + Sized {
    const NAME: &str;

    /// A cache with room for at least `entries`.
    fn holding(entries: u64) -> Self;

    fn write(&self, key: &[u8], value: &[u8]);

    /// Reads both ends of a value.
    fn read(&self, key: &[u8]) -> Option<u64>;

    fn read_batch(&self, keys: &[Key]) -> u64 {
        keys.iter().filter_map(|key| self.read(key)).sum()
    }

    /// Finishes work that writes have put off.
    fn settle(&self) {}

    fn filled(entries: u64) -> Self {
        // A sharded cache evicts a little before it is full.
        let cache = Self::holding(entries + entries / 10);
        (0..entries).for_each(|number| cache.write(&key(number), VALUE));
        cache.settle();
        cache
    }
}

pub fn evenkeel_within(limit_bytes: usize, eviction: Eviction) -> Db {
    Db::builder().max_memory_bytes(limit_bytes).eviction(eviction).open().expect("it opens")
}

impl Cache for Db {
    const NAME: &str = "evenkeel";

    fn holding(_: u64) -> Self {
        evenkeel_within(4 << 30, Eviction::AllKeysLfu)
    }

    #[inline]
    fn write(&self, key: &[u8], value: &[u8]) {
        self.set(key, value).expect("it can evict");
    }

    #[inline]
    fn read(&self, key: &[u8]) -> Option<u64> {
        self.with_value(key, digest).expect("it is a string")
    }

    fn read_batch(&self, keys: &[Key]) -> u64 {
        let mut sum = 0;
        self.with_values(keys, |_, value| sum += value.map_or(0, digest)).expect("it is a read");
        sum
    }
}

impl Cache for Moka {
    const NAME: &str = "moka";

    fn holding(entries: u64) -> Self {
        moka::sync::Cache::builder().max_capacity(entries).build_with_hasher(RandomState::default())
    }

    #[inline]
    fn write(&self, key: &[u8], value: &[u8]) {
        self.insert(key.into(), value.into());
    }

    #[inline]
    fn read(&self, key: &[u8]) -> Option<u64> {
        self.get(key).map(|value| digest(&value))
    }

    fn settle(&self) {
        self.run_pending_tasks();
    }
}

impl Cache for QuickCache {
    const NAME: &str = "quick_cache";

    fn holding(entries: u64) -> Self {
        Self::new(entries as usize)
    }

    #[inline]
    fn write(&self, key: &[u8], value: &[u8]) {
        self.insert(key.into(), value.into());
    }

    #[inline]
    fn read(&self, key: &[u8]) -> Option<u64> {
        self.get(key).map(|value| digest(&value))
    }
}

impl Cache for DashMap {
    const NAME: &str = "dashmap";

    fn holding(_: u64) -> Self {
        Self::default()
    }

    #[inline]
    fn write(&self, key: &[u8], value: &[u8]) {
        self.insert(key.into(), value.into());
    }

    #[inline]
    fn read(&self, key: &[u8]) -> Option<u64> {
        self.get(key).map(|value| digest(&value))
    }
}
