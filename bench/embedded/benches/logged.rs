//! The loads of `stores`, under Criterion.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use evenkeel_embedded_bench::stores::{CONTESTS, SHAPES, Store};
use evenkeel_embedded_bench::timed;

fn logged(criterion: &mut Criterion) {
    for (durability, stores) in CONTESTS {
        let mut group = criterion.benchmark_group(durability);
        group.sampling_mode(SamplingMode::Flat);
        for (threads, batch_keys) in SHAPES {
            for (name, open) in stores {
                let store = LazyCell::new(|| Store::new(*open));
                group.bench_function(format!("{name}/{threads}t/{batch_keys}"), |bencher| {
                    let store = &*store;
                    let run = |commits| store.write(batch_keys, commits);
                    bencher.iter_custom(|commits| timed(threads, commits, run));
                });
            }
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(600));
    targets = logged
}
criterion_main!(benches);
