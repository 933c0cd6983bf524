//! What a row of results means: its unit, its goal, and how its samples compare.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Unit {
    PerCpuSecond,
    PerSecond,
    Milliseconds,
    Seconds,
    Bytes,
    Megabytes,
    Percent,
    Factor,
    KeysHeld,
    Refusals,
}

impl Unit {
    pub fn label(self) -> &'static str {
        match self {
            Self::PerCpuSecond => "per CPU-s",
            Self::PerSecond => "per s",
            Self::Milliseconds => "ms",
            Self::Seconds => "s",
            Self::Bytes => "bytes",
            Self::Megabytes => "MB",
            Self::Percent => "%",
            Self::Factor => "times",
            Self::KeysHeld => "keys",
            Self::Refusals => "writes",
        }
    }

    /// How many times better `ours` is than `theirs`.
    fn advantage(self, ours: f64, theirs: f64) -> f64 {
        match self {
            Self::PerCpuSecond | Self::PerSecond | Self::KeysHeld => ours / theirs,
            _ => theirs / ours,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Goal {
    None,
    /// At least this many times better than the better peer.
    Ratio(f64),
    /// A ratio for each such row, and one for their geometric mean.
    Pooled {
        each: f64,
        mean: f64,
    },
    /// In the row's unit, whatever the peers do.
    AtMost(f64),
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Ratio(ratio) | Self::Pooled { each: ratio, .. } => {
                write!(f, "{}x", (ratio * 100.0).round() / 100.0)
            }
            Self::AtMost(limit) => write!(f, "at most {limit}"),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    pub unit: Unit,
    pub goal: Goal,
}

impl Row {
    pub fn new(name: impl Into<String>, unit: Unit, goal: Goal) -> Self {
        Self { name: name.into(), unit, goal }
    }

    /// Whether `words` stand in the name as whole words: "pipeline 1" is not in "pipeline 16".
    pub fn mentions(&self, words: &str) -> bool {
        let spaced =
            |text: &str| format!(" {} ", text.trim().replace([',', '+'], " ").to_lowercase());
        spaced(&self.name).contains(&spaced(words))
    }

    /// The advantage over the best of `peers`. There is none to state if a figure is zero or less.
    pub fn ratio(&self, ours: f64, peers: &[f64]) -> Option<f64> {
        let comparable = ours > 0.0 && peers.iter().all(|&theirs| theirs > 0.0);
        let ratios = peers.iter().map(|&theirs| self.unit.advantage(ours, theirs));
        ratios.min_by(f64::total_cmp).filter(|_| comparable)
    }

    pub fn is_met(&self, ours: f64, peers: &[f64]) -> Option<bool> {
        match self.goal {
            Goal::None => None,
            Goal::Ratio(goal) | Goal::Pooled { each: goal, .. } => {
                Some(self.ratio(ours, peers)? >= goal)
            }
            Goal::AtMost(limit) => Some(ours <= limit),
        }
    }
}

pub fn median(samples: &[f64]) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let upper = sorted.get(sorted.len() / 2)?;
    Some(upper.midpoint(sorted[(sorted.len() - 1) / 2]))
}

/// A figure to about three significant digits.
pub fn figure(value: f64) -> String {
    let (value, suffix) = match value.abs() {
        1e6.. => (value / 1e6, " M"),
        1e4.. => (value / 1e3, " k"),
        _ => (value, ""),
    };
    let decimals = match value.abs() {
        0.0 | 100.0.. => 0,
        10.0.. => 1,
        1.0.. => 2,
        _ => 3,
    };
    format!("{value:.decimals$}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ratio_is_against_the_better_peer_in_either_direction() {
        let speed = Row::new("speed", Unit::PerSecond, Goal::Ratio(2.0));
        assert_eq!(speed.ratio(12.0, &[4.0, 8.0]), Some(1.5));
        assert_eq!(speed.is_met(12.0, &[4.0, 8.0]), Some(false));
        let delay = Row::new("delay", Unit::Milliseconds, Goal::Ratio(2.0));
        assert_eq!(delay.ratio(2.0, &[8.0, 4.0]), Some(2.0));
        assert_eq!(delay.is_met(2.0, &[8.0, 4.0]), Some(true));
        assert_eq!(delay.is_met(2.0, &[]), None);
        assert_eq!(delay.ratio(-1.0, &[4.0]), None);
    }

    #[test]
    fn rows_are_chosen_by_whole_words() {
        let row = Row::new("LPUSH+RPOP, pipeline 16", Unit::PerSecond, Goal::None);
        assert!(row.mentions("rpop") && row.mentions("pipeline 16") && row.mentions(&row.name));
        assert!(!row.mentions("pipeline 1") && !row.mentions("PUSH"));
    }

    #[test]
    fn medians_and_figures() {
        assert_eq!(
            (median(&[9.0, 1.0, 2.0]), median(&[1.0, 2.0]), median(&[])),
            (Some(2.0), Some(1.5), None)
        );
        assert_eq!(
            [0.0, 0.0214, 1015.2, 98_120.0, 2.27e6].map(figure),
            ["0", "0.021", "1015", "98.1 k", "2.27 M"]
        );
    }
}
