//! The report of a run. Each row is printed and saved at once, so a run cut short keeps them.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use super::markdown;
use super::record::{Record, Results};
use super::scenarios::Scenario;

pub struct Report {
    json_path: Option<PathBuf>,
    pub results: Results,
}

impl Report {
    pub fn new(json_path: Option<PathBuf>, setting: Value) -> Result<Self> {
        let report = Self { json_path, results: Results { setting, ..Results::default() } };
        report.save()?;
        Ok(report)
    }

    pub fn add(&mut self, scenario: &Scenario, record: Record) -> Result<()> {
        let mut out = std::io::stdout();
        if self.results.rows.last().is_none_or(|last| last.scenario != scenario.name) {
            out.write_all(markdown::opening(scenario, &record).as_bytes())?;
        }
        out.write_all(markdown::line(&record).as_bytes())?;
        self.results.rows.push(record);
        self.save()
    }

    pub fn close(&self, scenario: &Scenario) -> Result<()> {
        let records = self.results.rows.iter().filter(|record| record.scenario == scenario.name);
        std::io::stdout().write_all(markdown::summary(records).as_bytes())?;
        self.save()
    }

    pub fn fail(&mut self, what: &str, error: &anyhow::Error) {
        eprintln!("error: {what}: {error:#}");
        self.results.failures.push(format!("{what}: {error:#}"));
    }

    fn save(&self) -> Result<()> {
        let Some(path) = &self.json_path else { return Ok(()) };
        std::fs::write(path, serde_json::to_vec(&self.results)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}
