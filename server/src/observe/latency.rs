//! The latest spikes of latency, by their cause.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::time::{Duration, UNIX_EPOCH};

const MAX_SAMPLES: usize = 160;

/// The spikes of one kind of event.
#[derive(Default)]
pub struct History {
    /// The Unix time and the milliseconds of each second's worst, oldest first.
    pub samples: VecDeque<(u64, u64)>,
    /// The worst of all time.
    pub worst_ms: u64,
}

/// See the module's description.
#[derive(Default)]
pub struct Spikes {
    /// By the event's name.
    pub events: BTreeMap<&'static str, History>,
    seen_forks: u64,
}

impl Spikes {
    pub(super) fn note(&mut self, event: &'static str, time: Duration) {
        let (history, ms) = (self.events.entry(event).or_default(), time.as_millis() as u64);
        let now_s = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        history.worst_ms = history.worst_ms.max(ms);
        match history.samples.back_mut() {
            Some((at_s, worst_ms)) if *at_s == now_s => *worst_ms = ms.max(*worst_ms),
            _ => history.samples.push_back((now_s, ms)),
        }
        if history.samples.len() > MAX_SAMPLES {
            history.samples.pop_front();
        }
    }

    /// Notes the pause of the latest of so many forks, if that one is new.
    pub(super) fn note_forks(&mut self, forks: u64, pause: Duration, threshold: Duration) {
        if mem::replace(&mut self.seen_forks, forks) != forks && pause >= threshold {
            self.note("fork", pause);
        }
    }
}
