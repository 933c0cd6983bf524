//! Writes that survive the process (`kernel`) or a power cut (`synced`) once they return.
//!
//! A time is per commit, over all threads. redb has only the second kind. `TMPDIR` picks the disk.

use std::path::Path;

use evenkeel_engine::{Builder, Db, Fsync};
use fjall::{KeyspaceCreateOptions, PersistMode};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use tempfile::TempDir;

use crate::{Key, VALUE, key};

const ENTRIES: u64 = 100_000;

/// Stores a value under each key, in one atomic step.
type Commit = Box<dyn Fn(&[Key]) + Sync>;
pub type Open = fn(&Path) -> Commit;

/// Threads, and keys in a commit.
pub const SHAPES: [(u64, usize); 4] = [(1, 1), (2, 1), (1, 100), (16, 1)];

/// With `write_through`, a stalled disk holds up Evenkeel's writers as it does fjall's.
/// `unstalled` is Evenkeel without it, which promises more.
pub const CONTESTS: [(&str, &[(&str, Open)]); 2] = [
    (
        "kernel",
        &[
            ("evenkeel", |dir| evenkeel(Db::builder().persist(dir, Fsync::No).write_through())),
            ("unstalled", |dir| evenkeel(Db::builder().persist(dir, Fsync::No))),
            ("fjall", |dir| fjall(dir, false)),
        ],
    ),
    (
        "synced",
        &[
            ("evenkeel", |dir| evenkeel(Db::builder().persist(dir, Fsync::Always))),
            ("fjall", |dir| fjall(dir, true)),
            ("redb", redb),
        ],
    ),
];

/// A store in a directory of its own.
pub struct Store {
    commit: Commit,
    _dir: TempDir,
}

impl Store {
    pub fn new(open: Open) -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self { commit: open(dir.path()), _dir: dir }
    }

    pub fn write(&self, batch_keys: usize, commits: u64) {
        let (mut rng, mut keys) = (SmallRng::from_os_rng(), vec![Key::default(); batch_keys]);
        for _ in 0..commits {
            keys.fill_with(|| key(rng.random_range(0..ENTRIES)));
            (self.commit)(&keys);
        }
    }
}

fn evenkeel(builder: Builder) -> Commit {
    let db = builder.open().unwrap();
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

fn redb(dir: &Path) -> Commit {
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
