//! From written frames to durable ones, in rounds that each commit all written before them.

use std::io;
use std::time::Duration;

use super::Backlog;
use crate::persist::log::format::Place;

/// The next thing to sync.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SyncOp {
    /// The file of this segment.
    Segment(u64),
    /// The log's directory.
    Directory,
}

struct Round {
    target: Place,
    backlog: Option<Backlog>,
    step: SyncOp,
    is_running: bool,
}

/// A sync that failed. The kernel may have dropped those pages, so only a snapshot repairs it.
struct Breakage {
    cause: String,
    last_segment: u64,
}

#[derive(Default)]
pub(super) struct Syncs {
    /// Written, and in no round yet.
    waiting: Option<Backlog>,
    round: Option<Round>,
    breakage: Option<Breakage>,
    pub synced: Place,
    pub last_start: Duration,
    pub last_end: Duration,
    pub rounds: u64,
}

impl Syncs {
    pub fn new(first_segment: u64) -> Self {
        Self { synced: Place::before(first_segment), ..Self::default() }
    }

    pub fn add(&mut self, written: Backlog) {
        self.waiting = Backlog::join(self.waiting, Some(written));
    }

    pub fn waiting(&self) -> Option<Backlog> {
        self.waiting
    }

    /// All that is written and not durable.
    pub fn backlog(&self) -> Option<Backlog> {
        Backlog::join(self.round.as_ref().and_then(|round| round.backlog), self.waiting)
    }

    pub fn can_begin(&self) -> bool {
        self.round.is_none() && self.breakage.is_none()
    }

    pub fn is_between_steps(&self) -> bool {
        self.round.as_ref().is_some_and(|round| !round.is_running)
    }

    /// Whether a segment has been created since the last round.
    pub fn has_new_segment(&self, written: Place) -> bool {
        written.offset > 0 && self.synced <= Place::before(written.segment)
    }

    pub fn failure(&self) -> Option<&str> {
        self.breakage.as_ref().map(|breakage| &*breakage.cause)
    }

    pub fn is_broken_at(&self, segment: u64) -> bool {
        self.breakage.as_ref().is_some_and(|breakage| breakage.last_segment >= segment)
    }

    pub fn begin(&mut self, target: Place, now: Duration) {
        let (backlog, step) = (self.waiting.take(), SyncOp::Segment(self.synced.segment));
        self.round = Some(Round { target, backlog, step, is_running: false });
        self.last_start = now;
    }

    pub fn poll(&mut self) -> Option<SyncOp> {
        self.round.take_if(|round| !round.is_running && round.target <= self.synced);
        let round = self.round.as_mut().filter(|round| !round.is_running)?;
        if let SyncOp::Segment(number) = &mut round.step {
            *number = self.synced.segment.max(*number);
        }
        round.is_running = true;
        Some(round.step)
    }

    pub fn finish(&mut self, result: io::Result<()>, now: Duration) {
        let mut round = self.round.take().expect("a running sync");
        if round.target <= self.synced {
            return; // A snapshot has overtaken it.
        }
        if let Err(error) = result {
            self.waiting = Backlog::join(round.backlog, self.waiting);
            let (cause, last_segment) = (error.to_string(), round.target.segment);
            self.breakage = Some(Breakage { cause, last_segment });
            return;
        }
        round.step = match round.step {
            SyncOp::Segment(number) if number < round.target.segment => SyncOp::Segment(number + 1),
            SyncOp::Segment(_) if self.has_new_segment(round.target) => SyncOp::Directory,
            _ => {
                (self.synced, self.last_end) = (round.target, now);
                self.rounds += 1;
                return;
            }
        };
        self.round = Some(Round { is_running: false, ..round });
    }

    /// Counts all before a segment as durable, since a snapshot holds it.
    pub fn cover(&mut self, below: u64, written: Place) {
        self.synced = self.synced.max(Place::before(below));
        self.breakage.take_if(|breakage| breakage.last_segment < below);
        self.waiting.take_if(|_| written <= self.synced);
    }
}
