//! The log's writer as a state machine. It does no I/O and reads no clock.
//!
//! `append` and the `finish_*` calls are its inputs, the `poll_*` calls its outputs.

mod append;
mod chain;
mod progress;
mod syncs;
#[cfg(test)]
mod tests;
mod writes;

use std::io;
use std::time::Duration;

use super::format::Place;
use super::merge::Merge;
use crate::persist::Fsync;
use crate::persist::limits::{EARLY_SYNC_BYTES, IDLE, STALL, SYNC_INTERVAL, ZEROS_BYTES};
use crate::persist::link::Link;
use crate::record::Records;
pub use append::Append;
pub use chain::{Chain, Segment};
use progress::Backlog;
pub use progress::LogStatus;
pub use syncs::SyncOp;
use syncs::Syncs;
pub use writes::WriteOp;
use writes::{Task, Writes};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Off,
    /// Logging, but recovery cannot use it until a snapshot leads into it.
    Starting,
    On,
}

/// The point in the history at which a snapshot is taken.
pub struct Cut {
    /// What the snapshot must say about the log.
    pub link: Link,
    sequence: u64,
}

/// Decides what to write and sync, and which replies may go out.
pub struct Writer {
    merge: Merge,
    chain: Chain,
    writes: Writes,
    syncs: Syncs,
    mode: Mode,
    fsync: Fsync,
    segment_bytes: u64,
    now: Duration,
    snapshot_sequence: u64,
    /// Somebody waits for this sequence to be durable.
    wanted_sequence: u64,
    /// Records are written that no later frame calls synced.
    is_in_doubt: bool,
    is_closing: bool,
    /// No reply goes ahead of the kernel, however long that takes.
    writes_through: bool,
    is_stalled: bool,
    stalls: u64,
    pub(super) tap: Option<std::sync::Arc<dyn crate::exec::Tap>>,
}

impl Writer {
    /// A writer whose log continues `chain` in a new segment, if it is on.
    pub fn new(mut chain: Chain, is_on: bool, fsync: Fsync, segment_bytes: u64) -> Self {
        let first_segment = chain.next_number();
        if is_on {
            chain.extend();
        }
        Self {
            merge: Merge::default(),
            chain,
            writes: Writes::new(first_segment),
            syncs: Syncs::new(first_segment),
            mode: if is_on { Mode::On } else { Mode::Off },
            fsync,
            segment_bytes,
            now: Duration::ZERO,
            snapshot_sequence: 0,
            wanted_sequence: 0,
            is_in_doubt: false,
            is_closing: false,
            writes_through: false,
            is_stalled: false,
            stalls: 0,
            tap: None,
        }
    }

    /// Takes one of the pieces of a sequence.
    pub fn append(&mut self, sequence: u64, pieces: usize, records: &Records) {
        // This closure sees the whole history in order, whether or not the log is on.
        self.merge.add(sequence, pieces, records, |sequence, records| {
            let has_writes =
                !records.is_empty() && self.tap.as_ref().is_none_or(|tap| tap.take(records));
            if self.mode == Mode::Off || !has_writes {
                return;
            }
            if self.chain.newest().is_none_or(|full| full.record_bytes >= self.segment_bytes) {
                self.chain.extend();
            }
            let segment = self.chain.newest().expect("a planned segment");
            segment.record_bytes += records.len() as u64;
            self.writes.push(segment.header.number, sequence, records);
        });
    }

    /// Changes when the log is synced.
    pub fn set_fsync(&mut self, fsync: Fsync) {
        self.fsync = fsync;
    }

    /// Makes replies wait out a stalled disk from now on, under every policy.
    pub fn write_through(&mut self) {
        self.writes_through = true;
    }

    /// Syncs as soon as `sequence` is written, whatever the policy.
    pub fn want_durable(&mut self, sequence: u64) {
        self.wanted_sequence = self.wanted_sequence.max(sequence);
    }

    /// Stops logging. What the log holds is still written, synced and recovered.
    pub fn turn_off(&mut self) {
        self.mode = Mode::Off;
    }

    /// Writes and syncs what is left; see [`Self::is_closed`].
    pub fn close(&mut self) {
        self.is_closing = true;
    }

    /// Starts a new segment for a snapshot of all that is merged. Can turn the log on.
    pub fn cut(&mut self, wants_log: bool) -> Cut {
        if self.mode != Mode::Off {
            let newest = self.chain.newest().expect("a planned segment");
            if newest.record_bytes > 0 || self.syncs.is_broken_at(newest.header.number) {
                self.chain.extend();
            }
        } else if wants_log {
            self.mode = Mode::Starting;
            self.chain.extend_after_gap();
        }
        Cut { link: self.chain.link(self.mode != Mode::Off), sequence: self.merge.merged() }
    }

    /// Notes that the snapshot of a cut is durable.
    pub fn cover(&mut self, cut: &Cut) {
        self.chain.cover(cut.link.segment);
        self.syncs.cover(cut.link.segment, self.writes.written);
        self.snapshot_sequence = cut.sequence;
        if self.mode == Mode::Starting && cut.link.tag.is_some() {
            self.mode = Mode::On;
        }
    }

    /// The segments whose files may be deleted.
    pub fn removable(&self) -> Vec<u64> {
        // A file that is being created would come back after its removal.
        let is_in_use = |number: u64| self.writes.is_creating(number);
        self.chain.covered().take_while(|number| !is_in_use(*number)).collect()
    }

    /// Whether a snapshot holds all that the log does, and no segment is to follow it.
    pub fn needs_no_segment(&self) -> bool {
        self.chain.covered_below() == self.chain.next_number()
    }

    /// Notes that the files of the segments up to `number` are gone for good.
    pub fn forget_through(&mut self, number: u64) {
        self.chain.forget_through(number);
    }

    /// The newest segment that recovery must find.
    pub fn newest_durable_segment(&self) -> Option<u64> {
        let Place { segment, offset } = self.syncs.synced;
        (offset > 0 && self.mode == Mode::On).then_some(segment)
    }

    /// Files of older segments than this are no longer used.
    pub fn oldest_open_segment(&self) -> u64 {
        self.syncs.synced.segment
    }

    /// Tells the time.
    pub fn tick(&mut self, now: Duration) {
        self.now = self.now.max(now);
        self.writes.stamp(self.now);
    }

    /// The next write to start.
    pub fn poll_write(&mut self) -> Option<WriteOp> {
        if self.doubt_ends_at().is_some_and(|due| due <= self.now) {
            self.writes.push_empty();
            self.is_in_doubt = false;
        }
        self.poll_task(|_| true)
    }

    /// The next write to start, only if that is a frame.
    pub fn poll_append(&mut self) -> Option<Append> {
        match self.poll_task(|task| *task == Task::Append)? {
            WriteOp::Append(append) => Some(append),
            _ => unreachable!("no other task is started"),
        }
    }

    fn poll_task(&mut self, accepts: impl FnOnce(&Task) -> bool) -> Option<WriteOp> {
        let wants_room = self.mode != Mode::Off && !self.is_closing;
        let zeros_bytes = if self.is_strict() { ZEROS_BYTES.min(self.segment_bytes) } else { 0 };
        let task =
            self.writes.plan(&self.chain, wants_room, zeros_bytes, self.now).filter(accepts)?;
        self.writes.start(task, &mut self.chain, self.syncs.synced, self.now)
    }

    /// Ends the write that was started, giving back its frame if it had one.
    pub fn finish_write(&mut self, frame: Records, result: io::Result<()>) {
        let written = self.writes.finish(&mut self.chain, frame, result, self.now);
        if let Some(written) = written.filter(|_| self.writes.written > self.syncs.synced) {
            self.syncs.add(written);
            self.is_in_doubt = true;
        }
        // Replies would otherwise wait for all that piled up during the stall.
        self.is_stalled &= self.writes.queued_frames() > 1;
    }

    /// The next sync to start.
    pub fn poll_sync(&mut self) -> Option<SyncOp> {
        if self.sync_due_at().is_some_and(|due| due <= self.now) {
            self.syncs.begin(self.writes.written, self.now);
        }
        self.syncs.poll()
    }

    /// Ends the sync that was started.
    pub fn finish_sync(&mut self, result: io::Result<()>) {
        self.syncs.finish(result, self.now);
    }

    /// When something other than a waiting frame is next due, if no input comes.
    pub fn due_at(&self) -> Option<Duration> {
        let next_step = self.syncs.is_between_steps().then_some(self.now);
        let deadlines =
            [next_step, self.sync_due_at(), self.doubt_ends_at(), self.writes.retry_at()];
        deadlines.into_iter().flatten().min()
    }

    /// When the running write will have taken long enough to be a stall.
    pub fn stall_due_at(&self) -> Option<Duration> {
        let may_stall = !self.is_stalled && !self.writes_through;
        self.writes.running_since().filter(|_| may_stall).map(|since| since + STALL)
    }

    /// Lets replies go out ahead of the disk, if the write that was due then still runs.
    pub fn declare_stall(&mut self, due: Duration) {
        if self.stall_due_at() == Some(due) {
            self.is_stalled = true;
            self.stalls += 1;
        }
    }

    /// Whether a closing log has done all that it can.
    pub fn is_closed(&self) -> bool {
        let is_synced = self.writes.written <= self.syncs.synced && !self.has_doubt();
        let is_finished = is_synced && self.writes.is_drained(&self.chain);
        self.is_closing && (is_finished || self.writes.is_stuck() || self.is_broken())
    }

    /// Where the log ends, if no frame is waiting or half written.
    pub fn settled_end(&self) -> Option<Place> {
        self.writes.is_drained(&self.chain).then_some(self.writes.written)
    }

    fn sync_due_at(&self) -> Option<Duration> {
        let written = self.writes.written;
        if !self.syncs.can_begin() || written <= self.syncs.synced {
            return None;
        }
        if self.is_closing || self.syncs.has_new_segment(written) {
            return Some(self.now);
        }
        let waiting = self.syncs.waiting()?;
        match self.fsync {
            _ if waiting.first_sequence <= self.wanted_sequence => Some(self.now),
            _ if self.mode == Mode::Off => Some(self.now),
            Fsync::Always => Some(self.now),
            Fsync::EverySecond if waiting.bytes >= EARLY_SYNC_BYTES => Some(self.now),
            Fsync::EverySecond => Some(self.syncs.last_start + SYNC_INTERVAL),
            Fsync::No => None,
        }
    }

    fn has_doubt(&self) -> bool {
        self.is_in_doubt && self.syncs.synced.offset > 0
    }

    fn doubt_ends_at(&self) -> Option<Duration> {
        let is_idle =
            self.writes.written == self.syncs.synced && self.writes.is_drained(&self.chain);
        let delay = if self.is_closing { Duration::ZERO } else { IDLE };
        (is_idle && self.has_doubt()).then_some(self.syncs.last_end + delay)
    }
}
