//! The log without the engine: a turn's way into the kernel through each queue, and reading back.
#![allow(missing_docs, clippy::unwrap_used, reason = "criterion's macros; a benchmark")]

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use evenkeel_engine::exec::Journal;
use evenkeel_engine::persist::log::Log;
use evenkeel_engine::persist::log::driver::Driver;
use evenkeel_engine::persist::log::folder::Folder;
use evenkeel_engine::persist::log::scan::Inventory;
use evenkeel_engine::persist::log::writer::{Chain, Writer};
use evenkeel_engine::persist::{Base, Fsync};
use evenkeel_engine::record::{self, Records};
use evenkeel_engine::sys::disk::RealDisk;
use evenkeel_engine::sys::queue::{Queue, RingQueue, ThreadQueue};
use tempfile::TempDir;

/// One client's SET, and fifty pipelines of sixteen.
const TURN_COMMANDS: [u64; 2] = [1, 800];

fn sets(count: u64) -> Records {
    let mut records = Records::default();
    for number in 0..count {
        let key = format!("key:{number:012}");
        records.push(0, [b"SET", key.as_bytes(), &[b'v'; 64]].into_iter(), None);
    }
    records
}

/// Logs so many turns, each waiting for its release, and gives the time that they took.
fn write_log(
    dir: &TempDir,
    queue: Box<dyn Queue>,
    turn: &Records,
    turns: u64,
) -> (Folder, Duration) {
    let folder = Folder { disk: Arc::new(RealDisk), path: dir.path().into() };
    let chain = Chain::new(Vec::new(), 1, Base::EMPTY.fingerprint, 0);
    let log = Arc::new(Log::new(Writer::new(chain, true, Fsync::No, u64::MAX)));
    let bell = queue.waker();
    let (mut driver, mut records) =
        (Driver::new(log.clone(), folder.clone(), queue), Records::default());
    let started = Instant::now();
    for sequence in 1..=turns {
        records.extend(turn);
        log.append(sequence, 1, &mut records);
        // This one thread is also the driver, and must not sleep on past the release.
        log.wake_on_progress(&bell);
        while log.released() < sequence {
            driver.step(Duration::ZERO);
        }
    }
    (folder, started.elapsed())
}

fn write(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("log/write");
    let ring = || Box::new(RingQueue::new().unwrap()) as Box<dyn Queue>;
    let threads = || Box::new(ThreadQueue::new().unwrap()) as Box<dyn Queue>;
    let mut queues = vec![("threads", threads as fn() -> _)];
    queues.extend(RingQueue::new().is_ok().then_some(("io_uring", ring as fn() -> _)));
    for (name, queue) in queues {
        for commands in TURN_COMMANDS {
            let turn = sets(commands);
            group.throughput(Throughput::Elements(commands));
            group.bench_function(BenchmarkId::new(name, commands), |bencher| {
                bencher.iter_custom(|turns| {
                    write_log(&TempDir::new().unwrap(), queue(), &turn, turns).1
                });
            });
        }
    }
}

fn read(criterion: &mut Criterion) {
    let (dir, commands, turns) = (TempDir::new().unwrap(), 800, 500);
    let (folder, _) =
        write_log(&dir, Box::new(ThreadQueue::new().unwrap()), &sets(commands), turns);
    let (base, mut spans) = (Base::EMPTY, Vec::new());
    let mut group = criterion.benchmark_group("log/read");
    group.throughput(Throughput::Elements(commands * turns));
    group.bench_function("records", |bencher| {
        bencher.iter(|| {
            let scan = Inventory::take(&folder, &base).unwrap().replay(|_, mut records| {
                while !records.is_empty() {
                    black_box(record::take(&mut records, &mut spans).unwrap());
                }
                Ok(())
            });
            scan.unwrap()
        });
    });
}

criterion_group! {
    name = benches;
    // Every second of writing leaves about a gigabyte in the page cache.
    config = Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    targets = write, read
}
criterion_main!(benches);
