//! How far the log has got, and what that means for clients.

use std::time::Duration;

use super::{Mode, Writer};
use crate::persist::limits::{MAX_BEHIND, MAX_BEHIND_BYTES, MAX_QUEUED_BYTES};
use crate::persist::{Fsync, Verdict};

/// A run of records that wait for the same step.
#[derive(Clone, Copy)]
pub(super) struct Backlog {
    pub first_sequence: u64,
    pub bytes: u64,
    /// When the writer first saw them. Shards do not read its clock.
    pub since: Option<Duration>,
}

impl Backlog {
    pub fn starting_at(first_sequence: u64) -> Self {
        Self { first_sequence, bytes: 0, since: None }
    }

    pub fn join(older: Option<Self>, newer: Option<Self>) -> Option<Self> {
        match (older, newer) {
            (Some(older), Some(newer)) => Some(Self { bytes: older.bytes + newer.bytes, ..older }),
            _ => older.or(newer),
        }
    }
}

/// The log's figures.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LogStatus {
    /// Whether what is logged now would be recovered.
    pub is_on: bool,
    /// Whether the last sync failed, so that only a snapshot makes the log usable again.
    pub is_broken: bool,
    /// Why writes are refused, if they are.
    pub failure: Option<String>,
    /// The size of the segments that a recovery would replay.
    pub file_bytes: u64,
    /// Records that the kernel has not taken yet.
    pub queued_bytes: u64,
    /// The frames that they will be.
    pub queued_frames: usize,
    /// Records that a power cut could lose, the queued ones included.
    pub unsynced_bytes: u64,
    /// The age of the oldest of those.
    pub lag: Duration,
    /// Finished group commits.
    pub syncs: u64,
    /// Whether the disk is holding up a write now.
    pub is_stalled: bool,
    /// How often it has.
    pub stalls: u64,
}

impl Writer {
    /// The last sequence that is merged.
    pub fn merged(&self) -> u64 {
        self.merge.merged()
    }

    /// Whether records are being kept.
    pub fn is_logging(&self) -> bool {
        self.mode != Mode::Off
    }

    /// Whether replies wait for syncs, those to reads included.
    pub fn is_strict(&self) -> bool {
        self.mode == Mode::On && self.fsync == Fsync::Always
    }

    /// Whether replies wait for the disk however slow it is, so that a caller may as well do the work.
    pub fn is_left_to_callers(&self) -> bool {
        self.is_strict() || (self.mode == Mode::On && self.writes_through)
    }

    /// Whether the kernel has all up to `sequence`.
    pub fn is_written(&self, sequence: u64) -> bool {
        self.last_before(self.unwritten()) >= sequence
    }

    /// Whether frames wait behind a running write.
    pub fn has_frames_in_line(&self) -> bool {
        self.is_writing() && self.writes.queued_frames() > 1
    }

    /// Whether time passing can change what clients may do.
    pub fn is_busy(&self) -> bool {
        self.has_unwritten() || self.is_writing() || self.is_syncing()
    }

    /// Whether a write has started and not finished.
    pub fn is_writing(&self) -> bool {
        self.writes.running_since().is_some()
    }

    /// Whether a write or a sync has started and not finished.
    pub fn is_at_disk(&self) -> bool {
        self.is_writing() || (self.is_syncing() && !self.syncs.is_between_steps())
    }

    fn is_syncing(&self) -> bool {
        !self.syncs.can_begin() && !self.is_broken()
    }

    /// The last sequence that survives a power cut.
    pub fn durable(&self) -> u64 {
        let logged = if self.mode == Mode::On { self.last_before(self.unsynced()) } else { 0 };
        logged.max(self.snapshot_sequence)
    }

    /// Whether the log makes `sequence` durable. None while that is open.
    pub fn will_hold(&self, sequence: u64) -> Option<bool> {
        let is_working = self.mode == Mode::On && !self.is_broken() && !self.writes.is_stuck();
        let holds = self.mode == Mode::On && self.durable() >= sequence;
        (holds || !is_working).then_some(holds)
    }

    /// The last sequence whose replies may go out.
    pub fn released(&self) -> u64 {
        if self.is_strict() {
            self.durable()
        } else if self.mode != Mode::On || self.is_stalled || self.writes.is_stuck() {
            self.merged()
        } else {
            self.last_before(self.unwritten())
        }
    }

    /// Whether a new write may begin.
    pub fn admission(&self) -> Verdict {
        let behind = if self.fsync == Fsync::No { self.unwritten() } else { self.unsynced() };
        let is_busy = self.writes.queued_bytes >= MAX_QUEUED_BYTES && !self.is_stalled;
        if self.mode == Mode::Off {
            Verdict::Go
        } else if self.failure().is_some() {
            Verdict::Refuse
        } else if self.age(behind) >= MAX_BEHIND || bytes(behind) >= MAX_BEHIND_BYTES || is_busy {
            Verdict::Wait
        } else {
            Verdict::Go
        }
    }

    /// Whether a sync has failed, so that only a snapshot makes the log usable again.
    pub fn is_broken(&self) -> bool {
        self.syncs.failure().is_some()
    }

    /// Whether there are records for the driver to write.
    pub fn has_unwritten(&self) -> bool {
        self.writes.queued_bytes > 0
    }

    /// Why the log cannot take writes.
    pub fn failure(&self) -> Option<&str> {
        self.syncs.failure().or(self.writes.failure())
    }

    /// The log's figures.
    pub fn status(&self) -> LogStatus {
        LogStatus {
            is_on: self.mode == Mode::On,
            is_broken: self.is_broken(),
            failure: self.failure().map(str::to_owned),
            file_bytes: self.chain.live_bytes(),
            queued_bytes: self.writes.queued_bytes,
            queued_frames: self.writes.queued_frames(),
            unsynced_bytes: bytes(self.unsynced()),
            lag: self.age(self.unsynced()),
            syncs: self.syncs.rounds,
            is_stalled: self.is_stalled,
            stalls: self.stalls,
        }
    }

    fn unwritten(&self) -> Option<Backlog> {
        self.writes.oldest().map(|oldest| Backlog { bytes: self.writes.queued_bytes, ..oldest })
    }

    fn unsynced(&self) -> Option<Backlog> {
        Backlog::join(self.syncs.backlog(), self.unwritten())
    }

    fn last_before(&self, backlog: Option<Backlog>) -> u64 {
        backlog.map_or(self.merged(), |backlog| backlog.first_sequence - 1)
    }

    fn age(&self, backlog: Option<Backlog>) -> Duration {
        backlog.and_then(|backlog| backlog.since).map_or(Duration::ZERO, |since| self.now - since)
    }
}

fn bytes(backlog: Option<Backlog>) -> u64 {
    backlog.map_or(0, |backlog| backlog.bytes)
}
