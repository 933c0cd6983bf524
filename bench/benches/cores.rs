//! What a turn costs as shards are added, and the projection to many cores that follows from it.
//!
//! Two threads take turns, so that each finds the token, the queues and the shards in the other
//! core's cache, as it would among many. docs/benchmarking.md has the formula.
#![allow(clippy::unwrap_used, reason = "a benchmark")]

mod turn;

use std::hint::{black_box, spin_loop};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::{Duration, Instant};

use evenkeel_engine::Db;
use evenkeel_engine::exec::Worker;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const SHARDS: [usize; 4] = [1, 8, 16, 64];
/// The pipeline, and the busy connections of each thread.
const LOADS: [(usize, usize); 3] = [(1, 50), (16, 50), (16, 4)];
/// Far more than the CPU's caches hold.
const KEYS: u64 = 2_000_000;
const TURNS: usize = 2000;

/// Medians of one turn, in microseconds.
struct Cost {
    token_us: f64,
    turn_us: f64,
}

fn main() {
    let rates: Vec<f64> = std::env::args().filter_map(|word| word.parse().ok()).collect();
    let [unpipelined, pipelined] = rates[..] else {
        return println!("Give one shard's requests per CPU-second at pipelines 1 and 16.");
    };
    let costs = SHARDS.map(|shards| {
        let (_db, mut workers) = Db::builder().shards(shards).open_hosted().unwrap();
        turn::fill(&mut workers[0], KEYS);
        workers.truncate(2);
        LOADS.map(|(pipeline, connections)| measure(&mut workers, pipeline * connections))
    });
    println!(
        "| Pipeline | Connections for each shard | Shards | Token held, µs | For each part, ns \
         | Turn, µs | Projected: token busy | Projected: efficiency |\n|{}",
        "--:|".repeat(8)
    );
    for (index, (pipeline, connections)) in LOADS.into_iter().enumerate() {
        let commands = pipeline * connections;
        let alone_us = commands as f64 * 1e6 / if pipeline == 1 { unpipelined } else { pipelined };
        for (shards, cost) in SHARDS.into_iter().zip(&costs) {
            let (Cost { token_us, turn_us }, cores) = (&cost[index], shards as f64);
            let parts = cores * (1.0 - (1.0 - 1.0 / cores).powi(commands as i32));
            let added_us = (turn_us - costs[0][index].turn_us).max(0.0);
            let period_us = (alone_us + added_us).max(cores * token_us);
            println!(
                "| {pipeline} | {connections} | {shards} | {token_us:.2} | {:.0} | {turn_us:.1} \
                 | {:.0}% | {:.0}% |",
                1e3 * token_us / parts,
                100.0 * cores * token_us / period_us,
                100.0 * alone_us / period_us,
            );
        }
    }
}

fn measure(workers: &mut [Worker], commands: usize) -> Cost {
    let (baton, threads) = (&AtomicUsize::new(0), workers.len());
    let take_turns = |first: usize, worker: &mut Worker| {
        let mut rng = SmallRng::from_os_rng();
        let time_turn = |number| {
            while baton.load(Acquire) != number {
                spin_loop();
            }
            let times = time_turn(worker, commands, &mut rng);
            baton.store(number + 1, Release);
            times
        };
        (first..TURNS).step_by(threads).map(time_turn).collect::<Vec<_>>()
    };
    let (held, whole): (Vec<_>, Vec<_>) = thread::scope(|scope| {
        let spawn = |(first, worker)| scope.spawn(move || take_turns(first, worker));
        let running: Vec<_> = workers.iter_mut().enumerate().map(spawn).collect();
        running.into_iter().flat_map(|thread| thread.join().unwrap()).unzip()
    });
    Cost { token_us: median_us(held), turn_us: median_us(whole) }
}

/// The time under the token, and that of the whole turn.
fn time_turn(worker: &mut Worker, commands: usize, rng: &mut SmallRng) -> (Duration, Duration) {
    let started = Instant::now();
    (0..commands).for_each(|nth| turn::push(worker, rng.random_range(0..KEYS), nth % 10 == 0));
    let routed = Instant::now();
    // An empty session publishes the parts without running them. It takes the token once more,
    // so this is an upper bound.
    worker.session(|session| {
        black_box(session);
    });
    let held = routed.elapsed();
    turn::finish(worker);
    (held, started.elapsed())
}

fn median_us(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e6
}
