//! The progress bar, which shows only on a terminal.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const STEPS: u64 = 1000;

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(label: String) -> Result<Self> {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {percent:>3}% {msg}")?;
        let bar = ProgressBar::new(STEPS).with_style(style).with_prefix(label);
        Ok(Self(bar.with_finish(ProgressFinish::AndClear)))
    }

    pub fn show(&self, fraction: f64, per_second: f64) {
        if !self.0.is_hidden() {
            self.0.set_position((fraction.min(1.0) * STEPS as f64) as u64);
            self.0.set_message(format!("{per_second:.0} requests/s"));
        }
    }
}
