//! Whether a key costs more among ten times as many.

use anyhow::Result;

use crate::compare::row::{Goal, Row, Unit, figure};
use crate::compare::server::{Entrant, Server};
use crate::compare::session::Session;

const GOAL: Goal = Goal::Ratio(1.0 / 1.3);

pub fn growth(session: &Session) -> Result<()> {
    let many = session.size(50_000_000);
    let name = |keys: u64| format!("{} keys", figure(keys as f64));
    let data = |server: &Server| {
        session.options.shape.data(if server.entrant.name == name(many) { many } else { many / 10 })
    };
    let sizes =
        |entrant: &Entrant| [many, many / 10].map(|keys| entrant.clone().called(name(keys)));
    let mut fleet = session.evenkeel_fleet(sizes, |server| server.fill_strings(data(server)));

    fleet.measure_once([Row::new("memory for each key", Unit::Bytes, GOAL)], |server| {
        let empty_bytes = server.entrant.start()?.settled_resident_bytes()?;
        Ok([(server.settled_resident_bytes()? - empty_bytes) / data(server).keys as f64])
    })?;
    [1, 16, 64].into_iter().try_for_each(|pipeline| {
        fleet.measure(
            [Row::new(format!("pipeline {pipeline}"), Unit::PerCpuSecond, GOAL)],
            |server| {
                let mut workload = session.options.shape.mix(data(server))?;
                Ok([server.throughput(&mut workload, pipeline, session.turn(1.0))?.efficiency()])
            },
        )
    })
}
