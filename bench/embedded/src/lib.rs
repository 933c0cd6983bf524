//! One interface over the caches that are compared.
//!
//! Each holds byte strings of any length, and is read in the cheapest way that it offers. The peers
//! get a fast hasher, and shared values where a read clones them.

use std::sync::Arc;

use evenkeel_engine::{Db, Eviction};
use foldhash::fast::RandomState;

pub const KEY_BYTES: usize = 16;
pub const VALUE: &[u8] = &[7; 64];

pub type Key = [u8; KEY_BYTES];
pub type Moka = moka::sync::Cache<Box<[u8]>, Arc<[u8]>, RandomState>;
pub type QuickCache = quick_cache::sync::Cache<Box<[u8]>, Arc<[u8]>>;
pub type DashMap = dashmap::DashMap<Box<[u8]>, Box<[u8]>, RandomState>;

/// Sixteen hexadecimal digits' worth of letters, made without touching memory.
#[inline]
pub fn key(number: u64) -> Key {
    const LOW: u64 = 0x0f0f_0f0f_0f0f_0f0f;
    const LETTERS: u64 = u64::from_ne_bytes([b'a'; 8]);
    let halves = [number & LOW, number >> 4 & LOW].map(|half| u128::from(half + LETTERS));
    (halves[0] << 64 | halves[1]).to_ne_bytes()
}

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

/// How long `threads` threads take to share `calls` calls. Each gets its number and its share.
pub fn timed(threads: u64, calls: u64, run: impl Fn(u64, u64) + Sync) -> std::time::Duration {
    let (start, run) = (std::time::Instant::now(), &run);
    std::thread::scope(|scope| {
        for thread in 1..threads {
            scope.spawn(move || run(thread, calls / threads));
        }
        run(0, calls - calls / threads * (threads - 1));
    });
    start.elapsed()
}
