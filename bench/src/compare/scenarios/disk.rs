//! Latency while the log's disk is in trouble.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::half_writes;
use crate::compare::child::Child;
use crate::compare::disk_image::DiskImage;
use crate::compare::probe::{percentile, timeline, with_pauses};
use crate::compare::record::Sample;
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::server::{Entrant, scratch_dir};
use crate::compare::session::Session;

pub fn freeze(session: &Session) -> Result<()> {
    const RATE: f64 = 20_000.0;
    const FREEZE: Duration = Duration::from_secs(1);
    let rows = ["p99 of reads", "p99 of writes"]
        .map(|name| Row::new(name, Unit::Milliseconds, Goal::Ratio(100.0)));
    if !session.selects(&rows)? {
        return Ok(());
    }
    let mut disk = DiskImage::mount_in(&session.options.dir)?;
    let data = session.data(200_000);
    let mut workload = half_writes(data)?;
    let fleet = session.fleet(|server| server.fill_strings(data)).logged();
    let mut fleet = fleet.map(|entrant| Entrant { parent_dir: disk.mount.clone(), ..entrant });
    fleet.measure(rows, |server| {
        server.settle_disk()?;
        let calm = server.undisturbed(&mut workload, RATE, FREEZE / 2)?;
        // The run goes on after the thaw, when the backlog is written.
        let (outcome, ()) =
            server.during(&mut workload, RATE, FREEZE * 3 / 2, |_| disk.freeze(FREEZE))?;
        Ok([0, 1].map(|template| Sample {
            over_time: timeline(&calm, &outcome),
            ..with_pauses(&outcome, outcome.templates[template].1.percentile_ms(99.0))
        }))
    })
}

pub fn flood(session: &Session) -> Result<()> {
    const RATE: f64 = 30_000.0;
    const FLOOD: &str =
        r#"while dd if=/dev/zero of="$0" bs=1M count=512 conv=fsync status=none; do :; done"#;
    let (data, turn) = (session.data(1_000_000), session.turn(2.0));
    let mut workload = half_writes(data)?;
    let rows = [
        Row::new("p99.9 undisturbed", Unit::Milliseconds, Goal::None),
        Row::new("p99.9 in the flood", Unit::Milliseconds, Goal::Ratio(5.0)),
        Row::new("flood over undisturbed", Unit::Factor, Goal::AtMost(2.0)),
    ];
    session.fleet(|server| server.fill_strings(data)).logged().measure(rows, |server| {
        server.settle_disk()?;
        let mut tail = || percentile(&server.undisturbed(&mut workload, RATE, turn)?, 99.9);
        let calm = tail()?;

        // The flood takes the disk from the server, but no CPU from it or from the load.
        let dir = scratch_dir(&session.options.dir)?;
        let mut command = Child::on(&[session.cpus.spare]);
        command.args(["chrt", "--idle", "0", "sh", "-c", FLOOD]).arg(dir.path().join("flood"));
        let mut flood = Child::spawn(&mut command)?;
        thread::sleep(turn / 10);
        let flooded = tail()?;
        ensure!(flood.exit_status()?.is_none(), "the flood ended early");
        let factor = flooded.value / calm.value;
        Ok([calm, flooded, factor.into()])
    })
}
