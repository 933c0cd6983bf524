//! The index, the slabs, and whole turns through a worker, without sockets.
#![allow(missing_docs, clippy::unwrap_used, reason = "criterion's macros; a benchmark")]

mod turn;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use evenkeel_engine::Db;
use evenkeel_engine::memory::{Index, ItemRef, Keys, Pools, Prefaulter, Slabs};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const SIZES: [u64; 2] = [10_000, 5_000_000];
const TURN_COMMANDS: u64 = 256;

/// Items that hold their own hash.
#[derive(Default)]
struct Hashes(Slabs);

impl Keys for Hashes {
    fn prefetch(&self, item: ItemRef) {
        self.0.prefetch(item);
    }

    fn hash(&self, item: ItemRef) -> u64 {
        u64::from_ne_bytes(self.0.get(item)[1..9].try_into().unwrap())
    }
}

fn hash_of(number: u64) -> u64 {
    SmallRng::seed_from_u64(number).random()
}

fn index(criterion: &mut Criterion) {
    for size in SIZES {
        let mut filled = None;
        let fill = || {
            let mut pools = Pools::new(&Prefaulter::default());
            let (mut index, mut items) = (Index::default(), Hashes::default());
            for hash in (0..size).map(hash_of) {
                let item = items.0.allocate(16, &mut pools.pages);
                items.0.get_mut(item)[0] = 1;
                items.0.get_mut(item)[1..9].copy_from_slice(&hash.to_ne_bytes());
                index.insert(hash, item, &items, &mut pools.segments);
            }
            (index, items, pools)
        };
        for (name, numbers) in [("hit", 0..size), ("miss", size..2 * size)] {
            criterion.bench_function(&format!("index/{name}/{size}"), |bencher| {
                let (index, items, _) = filled.get_or_insert_with(fill);
                let mut hashes = numbers.clone().cycle().map(hash_of);
                bencher.iter(|| {
                    hashes.next().and_then(|hash| index.find(hash, |item| items.hash(item) == hash))
                });
            });
        }
    }
}

fn slabs(criterion: &mut Criterion) {
    criterion.bench_function("slabs/free and allocate", |bencher| {
        let (mut pools, mut slabs) = (Pools::new(&Prefaulter::default()), Slabs::default());
        let mut rng = SmallRng::seed_from_u64(1);
        let mut items = vec![None; 100_000];
        bencher.iter(|| {
            let item = slabs.allocate(rng.random_range(16..1000), &mut pools.pages);
            slabs.get_mut(item)[0] = 1;
            if let Some(old) = items[rng.random_range(0..100_000)].replace(item) {
                slabs.free(old, &mut pools.pages);
            }
        });
        while slabs.shed(&mut pools.pages) {}
    });
}

fn turns(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("turn");
    group.throughput(Throughput::Elements(TURN_COMMANDS));
    for size in SIZES {
        let mut filled = None;
        let fill = || {
            let mut worker = Db::builder().open_hosted().unwrap().1.remove(0);
            turn::fill(&mut worker, size);
            worker
        };
        for (name, sets) in [("GET", false), ("SET", true)] {
            group.bench_function(format!("{name}/{size}"), |bencher| {
                let (worker, mut rng) = (filled.get_or_insert_with(fill), SmallRng::from_os_rng());
                bencher.iter(|| {
                    (0..TURN_COMMANDS)
                        .for_each(|_| turn::push(worker, rng.random_range(0..size), sets));
                    turn::finish(worker);
                });
            });
        }
    }
}

criterion_group!(benches, index, slabs, turns);
criterion_main!(benches);
