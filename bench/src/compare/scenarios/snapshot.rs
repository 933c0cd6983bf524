//! Snapshots: what they cost the clients, and how long they take to write and to load.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::half_writes;
use crate::client::Client;
use crate::compare::probe::{percentile, timeline};
use crate::compare::record::Sample;
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::server::poll;
use crate::compare::session::Session;
use crate::usage;

const RATE: f64 = 30_000.0;

pub fn snapshot(session: &Session) -> Result<()> {
    let (data, turn) = (session.data(10_000_000), session.turn(1.5));
    let mut workload = half_writes(data)?;
    let mut fleet = session.fleet(|server| server.fill_strings(data));

    let rows = [
        Row::new("first fork pause", Unit::Milliseconds, Goal::Ratio(5.0)),
        Row::new("save", Unit::Seconds, Goal::Ratio(3.0)),
        Row::new("load", Unit::Seconds, Goal::Ratio(4.0)),
    ];
    fleet.measure_once(rows, |server| {
        server.settle_disk()?;
        let saved = save(&mut server.client)?;
        let load_seconds = server.time_recovery()?;
        server.await_idle()?;
        Ok([saved.fork_ms, saved.seconds, load_seconds])
    })?;

    let rows = [
        Row::new("p99.9 undisturbed", Unit::Milliseconds, Goal::None),
        Row::new("p99.9 in the snapshot", Unit::Milliseconds, Goal::Ratio(5.0)),
        Row::new("snapshot over undisturbed", Unit::Factor, Goal::AtMost(2.0)),
        Row::new("extra memory", Unit::Megabytes, Goal::Ratio(2.0)),
        Row::new("later fork pause", Unit::Milliseconds, Goal::Ratio(5.0)),
    ];
    fleet.measure(rows, |server| {
        server.settle_disk()?;
        let calm = server.undisturbed(&mut workload, RATE, turn)?;
        let (disturbed, saved) = server.during(&mut workload, RATE, Default::default(), save)?;
        server.await_idle()?;
        let (before, tail) = (percentile(&calm, 99.9)?, percentile(&disturbed, 99.9)?);
        let factor = tail.value / before.value;
        Ok([
            before,
            Sample { over_time: timeline(&calm, &disturbed), ..tail },
            factor.into(),
            (saved.extra_bytes / 1e6).into(),
            saved.fork_ms.into(),
        ])
    })
}

pub struct Saved {
    seconds: f64,
    fork_ms: f64,
    extra_bytes: f64,
}

pub fn save(client: &mut Client) -> Result<Saved> {
    let before_bytes = usage::machine_anonymous_bytes()?;
    let mut peak_bytes = before_bytes;
    let started = Instant::now();
    client.call(&["BGSAVE"])?;
    let info = poll("the snapshot", || {
        peak_bytes = peak_bytes.max(usage::machine_anonymous_bytes()?);
        let info = client.info("persistence")?;
        Ok((info.text("rdb_bgsave_in_progress")? == "0").then_some(info))
    })?;
    let seconds = started.elapsed().as_secs_f64();
    ensure!(info.text("rdb_last_bgsave_status")? == "ok", "the snapshot failed");
    let fork_ms = client.info("stats")?.number("latest_fork_usec")? / 1e3;
    Ok(Saved { seconds, fork_ms, extra_bytes: peak_bytes - before_bytes })
}
