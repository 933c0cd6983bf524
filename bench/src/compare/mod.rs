//! `evenkeel-bench compare`: Evenkeel beside Redis and Valkey, in one run.

mod certificate;
mod child;
mod cpus;
mod disk_image;
mod fleet;
mod markdown;
mod options;
mod plots;
mod priority;
mod probe;
pub mod publish;
mod record;
mod report;
mod row;
mod scenarios;
mod server;
mod session;

use std::io::Write;

use anyhow::{Result, ensure};

use crate::interrupt;
pub use options::Options;
use record::Results;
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
        session.report.borrow().close(scenario)?;
    }
    let Results { rows, failures, skipped, .. } = &session.report.borrow().results;
    ensure!(failures.is_empty(), "{} of the measurements failed", failures.len());
    let has_news = session.options.list || !rows.is_empty() || !skipped.is_empty();
    ensure!(has_news, "no row was measured; --list names them");
    Ok(())
}
