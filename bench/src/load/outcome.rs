//! Judging replies, and what a run adds up to.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use hdrhistogram::Histogram;

use crate::resp::{self, Token};
use crate::workload::{Expect, Request, Workload};

/// The longest wait is kept for the requests that start in each stretch of this length.
const STRETCH_NS: u64 = 20_000_000;

/// Latencies in nanoseconds.
#[derive(Clone)]
pub struct Latencies(Histogram<u64>);

impl Latencies {
    fn new() -> Result<Self> {
        const HOUR_NS: u64 = 3_600_000_000_000;
        Ok(Self(Histogram::new_with_max(HOUR_NS, 3)?))
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    pub fn percentile_ms(&self, percentile: f64) -> f64 {
        self.0.value_at_percentile(percentile) as f64 / 1e6
    }
}

pub struct Outcome {
    /// Each template's name and latencies.
    pub templates: Vec<(String, Latencies)>,
    pub elapsed: Duration,
    /// What the clock skipped, beyond `elapsed`.
    pub paused: Duration,
    /// Null replies.
    pub misses: u64,
    /// Error replies.
    pub errors: u64,
    first_error: String,
    value_bytes: usize,
    longest_ns: Vec<u64>,
    tallies: Vec<u64>,
    tallied_latency_ns: u64,
}

impl Outcome {
    pub(super) fn new(workload: &Workload) -> Result<Self> {
        let empty = Latencies::new()?;
        Ok(Self {
            templates: workload.template_names().map(|name| (name.into(), empty.clone())).collect(),
            elapsed: Duration::ZERO,
            paused: Duration::ZERO,
            misses: 0,
            errors: 0,
            first_error: String::new(),
            value_bytes: workload.data.value_bytes,
            longest_ns: Vec::new(),
            tallies: vec![0; workload.template_names().count()],
            tallied_latency_ns: 0,
        })
    }

    /// Checks the first token of a reply. An error reply is counted; a wrong one ends the run.
    #[inline(always)]
    pub(super) fn judge(&mut self, request: &Request, token: Token) -> Result<()> {
        match (request.expect, token) {
            (Expect::Value, Token::Bulk(value))
                if value.len() == self.value_bytes
                    && value.first_chunk().is_none_or(|head| *head == request.stamp) => {}
            (Expect::Value | Expect::String | Expect::Any, Token::Null) => self.misses += 1,
            (_, Token::Error(text)) => self.count_error(text),
            (Expect::Ok, Token::Line(b"OK"))
            | (Expect::Integer, Token::Integer(_))
            | (Expect::String, Token::Bulk(_))
            | (Expect::Array, Token::Aggregate(1..))
            | (Expect::Any, _) => {}
            _ => return Err(self.wrong_reply(request, token)),
        }
        Ok(())
    }

    #[cold]
    pub(super) fn count_error(&mut self, text: &[u8]) {
        if self.errors == 0 {
            self.first_error = resp::excerpt(text);
        }
        self.errors += 1;
    }

    #[cold]
    fn wrong_reply(&self, request: &Request, token: Token) -> anyhow::Error {
        let got = match token {
            Token::Line(text) | Token::Bulk(text) => format!("\"{}\"", resp::excerpt(text)),
            other => format!("{other:?}"),
        };
        let expected = match request.expect {
            Expect::Value => {
                format!(
                    "{} bytes that begin with {}",
                    self.value_bytes,
                    request.stamp.escape_ascii()
                )
            }
            other => format!("{other:?}").to_lowercase(),
        };
        let name = &self.templates[request.template as usize].0;
        anyhow!("wrong reply to {name}: expected {expected}, got {got}")
    }

    /// Replies to one batch share a latency, so they are tallied and enter a histogram together.
    #[inline(always)]
    pub(super) fn record(&mut self, request: &Request, start_ns: u64, now_ns: u64) {
        let latency_ns = now_ns.saturating_sub(start_ns);
        if latency_ns != self.tallied_latency_ns {
            self.settle_tallies();
            self.tallied_latency_ns = latency_ns;
            let stretch = (start_ns / STRETCH_NS) as usize;
            self.longest_ns.resize(self.longest_ns.len().max(stretch + 1), 0);
            self.longest_ns[stretch] = self.longest_ns[stretch].max(latency_ns);
        }
        self.tallies[request.template as usize] += 1;
    }

    fn settle_tallies(&mut self) {
        for ((_, latencies), tally) in self.templates.iter_mut().zip(&mut self.tallies) {
            if *tally > 0 {
                latencies.0.saturating_record_n(self.tallied_latency_ns, std::mem::take(tally));
            }
        }
    }

    pub(super) fn finish(mut self, elapsed: Duration, paused: Duration) -> Self {
        self.settle_tallies();
        Self { elapsed, paused, ..self }
    }

    pub fn without_errors(self) -> Result<Self> {
        ensure!(self.errors == 0, "{} error replies, the first: {}", self.errors, self.first_error);
        Ok(self)
    }

    pub fn requests(&self) -> u64 {
        self.templates.iter().map(|(_, latencies)| latencies.count()).sum()
    }

    pub fn per_second(&self) -> f64 {
        self.requests() as f64 / self.elapsed.as_secs_f64()
    }

    /// Seconds into the run, each with the longest wait around then in milliseconds.
    pub fn longest_waits(&self) -> impl Iterator<Item = (f64, f64)> {
        // The last stretch is cut short.
        let whole = &self.longest_ns[..self.longest_ns.len().saturating_sub(1)];
        let stretches = (0..).zip(whole).filter(|(_, wait_ns)| **wait_ns > 0);
        stretches.map(|(nth, wait_ns)| ((nth * STRETCH_NS) as f64 / 1e9, *wait_ns as f64 / 1e6))
    }

    /// The latencies of all templates together.
    pub fn latencies(&self) -> Result<Latencies> {
        let mut all = Latencies::new()?;
        self.templates.iter().try_for_each(|(_, latencies)| all.0.add(&latencies.0))?;
        Ok(all)
    }
}
