//! What the log costs while it is written, and when it is read back.

use anyhow::Result;

use crate::compare::row::{Goal, Row, Unit};
use crate::compare::server::Server;
use crate::compare::session::Session;
use crate::load::{Pace, Until};
use crate::shape::SET;
use crate::workload::Workload;

pub fn writes(session: &Session) -> Result<()> {
    let (data, turn) = (session.data(5_000_000), session.turn(1.0));
    let mut workload = Workload::single(SET, data)?;
    let mut fleet = session.fleet(|server| server.fill_strings(data)).logged();

    fleet.measure(
        [Row::new("everysec, pipeline 16", Unit::PerCpuSecond, Goal::Ratio(2.0))],
        |server| {
            server.settle_disk()?;
            Ok([server.throughput(&mut workload, 16, turn)?.per_cpu_second])
        },
    )?;

    let row =
        Row::new("everysec, median of one client", Unit::Milliseconds, Goal::Ratio(1.0 / 1.5));
    fleet.measure([row], |server| {
        server.settle_disk()?;
        let outcome = server.load(1)?.run(
            &mut workload,
            Pace::Closed { pipeline: 1 },
            Until::Elapsed(turn / 2),
        )?;
        Ok([outcome.without_errors()?.latencies()?.percentile_ms(50.0)])
    })?;

    fleet.measure([Row::new("always, pipeline 16", Unit::PerSecond, Goal::Ratio(2.0))], |server| {
        server.client.call(&["CONFIG", "SET", "appendfsync", "always"])?;
        server.settle_disk()?;
        Ok([server.throughput(&mut workload, 16, turn)?.per_second])
    })
}

pub fn replay(session: &Session) -> Result<()> {
    let data = session.data(5_000_000);
    let log_sets = |server: &mut Server| {
        server.fill(SET, data, data.keys)?;
        // Under `everysec`, a slow disk may leave acknowledged writes in the server's buffers.
        server.client.call(&["CONFIG", "SET", "appendfsync", "always"])?;
        server.fill(SET, data, 1)?;
        server.expect_keys(data.keys)
    };
    let row = Row::new("replay", Unit::Seconds, Goal::Ratio(4.0));
    session.fleet(log_sets).logged().measure_once([row], |server| Ok([server.time_recovery()?]))
}
