//! Requests per CPU-second on string keys.

use anyhow::Result;

use crate::compare::fleet::Fleet;
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::server::{Entrant, Transport};
use crate::compare::session::Session;
use crate::workload::{Data, Workload};

pub fn pipelines(session: &Session) -> Result<()> {
    let data = session.data(5_000_000);
    let fleet = session.fleet(|server| server.fill_strings(data));
    mixed(session, fleet, data, &[(1, 1.4), (16, 2.0), (64, 4.0)])
}

pub fn tls(session: &Session) -> Result<()> {
    let data = session.data(5_000_000);
    let fleet = session.fleet(|server| server.fill_strings(data));
    let fleet = fleet.map(|entrant| Entrant { transport: Transport::Tls, ..entrant });
    mixed(session, fleet, data, &[(16, 2.0)])
}

pub fn shards(session: &Session) -> Result<()> {
    let pair = |entrant: &Entrant| {
        let two = session.on_two_shards(entrant.clone()).called("2 shards");
        let one = Entrant { cpus: vec![two.cpus[0]], ..entrant.clone().called("1 shard") };
        [two, one]
    };
    let data = session.data(5_000_000);
    let fleet = session.evenkeel_fleet(pair, |server| server.fill_strings(data));
    mixed(session, fleet, data, &[(1, 0.7), (32, 0.7)])
}

fn mixed(session: &Session, mut fleet: Fleet, data: Data, goals: &[(u32, f64)]) -> Result<()> {
    let mut workload = session.options.shape.mix(data)?;
    goals.iter().try_for_each(|&(pipeline, goal)| {
        let row = Row::new(format!("pipeline {pipeline}"), Unit::PerCpuSecond, Goal::Ratio(goal));
        fleet.measure([row], |server| {
            Ok([server.throughput(&mut workload, pipeline, session.turn(1.0))?.efficiency()])
        })
    })
}

/// Each script's name, source, and the arguments and reply of a call.
const SCRIPTS: [(&str, &str, &str); 3] = [
    ("one GET", "return redis.call('GET', KEYS[1])", "1 key:{key} => value"),
    (
        "lock release",
        "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0",
        "1 key:{key} another-owner => integer",
    ),
    (
        "rate limiter",
        "local count = redis.call('INCR', KEYS[1])
         if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
         return count <= tonumber(ARGV[2]) and 1 or 0",
        "1 rate:{random:4} 3600 100 => integer",
    ),
];

pub fn scripts(session: &Session) -> Result<()> {
    let data = session.data(1_000_000);
    let mut fleet = session.fleet(|server| server.fill_strings(data));
    SCRIPTS.iter().try_for_each(|(name, source, call)| {
        fleet.measure([Row::new(*name, Unit::PerCpuSecond, Goal::Ratio(1.5))], |server| {
            let digest = server.client.text(&["SCRIPT", "LOAD", source])?;
            let mut workload = Workload::single(&format!("EVALSHA {digest} {call}"), data)?;
            Ok([server.throughput(&mut workload, 16, session.turn(0.5))?.efficiency()])
        })
    })
}
