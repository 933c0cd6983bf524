//! What a reader feels while the server does something big for someone else.

use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use super::collections::{self, HASH, LIST, SET, SORTED_SET};
use crate::client::Reply;
use crate::compare::probe::{KEY_BYTES, percentile};
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::server::poll;
use crate::compare::session::Session;
use crate::shape;
use crate::workload::Workload;

pub const RATE: f64 = 20_000.0;

pub fn big_keys(session: &Session) -> Result<()> {
    const ORIGINAL: &str = "big:000000000000";
    let (strings, turn) = (session.options.shape.data(1000), session.turn(0.5));
    let big = collections::data(session, 1, session.size(5_000_000));
    let mut reader = Workload::single(shape::GET, strings)?;

    let row = Row::new("undisturbed", Unit::Milliseconds, Goal::None);
    session.fleet(|server| server.fill_strings(strings)).measure([row], |server| {
        Ok([percentile(&server.undisturbed(&mut reader, RATE, turn)?, 100.0)?])
    })?;

    for kind in [LIST, SET, HASH, SORTED_SET] {
        let rows = ["DEL", "expiry"].map(|how| {
            Row::new(format!("{how} of a {}", kind.name), Unit::Milliseconds, Goal::AtMost(2.0))
        });
        let mut fleet = session.fleet(|server| {
            server.fill_strings(strings)?;
            kind.fill(server, "big", big)
        });
        fleet.measure(rows, |server| {
            let mut worst_ms = |removal: &[&str]| {
                server.client.call(&["COPY", ORIGINAL, "copy"])?;
                server.await_idle()?;
                let (outcome, ()) = server.during(&mut reader, RATE, turn, |client| {
                    ensure!(client.integer(removal)? == 1, "the collection is missing");
                    let keys_left = strings.keys + 1;
                    poll("the key to go", || Ok((client.key_count()? == keys_left).then_some(())))
                })?;
                server.await_idle()?;
                percentile(&outcome, 100.0)
            };
            Ok([worst_ms(&["DEL", "copy"])?, worst_ms(&["PEXPIRE", "copy", "1"])?])
        })?;
    }
    Ok(())
}

pub fn keys_and_flush(session: &Session) -> Result<()> {
    let (data, turn) = (session.data(10_000_000), session.turn(1.0));
    let mut reader = Workload::single(shape::GET, data)?;
    let mut fleet = session.fleet(|server| server.fill_strings(data));

    fleet.measure(
        [Row::new("p99 during KEYS", Unit::Milliseconds, Goal::Ratio(100.0))],
        |server| {
            // Every key has to be tried, and the reply is too short to burden the load's CPU.
            let (outcome, reply) = server.during(&mut reader, RATE, turn, |client| {
                client.call(&["KEYS", "*:00000000004?"])
            })?;
            ensure!(reply == Reply::Aggregate(10), "KEYS gave {reply:?} instead of 10 keys");
            Ok([percentile(&outcome, 99.0)?])
        },
    )?;

    fleet.measure_once(
        [Row::new("p99 during FLUSHALL", Unit::Milliseconds, Goal::Ratio(10.0))],
        |server| {
            let (outcome, _) =
                server.during(&mut reader, RATE, turn, |client| client.call(&["FLUSHALL"]))?;
            server.expect_keys(0)?;
            server.stop();
            Ok([percentile(&outcome, 99.0)?])
        },
    )
}

pub fn mass_expiry(session: &Session) -> Result<()> {
    let half = session.options.shape.data(session.size(10_000_000) / 2);
    let mut reader = Workload::single(shape::GET, half)?;
    let rows = [
        Row::new("p99 until they are gone", Unit::Milliseconds, Goal::Ratio(5.0)),
        Row::new("time to free their memory", Unit::Seconds, Goal::Ratio(2.0)),
    ];
    session.empty_fleet().measure_once(rows, |server| {
        // The deadline is part of the fill, so the first half has to tell how long that will take.
        let fill_time = server.fill(shape::SET, half, half.keys)?.elapsed;
        let second = (SystemTime::now() + fill_time * 2).duration_since(UNIX_EPOCH)?.as_secs() + 2;
        server.fill(
            &format!("SET ttl:{{key}} {{value}} PXAT {second}{{random:3}} => ok"),
            half,
            half.keys,
        )?;
        let full_bytes = server.client.info("memory")?.number("used_memory")?;
        let start = UNIX_EPOCH + Duration::from_secs(second) - Duration::from_millis(100);
        thread::sleep(
            start.duration_since(SystemTime::now()).context("the fill outlasted the keys")?,
        );
        let first_deadline = Instant::now() + Duration::from_millis(100);

        let payload_bytes = (half.keys * (KEY_BYTES + half.value_bytes) as u64) as f64;
        let (outcome, freed) = server.during(&mut reader, RATE, Duration::ZERO, |client| {
            poll("the keys to expire", || {
                let gone = client.key_count()? <= half.keys + half.keys / 10
                    && client.info("memory")?.number("used_memory")?
                        <= full_bytes - 0.9 * payload_bytes;
                Ok(gone.then(Instant::now))
            })
        })?;
        server.stop();
        Ok([percentile(&outcome, 99.0)?, (freed - first_deadline).as_secs_f64().into()])
    })
}
