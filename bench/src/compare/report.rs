//! Results as Markdown and JSON. Each row is written out at once, so a run cut short keeps them.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::row::{Row, figure, median};
use super::scenarios::Scenario;

/// One server's part of a row.
pub struct Cell<'a> {
    pub server: &'a str,
    /// Whether the ratio is this server's, against the best of the others.
    pub is_subject: bool,
    /// Empty if the server failed.
    pub samples: Vec<f64>,
}

pub struct Report {
    json_path: Option<PathBuf>,
    setting: Value,
    rows: Vec<Value>,
    failures: Vec<String>,
    open_table: &'static str,
}

impl Report {
    pub fn new(json_path: Option<PathBuf>, setting: Value) -> Result<Self> {
        let report =
            Self { json_path, setting, rows: Vec::new(), failures: Vec::new(), open_table: "" };
        report.save()?;
        Ok(report)
    }

    pub fn add(&mut self, scenario: &Scenario, row: &Row, cells: &[Cell]) -> Result<()> {
        let ours = cells.iter().find(|cell| cell.is_subject).and_then(|cell| median(&cell.samples));
        // Without a peer that failed, the better one is unknown.
        let peers = cells.iter().filter(|cell| !cell.is_subject).map(|cell| median(&cell.samples));
        let peers = peers.collect::<Option<Vec<_>>>().unwrap_or_default();
        let ratio = ours.and_then(|ours| row.ratio(ours, &peers));
        let met = ours.and_then(|ours| row.is_met(ours, &peers));

        let mut out = std::io::stdout();
        if std::mem::replace(&mut self.open_table, scenario.name) != scenario.name {
            let servers = cells.iter().map(|cell| cell.server.to_owned());
            writeln!(out, "\n### {}\n\n{}.\n", scenario.name, scenario.about)?;
            writeln!(out, "{}", line("", "unit", servers, "ratio", "goal"))?;
            writeln!(out, "|---|---|{}---|", "--:|".repeat(cells.len() + 1))?;
        }
        let figures =
            cells.iter().map(|cell| median(&cell.samples).map_or("failed".into(), figure));
        let verdict = met.map_or("", |met| if met { ": met" } else { ": missed" });
        let ratio_text = ratio.map(|ratio| figure(ratio) + "x").unwrap_or_default();
        let goal = format!("{}{verdict}", row.goal);
        writeln!(out, "{}", line(&row.name, row.unit.label(), figures, &ratio_text, &goal))?;

        let servers = cells.iter().map(|cell| {
            (cell.server, json!({"median": median(&cell.samples), "samples": cell.samples}))
        });
        self.rows.push(json!({
            "scenario": scenario.name,
            "row": row.name,
            "unit": row.unit.label(),
            "servers": servers.collect::<Value>(),
            "ratio": ratio,
            "goal": row.goal.to_string(),
            "met": met,
        }));
        self.save()
    }

    pub fn fail(&mut self, what: &str, error: &anyhow::Error) {
        eprintln!("error: {what}: {error:#}");
        self.failures.push(format!("{what}: {error:#}"));
    }

    pub fn failures(&self) -> usize {
        self.failures.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn save(&self) -> Result<()> {
        let Some(path) = &self.json_path else { return Ok(()) };
        let document =
            json!({"setting": self.setting, "rows": self.rows, "failures": self.failures});
        std::fs::write(path, format!("{document:#}\n"))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

fn line(
    name: &str,
    unit: &str,
    cells: impl Iterator<Item = String>,
    ratio: &str,
    goal: &str,
) -> String {
    let cells: String = cells.map(|cell| format!(" {cell:>9} |")).collect();
    format!("| {name:<38} | {unit:<9} |{cells} {ratio:>7} | {goal} |")
}
