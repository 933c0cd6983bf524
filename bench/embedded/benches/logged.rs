//! Writes that survive the process (`kernel`) or a power cut (`synced`) once they return.
//!
//! A time is per commit, over all threads. redb has only the second kind. `TMPDIR` picks the disk.

use std::path::Path;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use evenkeel_embedded_bench::{Key, VALUE, key, timed};
use evenkeel_engine::{Db, Fsync};
use fjall::{KeyspaceCreateOptions, PersistMode};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const ENTRIES: u64 = 100_000;

/// Stores a value under each key, in one atomic step.
type Commit = Box<dyn Fn(&[Key]) + Sync>;

fn evenkeel(dir: &Path, syncs: bool) -> Commit {
    let fsync = if syncs { Fsync::Always } else { Fsync::No };
    let db = Db::builder().persist(dir, fsync).open().unwrap();
    Box::new(move |keys| match keys {
        [key] => db.set(key, VALUE).unwrap(),
        _ => db.set_many(keys.iter().map(|key| (key, VALUE))).unwrap(),
    })
}

fn fjall(dir: &Path, syncs: bool) -> Commit {
    let db = fjall::Database::builder(dir).open().unwrap();
    let items = db.keyspace("items", KeyspaceCreateOptions::default).unwrap();
    let mode = if syncs { PersistMode::SyncData } else { PersistMode::Buffer };
    Box::new(move |keys| match keys {
        // By default an insert hands its bytes to the kernel.
        [key] if !syncs => items.insert(&key[..], VALUE).unwrap(),
        _ => {
            let mut batch = db.batch().durability(Some(mode));
            keys.iter().for_each(|key| batch.insert(&items, &key[..], VALUE));
            batch.commit().unwrap();
        }
    })
}

fn redb(dir: &Path, _: bool) -> Commit {
    const ITEMS: redb::TableDefinition<&[u8], &[u8]> = redb::TableDefinition::new("items");
    let db = redb::Database::create(dir.join("items.redb")).unwrap();
    Box::new(move |keys| {
        let transaction = db.begin_write().unwrap();
        let mut items = transaction.open_table(ITEMS).unwrap();
        keys.iter().for_each(|key| drop(items.insert(&key[..], VALUE).unwrap()));
        drop(items);
        transaction.commit().unwrap();
    })
}

fn write(commit: &Commit, batch_keys: usize, commits: u64) {
    let (mut rng, mut keys) = (SmallRng::from_os_rng(), vec![Key::default(); batch_keys]);
    for _ in 0..commits {
        keys.fill_with(|| key(rng.random_range(0..ENTRIES)));
        commit(&keys);
    }
}

fn logged(criterion: &mut Criterion) {
    type Open = fn(&Path, bool) -> Commit;
    let stores: [(&str, Open); 3] = [("evenkeel", evenkeel), ("fjall", fjall), ("redb", redb)];
    for (durability, syncs, stores) in [("kernel", false, &stores[..2]), ("synced", true, &stores)]
    {
        let mut group = criterion.benchmark_group(durability);
        group.sampling_mode(SamplingMode::Flat);
        for (threads, batch_keys) in [(1, 1), (2, 1), (1, 100), (16, 1)] {
            for (name, open) in stores {
                let dir = tempfile::tempdir().unwrap();
                let commit = std::cell::LazyCell::new(|| open(dir.path(), syncs));
                group.bench_function(format!("{name}/{threads}t/{batch_keys}"), |bencher| {
                    let commit = &*commit;
                    let run = |_, commits| write(commit, batch_keys, commits);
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
