//! A long run with everything going on at once, in which nothing may drift.

use std::time::Duration;

use anyhow::{Context, Result};

use super::{eviction, snapshot};
use crate::compare::record::Sample;
use crate::compare::row::{Goal, Row, Unit, median};
use crate::compare::server::{Server, poll};
use crate::compare::session::Session;
use crate::load::{Pace, Until};
use crate::usage;
use crate::workload::{Data, Order, Workload};

const RATE: f64 = 30_000.0;
/// Each begins with a snapshot.
const INTERVALS: u32 = 21;

const MIX: [(&str, u32); 11] = [
    ("GET key:{key} => value", 6),
    ("SET key:{key} {value} => ok", 2),
    ("SET brief:{key} {value} PX 1{random:3} => ok", 1),
    ("SET page:{key} {value}{value}{value}{value}{value}{value} EX 1{random:2} => ok", 2),
    ("INCR count:{key} => integer ; EXPIRE count:{same-key} 1{random:1} => integer", 1),
    ("HSET hash:{key} item{element} {value} => integer", 1),
    ("HGET hash:{key} item{element} => string", 1),
    ("LPUSH list:{key} {value} => integer ; LTRIM list:{same-key} 0 199 => ok", 1),
    ("SADD set:{key} item{element} => integer", 1),
    ("ZADD rank:{key} 1{random:5} item{element} => integer", 1),
    ("XADD stream:{key} MAXLEN 200 * field {value} => string", 1),
];

pub fn soak(session: &Session) -> Result<()> {
    let length = session.turn(if session.options.quick { 40.0 } else { 1200.0 });
    let data = Data { elements: 1000, order: Order::Zipf(0.8), ..session.data(10_000_000) };
    let mut workload = Workload::new(&MIX, data)?;
    let limit_bytes = eviction::limit_bytes(session, 256);
    let mut fleet = session
        .evenkeel_fleet(|entrant| [entrant.clone()], |_| Ok(()))
        .logged()
        .with("maxmemory", &limit_bytes.to_string())
        .with("maxmemory-policy", "allkeys-lru");
    let rows = [
        Row::new("resident memory", Unit::Megabytes, Goal::None),
        Row::new("memory, last third over first", Unit::Factor, Goal::AtMost(1.05)),
        Row::new("peak growth, of the limit", Unit::Percent, Goal::AtMost(110.0)),
        Row::new("p99.9", Unit::Milliseconds, Goal::None),
        Row::new("p99.9, last third over first", Unit::Factor, Goal::AtMost(1.5)),
        Row::new("p99.9 of the worst interval", Unit::Milliseconds, Goal::AtMost(10.0)),
    ];
    fleet.measure_once(rows, |server| {
        let empty_bytes = usage::resident_bytes(server.pid())?;
        turn_over(server, &mut workload)?;
        let (interval, mut resident, mut tail) = (length / INTERVALS, Vec::new(), Vec::new());
        let mut seconds = 0.0;
        for _ in 0..INTERVALS {
            let (outcome, _) = server.during(&mut workload, RATE, interval, snapshot::save)?;
            seconds += outcome.elapsed.as_secs_f64();
            resident.push((seconds, usage::resident_bytes(server.pid())? / 1e6));
            tail.push((seconds, outcome.latencies()?.percentile_ms(99.9)));
        }
        let growth = 100.0 * (highest(&resident) * 1e6 - empty_bytes) / limit_bytes as f64;
        let worst = highest(&tail);
        let ([resident, memory_drift], [tail, tail_drift]) = (trend(resident)?, trend(tail)?);
        Ok([resident, memory_drift, growth.into(), tail, tail_drift, worst.into()])
    })
}

/// Writes at full speed until as many keys have been evicted as are held, which is the steady state.
fn turn_over(server: &mut Server, workload: &mut Workload) -> Result<()> {
    let mut load = server.load(server.entrant.shape.connections)?;
    poll("the memory limit", || {
        let stretch = Until::Elapsed(Duration::from_millis(200));
        load.run(workload, Pace::Closed { pipeline: 16 }, stretch)?.without_errors()?;
        let evicted = server.client.info("stats")?.number("evicted_keys")?;
        Ok((evicted >= server.client.key_count()? as f64).then_some(()))
    })
}

fn highest(over_time: &[(f64, f64)]) -> f64 {
    over_time.iter().map(|&(_, value)| value).fold(0.0, f64::max)
}

/// The median with the whole curve, and the last third's median over the first third's.
fn trend(over_time: Vec<(f64, f64)>) -> Result<[Sample; 2]> {
    let values: Vec<_> = over_time.iter().map(|&(_, value)| value).collect();
    let middle = |values| median(values).context("too few intervals");
    let third = values.len() / 3;
    let drift = middle(&values[values.len() - third..])? / middle(&values[..third])?;
    Ok([Sample { over_time, ..middle(&values)?.into() }, drift.into()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spike_is_no_drift_but_a_slope_is() {
        let drift =
            |values: [f64; 9]| trend(values.map(|value| (0.0, value)).into()).unwrap()[1].value;
        assert_eq!(drift([2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 90.0, 2.0]), 1.0);
        assert_eq!(drift([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]), 4.0);
    }
}
