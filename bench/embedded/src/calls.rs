//! Single calls and batched reads on uniformly random keys. A time is per key, over all threads.

use std::hint::black_box;

use evenkeel_engine::Db;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::caches::{Cache, DashMap, Moka, QuickCache};
use crate::{VALUE, key};

const BATCH_KEYS: usize = 64;

#[derive(Clone, Copy)]
pub enum Load {
    Mixed { read_percent: u32 },
    Batched,
}

/// Makes so many calls on a filled cache.
pub type Caller = Box<dyn Fn(Load, u64) + Sync>;
/// Fills a cache with so many entries.
pub type Fill = fn(u64) -> Caller;

pub const SIZES: [(&str, u64); 2] = [("10k", 10_000), ("10M", 10_000_000)];
pub const THREADS: [u64; 2] = [1, 2];
pub const LOADS: [(&str, Load); 3] = [
    ("95%", Load::Mixed { read_percent: 95 }),
    ("50%", Load::Mixed { read_percent: 50 }),
    ("batch", Load::Batched),
];
pub const CACHES: [(&str, Fill); 4] =
    [entry::<Db>(), entry::<QuickCache>(), entry::<DashMap>(), entry::<Moka>()];

const fn entry<C: Cache + 'static>() -> (&'static str, Fill) {
    (C::NAME, |entries| {
        let cache = C::filled(entries);
        Box::new(move |load, calls| match load {
            Load::Mixed { read_percent } => mixed(&cache, entries, read_percent, calls),
            Load::Batched => batched(&cache, entries, calls),
        })
    })
}

fn mixed(cache: &impl Cache, entries: u64, read_percent: u32, calls: u64) {
    let mut rng = SmallRng::from_os_rng();
    for _ in 0..calls {
        let key = key(rng.random_range(0..entries));
        if rng.random_ratio(read_percent, 100) {
            black_box(cache.read(black_box(&key)).expect("every key is there"));
        } else {
            cache.write(black_box(&key), black_box(VALUE));
        }
    }
}

fn batched(cache: &impl Cache, entries: u64, calls: u64) {
    let mut rng = SmallRng::from_os_rng();
    for _ in 0..calls.div_ceil(BATCH_KEYS as u64) {
        let keys = [(); BATCH_KEYS].map(|()| key(rng.random_range(0..entries)));
        assert_eq!(cache.read_batch(black_box(&keys)), 14 * BATCH_KEYS as u64);
    }
}
