//! `evenkeel-bench report`: tables and plots from the saved results of one or more runs.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;

use super::record::{Record, Results};
use super::{markdown, plots, scenarios};

#[derive(Args)]
pub struct Options {
    /// What compare --json wrote. A row in a later file replaces the same row in an earlier one
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Also draw plots, as SVG files in this directory
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
}

pub fn publish(options: &Options) -> Result<()> {
    let mut records: Vec<Record> = Vec::new();
    for path in &options.files {
        for new in read(path).with_context(|| format!("cannot read {}", path.display()))?.rows {
            match records.iter_mut().find(|old| old.is(&new.scenario, &new.row.name)) {
                Some(old) => *old = new,
                None => records.push(new),
            }
        }
    }
    for scenario in scenarios::ALL {
        let rows = || records.iter().filter(|record| record.scenario == scenario.name);
        let Some(first) = rows().next() else { continue };
        let lines: String = rows().map(markdown::line).collect();
        let (opening, summary) = (markdown::opening(scenario, first), markdown::summary(rows()));
        write!(std::io::stdout(), "{opening}{lines}{summary}")?;
    }
    options.plots.as_ref().map_or(Ok(()), |dir| plots::draw_all(&records, dir))
}

fn read(path: &Path) -> Result<Results> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}
