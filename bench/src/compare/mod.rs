//! `evenkeel-bench compare`: Evenkeel beside Redis and Valkey, in one run.

mod child;
mod cpus;
mod disk_image;
mod fleet;
mod options;
mod probe;
mod report;
mod row;
mod scenarios;
mod server;
mod session;

use std::io::Write;

use anyhow::{Result, ensure};

use crate::interrupt;
pub use options::Options;
use session::Session;

pub fn compare(options: Options) -> Result<()> {
    let mut session = Session::new(options)?;
    for scenario in scenarios::named(&session.options.scenarios) {
        session.scenario = scenario;
        if session.options.list {
            writeln!(std::io::stdout(), "{}: {}", scenario.name, scenario.about)?;
        }
        let result = (scenario.run)(&session);
        interrupt::check()?;
        if let Err(error) = result {
            session.report.borrow_mut().fail(scenario.name, &error);
        }
    }
    let report = session.report.borrow();
    report.save()?;
    ensure!(report.failures() == 0, "{} of the measurements failed", report.failures());
    ensure!(session.options.list || !report.is_empty(), "no row was measured; --list names them");
    Ok(())
}
