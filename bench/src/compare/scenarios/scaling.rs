//! Requests per second as shards are added, on a machine with a core for each and for its load.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use crate::compare::cpus;
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::server::{Entrant, Server};
use crate::compare::session::Session;
use crate::load::{Pace, Until};
use crate::workload::Data;

const MAX_SHARDS: usize = 64;

pub fn scaling(session: &Session) -> Result<()> {
    let (shard_cpus, load_cpus) = session.cpus.halves();
    let most = shard_cpus.len().min(MAX_SHARDS);
    if most < 2 {
        session.skip("it needs four CPUs: two for shards, and two for their load");
        return Ok(());
    }
    let data = session.data(5_000_000);
    for shards in (2..=most).filter(|shards| shards.is_power_of_two() || *shards == most) {
        let pair = |entrant: &Entrant| {
            [("All shards", shards), ("1 shard", 1)].map(|(name, count)| Entrant {
                cpus: shard_cpus[..count].into(),
                ..entrant.clone().called(name)
            })
        };
        let mut fleet = session.evenkeel_fleet(pair, |server| server.fill_strings(data));
        for pipeline in [1, 32] {
            let name = format!("each of {shards} shards, pipeline {pipeline}");
            fleet.measure([Row::new(name, Unit::PerSecond, Goal::Ratio(0.75))], |server| {
                Ok([per_shard_second(server, &load_cpus, data, pipeline, session.turn(1.0))?])
            })?;
        }
    }
    Ok(())
}

/// Runs a closed loop for each shard, each on a thread and with connections of its own.
fn per_shard_second(
    server: &Server,
    load_cpus: &[usize],
    data: Data,
    pipeline: u32,
    turn: Duration,
) -> Result<f64> {
    let Entrant { cpus: shard_cpus, shape, .. } = &server.entrant;
    let prepare = |number| {
        let workload = shape.mix(Data { seed: data.seed.wrapping_add(number), ..data })?;
        Ok((server.load(shape.connections)?, workload))
    };
    let loads = (0..shard_cpus.len() as u64).map(prepare).collect::<Result<Vec<_>>>()?;
    let start = &Barrier::new(loads.len());
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for ((mut load, mut workload), &cpu) in loads.into_iter().zip(load_cpus.iter().cycle()) {
            threads.push(scope.spawn(move || {
                let pinned = cpus::pin_thread(cpu);
                start.wait();
                pinned?;
                let outcome =
                    load.run(&mut workload, Pace::Closed { pipeline }, Until::Elapsed(turn));
                Ok(outcome?.without_errors()?.per_second() / shard_cpus.len() as f64)
            }));
        }
        let joined = threads.into_iter().map(|thread| thread.join());
        joined.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).sum()
    })
}
