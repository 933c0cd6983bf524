//! A sample of the latest uses of keys, from which the hottest are estimated.

use std::collections::VecDeque;

const KEPT_SAMPLES: usize = 1024;
/// Older samples say nothing about what is hot now.
const WINDOW_MS: u64 = 10_000;

/// One use of a key.
#[derive(Clone, Copy)]
pub struct Use {
    /// The key's database.
    pub db: usize,
    /// The key's hash.
    pub hash: u64,
    /// When it happened.
    pub at_ms: u64,
}

/// One shard's samples, oldest first.
pub struct Uses(VecDeque<Use>);

impl Default for Uses {
    fn default() -> Self {
        Self(VecDeque::with_capacity(KEPT_SAMPLES))
    }
}

impl Uses {
    /// On average, one use in so many is sampled.
    pub const ONE_IN: u32 = 128;

    /// Adds a sample, in place of the oldest.
    pub fn push(&mut self, sample: Use) {
        if self.0.len() == KEPT_SAMPLES {
            self.0.pop_front();
        }
        self.0.push_back(sample);
    }

    /// The recent samples, and how many uses a second each stands for.
    pub fn recent(&self, now_ms: u64) -> (impl Iterator<Item = &Use>, f64) {
        let age_ms = move |sample: &Use| now_ms.saturating_sub(sample.at_ms);
        let oldest = self.0.front().filter(|_| self.0.len() == KEPT_SAMPLES);
        let span_ms = oldest.map_or(WINDOW_MS, age_ms).clamp(1, WINDOW_MS);
        let samples = self.0.iter().filter(move |sample| age_ms(sample) <= WINDOW_MS);
        (samples, f64::from(Self::ONE_IN) * 1000.0 / span_ms as f64)
    }
}
