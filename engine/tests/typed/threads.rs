//! Calls that take only a shard share one history with transactions and with a host's turns.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use evenkeel_engine::args::Request;
use evenkeel_engine::exec::{Client, Pushed};
use evenkeel_engine::sys::clock::Clock;
use evenkeel_engine::{Db, Fsync, Lifetime, Set, commands};

use crate::{HOUR, after_crash, in_memory, on_disk};

const ROUNDS: i64 = if cfg!(miri) { 10 } else { 2000 };

fn number(value: Option<Vec<u8>>) -> i64 {
    value.map_or(0, |text| String::from_utf8(text).unwrap().parse().unwrap())
}

/// Every writer raises the counters in ascending order, so no reader may find a later one ahead.
fn race(db: &Db) {
    let keys = ["a", "b", "c", "d", "e", "f"];
    let rounds = |step: &mut dyn FnMut()| (0..ROUNDS).for_each(|_| step());
    thread::scope(|scope| {
        scope.spawn(|| rounds(&mut || keys.iter().for_each(|key| _ = db.incr_by(key, 1).unwrap())));
        scope.spawn(|| {
            rounds(&mut || {
                db.atomically(|tx| keys.iter().try_for_each(|key| tx.incr_by(key, 1).map(drop)))
                    .unwrap()
            })
        });
        scope.spawn(|| {
            let mut worker = db.worker();
            rounds(&mut || {
                for key in keys {
                    let request: Request = ["INCR", key].into_iter().collect();
                    let command = commands::lookup(request.args()).unwrap();
                    while worker.push(Client::default(), command, request.args()) == Pushed::Paused
                    {
                    }
                }
                worker.poll(|_| {});
            });
            while !worker.is_drained() {
                worker.poll_all(|_| {});
            }
        });
        rounds(&mut || {
            assert!(keys.iter().rev().map(|key| number(db.get(key).unwrap())).is_sorted());
            let together: Vec<_> = db.get_many(&keys).unwrap().into_iter().map(number).collect();
            assert!(together.iter().rev().is_sorted() && together[0] - together[5] <= 1);
        });
    });
    assert_eq!(keys.map(|key| number(db.get(key).unwrap())), [3 * ROUNDS; 6]);
}

#[test]
fn one_history_in_memory() {
    race(&in_memory());
}

#[test]
fn one_history_in_the_log() {
    let dir = tempfile::tempdir().unwrap();
    let db = on_disk(dir.path(), Fsync::EverySecond);
    race(&db);
    db.sync().unwrap();
    assert_eq!(number(after_crash(dir.path()).0.get("f").unwrap()), 3 * ROUNDS);
}

#[derive(Default)]
struct CountingClock {
    now_ms: AtomicU64,
    reads: AtomicU64,
}

impl Clock for CountingClock {
    fn now_ms(&self) -> u64 {
        self.reads.fetch_add(1, Relaxed);
        self.now_ms.load(Relaxed)
    }
}

#[test]
fn the_clock_is_read_only_for_deadlines_and_never_goes_back() {
    let clock = Arc::new(CountingClock { now_ms: 5000.into(), ..Default::default() });
    let (db, _idle) = Db::builder().shards(4).clock(clock.clone()).open_hosted().unwrap();
    let keys = ["a", "b", "c", "d", "e", "f"];
    keys.iter().for_each(|key| _ = db.set_with(key, "", Set::new().ttl(HOUR)).unwrap());
    let reads = clock.reads.load(Relaxed);
    db.set("lasting", "").and(db.get("lasting")).and(db.get("none")).unwrap();
    assert_eq!(clock.reads.load(Relaxed), reads);

    clock.now_ms.store(6000, Relaxed);
    db.get("a").unwrap();
    clock.now_ms.store(1000, Relaxed);
    let left = Some(Lifetime::For(HOUR - Duration::from_secs(1)));
    assert_eq!(keys.map(|key| db.ttl(key).unwrap()), [left; 6]);
}
