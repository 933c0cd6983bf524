//! Latency when nothing is wrong.

use anyhow::Result;

use crate::compare::probe::with_pauses;
use crate::compare::record::Sample;
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::session::Session;

const PERCENTILES: [f64; 3] = [50.0, 99.0, 99.9];

pub fn latency(session: &Session) -> Result<()> {
    let data = session.data(1_000_000);
    let mut workload = session.options.shape.mix(data)?;
    let rows = PERCENTILES.map(|at| Row::new(format!("p{at}"), Unit::Milliseconds, Goal::None));
    session.fleet(|server| server.fill_strings(data)).measure(rows, |server| {
        let outcome = server.undisturbed(&mut workload, 30_000.0, session.turn(3.0))?;
        let latencies = outcome.latencies()?;
        // Ten steps from each nine to the next, up to 99.99.
        let steps = (0..=40).map(|step| 100.0 - 10f64.powf(2.0 - f64::from(step) / 10.0));
        let curve: Vec<_> = steps.map(|at| (at, latencies.percentile_ms(at))).collect();
        Ok(PERCENTILES.map(|at| Sample {
            by_percentile: curve.clone(),
            ..with_pauses(&outcome, latencies.percentile_ms(at))
        }))
    })
}
