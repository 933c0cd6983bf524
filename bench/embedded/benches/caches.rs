//! The loads of `calls`, under Criterion.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use evenkeel_embedded_bench::calls::{CACHES, LOADS, SIZES, THREADS};
use evenkeel_embedded_bench::timed;

fn caches(criterion: &mut Criterion) {
    for (size, entries) in SIZES {
        let mut group = criterion.benchmark_group(size);
        group.sampling_mode(SamplingMode::Flat);
        for (name, fill) in CACHES {
            // Filled only if the filter lets one of its rows run.
            let caller = LazyCell::new(|| fill(entries));
            for threads in THREADS {
                for (mix, load) in LOADS {
                    group.bench_function(format!("{name}/{threads}t/{mix}"), |bencher| {
                        let caller = &*caller;
                        bencher.iter_custom(|calls| {
                            timed(threads, calls, |share| caller(load, share))
                        });
                    });
                }
            }
        }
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
