//! Resident memory, as the kernel counts it, on servers started for the one row.

use anyhow::Result;

use super::collections::{self, HASH, Kind, LIST, SET, SMALL, SORTED_SET};
use super::loss_percent;
use crate::compare::probe::KEY_BYTES;
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::server::Server;
use crate::compare::session::Session;

pub fn strings(session: &Session) -> Result<()> {
    let data = session.data(5_000_000);
    let overhead = |name, fill: &dyn Fn(&mut Server) -> Result<()>| {
        session.empty_fleet().measure_once(
            [Row::new(name, Unit::Bytes, Goal::Ratio(2.0))],
            |server| {
                let per_key = server.growth_bytes(fill)? / data.keys as f64;
                Ok([per_key - (KEY_BYTES + data.value_bytes) as f64])
            },
        )
    };
    overhead("no TTL", &|server| server.fill_strings(data))?;
    overhead("with TTL", &|server| {
        server.fill("SET key:{key} {value} EX 86400 => ok", data, data.keys)?;
        server.expect_keys(data.keys)
    })
}

pub fn elements(session: &Session) -> Result<()> {
    // Several collections, because memory comes from the kernel in steps of megabytes.
    const COPIES: u64 = 3;
    let elements = session.size(1_000_000);
    let small = ("small", collections::data(session, elements / SMALL, SMALL));
    let large = ("large", collections::data(session, 1, elements));
    let short_fields = Kind { element: "f{element:5} {value}", ..HASH };
    for ((size, data), kind, goal_bytes) in [
        (small, short_fields, 30.0),
        (small, SORTED_SET, 28.0),
        (large, LIST, 19.0),
        (large, SET, 30.0),
        (large, HASH, 46.0),
        (large, SORTED_SET, 52.0),
    ] {
        let row = Row::new(format!("{size} {}", kind.name), Unit::Bytes, Goal::AtMost(goal_bytes));
        session.empty_fleet().measure_once([row], |server| {
            let growth = server.growth_bytes(|server| {
                (0..COPIES).try_for_each(|copy| kind.fill(server, &format!("c{copy:02}"), data))?;
                server.expect_keys(COPIES * data.keys)
            })?;
            Ok([growth / (COPIES * data.keys * data.elements) as f64])
        })?;
    }
    Ok(())
}

pub fn idle_connections(session: &Session) -> Result<()> {
    const IDLE: u32 = 10_000;
    let data = session.data(1_000_000);
    let max_clients = (IDLE + session.options.shape.connections + 100).to_string();
    let mut fleet =
        session.fleet(|server| server.fill_strings(data)).with("maxclients", &max_clients);

    let row = Row::new("memory for each of 10,000", Unit::Bytes, Goal::AtMost(4096.0));
    fleet.measure_once([row], |server| {
        let before = server.settled_resident_bytes()?;
        let _idle = server.load(IDLE)?;
        Ok([(server.settled_resident_bytes()? - before) / f64::from(IDLE)])
    })?;

    let mut workload = session.options.shape.mix(data)?;
    let row = Row::new("speed lost to them, pipeline 16", Unit::Percent, Goal::AtMost(3.0));
    fleet.measure([row], |server| {
        let mut speed = || server.throughput(&mut workload, 16, session.turn(1.0));
        let alone = speed()?;
        let _idle = server.load(IDLE)?;
        Ok([loss_percent(alone.per_cpu_second, speed()?.per_cpu_second)])
    })
}
