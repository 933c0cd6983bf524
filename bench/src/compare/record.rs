//! Results as they are kept in JSON.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::row::{Row, median};

/// What one turn of one server gave for one row.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sample {
    pub value: f64,
    /// The share of the server's CPU time that went to the kernel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel_percent: Option<f64>,
    /// The share of an open loop in which the machine stood still.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused_percent: Option<f64>,
    /// Percentiles, each with its latency in milliseconds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_percentile: Vec<(f64, f64)>,
    /// Seconds into the turn, each with a figure in the row's unit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub over_time: Vec<(f64, f64)>,
}

impl From<f64> for Sample {
    fn from(value: f64) -> Self {
        Self { value, ..Self::default() }
    }
}

/// One server's part of a row.
#[derive(Serialize, Deserialize)]
pub struct Cell {
    pub server: String,
    /// None if the server failed.
    pub median: Option<f64>,
    pub samples: Vec<Sample>,
}

impl Cell {
    pub fn new(server: String, samples: Vec<Sample>) -> Self {
        let values: Vec<_> = samples.iter().map(|sample| sample.value).collect();
        Self { server, median: median(&values), samples }
    }

    /// The turn with the median figure.
    pub fn typical(&self) -> Option<&Sample> {
        let mut sorted: Vec<_> = self.samples.iter().collect();
        sorted.sort_by(|a, b| a.value.total_cmp(&b.value));
        sorted.get(sorted.len() / 2).copied()
    }

    pub fn mean(&self, of: impl Fn(&Sample) -> Option<f64>) -> Option<f64> {
        let sum: Option<f64> = self.samples.iter().map(of).sum();
        Some(sum? / self.samples.len() as f64).filter(|mean| mean.is_finite())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub scenario: String,
    #[serde(flatten)]
    pub row: Row,
    pub ratio: Option<f64>,
    pub met: Option<bool>,
    pub cells: Vec<Cell>,
}

impl Record {
    /// With `has_subject`, the first cell is judged against the others.
    pub fn new(scenario: &str, row: Row, cells: Vec<Cell>, has_subject: bool) -> Self {
        let ours = cells.first().filter(|_| has_subject).and_then(|cell| cell.median);
        // Without a peer that failed, the better one is unknown.
        let peers: Option<Vec<_>> = cells.iter().skip(1).map(|cell| cell.median).collect();
        let peers = peers.unwrap_or_default();
        let ratio = ours.and_then(|ours| row.ratio(ours, &peers));
        let met = ours.and_then(|ours| row.is_met(ours, &peers));
        Self { scenario: scenario.into(), row, ratio, met, cells }
    }

    pub fn is(&self, scenario: &str, row: &str) -> bool {
        self.scenario == scenario && self.row.name == row
    }
}

/// One run of `compare`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    /// What a reader needs to repeat the run.
    pub setting: Value,
    pub rows: Vec<Record>,
    pub failures: Vec<String>,
    /// Scenarios that this machine cannot run, each with the reason.
    pub skipped: Vec<String>,
}
