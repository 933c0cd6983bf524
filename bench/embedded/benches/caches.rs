//! Single calls and batched reads on uniformly random keys. A time is per key, over all threads.

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, criterion_group, criterion_main};
use evenkeel_embedded_bench::{Cache, DashMap, Moka, QuickCache, VALUE, key, timed};
use evenkeel_engine::Db;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const BATCH_KEYS: usize = 64;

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

fn measure<C: Cache>(group: &mut BenchmarkGroup<'_, WallTime>, entries: u64) {
    // Filled only if the filter lets one of its rows run.
    let cache = LazyCell::new(|| C::filled(entries));
    for threads in [1, 2] {
        for read_percent in [95, 50] {
            group.bench_function(format!("{}/{threads}t/{read_percent}%", C::NAME), |bencher| {
                let cache = &*cache;
                let run = |_, calls| mixed(cache, entries, read_percent, calls);
                bencher.iter_custom(|calls| timed(threads, calls, run));
            });
        }
        group.bench_function(format!("{}/{threads}t/batch", C::NAME), |bencher| {
            let cache = &*cache;
            let run = |_, calls| batched(cache, entries, calls);
            bencher.iter_custom(|calls| timed(threads, calls, run));
        });
    }
}

fn caches(criterion: &mut Criterion) {
    for (name, entries) in [("10k", 10_000), ("10M", 10_000_000)] {
        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat);
        measure::<Db>(&mut group, entries);
        measure::<QuickCache>(&mut group, entries);
        measure::<DashMap>(&mut group, entries);
        measure::<Moka>(&mut group, entries);
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400));
    targets = caches
}
criterion_main!(benches);
