//! Random commands against a map, with the integrity walker run between batches.

use std::collections::{BTreeMap, BTreeSet};

use evenkeel_engine::reply::Reply;
use evenkeel_engine::shard::Settings;
use evenkeel_engine::sys::clock::Clock;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::host::Host;

type Name = (usize, Vec<u8>);

struct Run {
    host: Host,
    rng: SmallRng,
    model: BTreeMap<Name, (Vec<u8>, Option<u64>)>,
    expected: Reply,
    keys: u32,
}

impl Run {
    fn name(&mut self, db: usize) -> Name {
        let number = self.rng.random_range(0..self.keys);
        let padding =
            [0, 300, 5000][usize::from(number % 50 == 0) + usize::from(number % 500 == 0)];
        (db, format!("key:{number}{}", "-".repeat(padding)).into_bytes())
    }

    fn value(&mut self) -> Vec<u8> {
        let most = match self.rng.random_range(0..200) {
            0 => 40_000,
            1..10 => 2000,
            _ => 100,
        };
        vec![self.rng.random(); self.rng.random_range(0..most)]
    }

    fn step(&mut self, grows: bool) {
        let db = usize::from(self.rng.random_ratio(1, 8));
        let (name, other, value) = (self.name(db), self.name(db), self.value());
        let deadline_ms = self.host.clock.now_ms() + self.rng.random_range(1..3000);
        let deadline = deadline_ms.to_string();
        let Self { host, model, expected, .. } = self;
        let key = &name.1[..];
        match self.rng.random_range(if grows { 0..12 } else { 6..30 }) {
            0..4 => {
                host.push(db, &[b"SET", key, &value]);
                model.insert(name, (value, None));
                expected.ok();
            }
            4 => {
                host.push(db, &[b"SET", key, &value, b"PXAT", deadline.as_bytes()]);
                model.insert(name, (value, Some(deadline_ms)));
                expected.ok();
            }
            5 => {
                host.push(db, &[b"MSET", key, &value, &other.1, b"x"]);
                model.extend([(name, (value, None)), (other, (b"x".to_vec(), None))]);
                expected.ok();
            }
            6 => {
                host.push(db, &[b"APPEND", key, &value]);
                let stored = &mut model.entry(name).or_default().0;
                stored.extend(value);
                expected.value(stored.len());
            }
            7 => {
                host.push(db, &[b"PEXPIREAT", key, deadline.as_bytes()]);
                expected.value(
                    model.get_mut(&name).map(|stored| stored.1 = Some(deadline_ms)).is_some(),
                );
            }
            8 => {
                host.push(db, &[b"RENAME", key, &other.1]);
                match model.remove(&name).map(|stored| model.insert(other, stored)) {
                    Some(_) => expected.ok(),
                    None => expected.error(&evenkeel_engine::Error::NoSuchKey),
                }
            }
            9..11 => {
                host.push(db, &[b"MGET", key, &other.1]);
                expected.value(
                    [&name, &other]
                        .map(|name| model.get(name).map(|stored| &stored.0[..]))
                        .to_vec(),
                );
            }
            _ => {
                host.push(db, &[b"DEL", key, &other.1]);
                expected.value([name, other].iter().filter_map(|name| model.remove(name)).count());
            }
        }
    }

    fn batch(&mut self, grows: bool) {
        (0..self.rng.random_range(1..400)).for_each(|_| self.step(grows));
        assert!(self.host.replies() == std::mem::take(&mut self.expected.bytes), "replies differ");
        self.host.clock.advance_ms(self.rng.random_range(0..100));
        let now_ms = self.host.clock.now_ms();
        self.model.retain(|_, (_, deadline_ms)| deadline_ms.is_none_or(|at| at >= now_ms));
        if self.rng.random() {
            self.host.rest();
        }
    }

    fn keys_in_first_db(&self) -> BTreeSet<Vec<u8>> {
        self.model.keys().filter(|name| name.0 == 0).map(|name| name.1.clone()).collect()
    }

    /// Runs batches beside one whole scan, which must see each key that lasts exactly once.
    fn phase(&mut self, grows: bool) {
        let (mut lasting, mut seen, mut cursor) = (self.keys_in_first_db(), BTreeSet::new(), 0);
        for batch in 0.. {
            if batch % 10 == 0 {
                self.host.check_integrity();
            }
            self.batch(grows);
            if batch == 0 || cursor != 0 {
                let visit =
                    |entry: evenkeel_engine::shard::Entry| assert!(seen.insert(entry.key.to_vec()));
                cursor = self.host.db.session(|session| session.tx(0).scan(cursor, 150, visit));
                lasting.retain(|key| self.model.contains_key(&(0, key.clone())));
            } else if batch > 100 {
                break;
            }
        }
        assert!(lasting.is_subset(&seen));
    }
}

fn run(seed: u64, shards: usize) {
    let (host, rng) = (Host::new(seed, shards, Settings::default()), SmallRng::seed_from_u64(seed));
    let mut run =
        Run { host, rng, model: BTreeMap::new(), expected: Reply::default(), keys: 12_000 };
    for grows in [true, false, true] {
        run.phase(grows);
    }
    run.host.clock.advance_ms(10_000);
    run.host.rest();
    assert_eq!(
        run.host.usage().keys,
        run.model.values().filter(|stored| stored.1.is_none()).count()
    );
    run.host.push(0, &[b"FLUSHALL"]);
    assert_eq!(run.host.replies(), b"+OK\r\n");
    run.host.rest();
    assert_eq!(run.host.frames(), 0);
}

#[test]
fn one_shard_follows_the_model() {
    run(1, 1);
}

#[test]
fn three_shards_follow_the_model() {
    run(2, 3);
}
