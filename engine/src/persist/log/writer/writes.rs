//! From merged records to written frames, one operation at a time.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::time::Duration;

use super::chain::Chain;
use super::{Append, Backlog};
use crate::persist::limits::{
    FRAME_BYTES, LONG_FRAME_BYTES, MAX_ROOM_BYTES, MIN_ROOM_BYTES, RETRY, SHORT_FRAME_BYTES,
};
use crate::persist::log::format::{FRAME_HEADER_BYTES, Place, SegmentHeader};
use crate::record::Records;

const SPARE_BUFFERS: usize = 2;

/// The next thing to do to the log's files, other than syncing.
pub enum WriteOp {
    /// Create a segment with this header, and trim the previous one to its length.
    Create(SegmentHeader),
    /// Set room aside.
    Reserve {
        /// Where the room starts.
        at: Place,
        /// Its size.
        length_bytes: u64,
    },
    /// Fill this part of the room with zeros.
    Zero(Range<u64>),
    /// Seal a frame and write it.
    Append(Append),
}

/// Whole turns that will be one frame.
struct Group {
    segment: u64,
    /// None in a frame without records.
    backlog: Option<Backlog>,
    /// Empty while the frame is being written.
    frame: Records,
    /// A group that was tried once keeps its length, so that a retry covers the failed bytes.
    is_closed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Task {
    Create(u64),
    Reserve { end: u64 },
    Zero { end: u64 },
    Append,
}

struct Failure {
    cause: String,
    retry_at: Duration,
}

#[derive(Default)]
pub(super) struct Writes {
    groups: VecDeque<Group>,
    spare: Vec<Vec<u8>>,
    running: Option<(Task, Duration)>,
    write_failure: Option<Failure>,
    room_failure: Option<Failure>,
    reserved_end: u64,
    zeroed_end: u64,
    last_frame_bytes: u64,
    pub written: Place,
    pub queued_bytes: u64,
}

impl Writes {
    pub fn new(first_segment: u64) -> Self {
        Self { written: Place::before(first_segment), ..Self::default() }
    }

    pub fn push(&mut self, segment: u64, sequence: u64, records: &Records) {
        let has_room = |group: &Group| {
            group.segment == segment && !group.is_closed && group.frame.len() < FRAME_BYTES
        };
        if !self.groups.back().is_some_and(has_room) {
            self.begin_group(segment);
        }
        let group = self.groups.back_mut().expect("an open group");
        group.frame.extend(records);
        group.backlog.get_or_insert(Backlog::starting_at(sequence)).bytes += records.len() as u64;
        self.queued_bytes += records.len() as u64;
    }

    /// Queues a frame that only carries the synced place.
    pub fn push_empty(&mut self) {
        self.begin_group(self.written.segment);
    }

    fn begin_group(&mut self, segment: u64) {
        let mut frame = self.spare.pop().unwrap_or_default();
        frame.resize(FRAME_HEADER_BYTES, 0);
        self.groups.push_back(Group {
            segment,
            backlog: None,
            frame: frame.into(),
            is_closed: false,
        });
    }

    /// The oldest records that are not written.
    pub fn oldest(&self) -> Option<Backlog> {
        self.groups.iter().find_map(|group| group.backlog)
    }

    /// Starts the clock of records that came since the last call.
    pub fn stamp(&mut self, now: Duration) {
        let backlogs = self.groups.iter_mut().rev().filter_map(|group| group.backlog.as_mut());
        backlogs.take_while(|new| new.since.is_none()).for_each(|new| new.since = Some(now));
    }

    pub fn queued_frames(&self) -> usize {
        self.groups.len()
    }

    pub fn is_drained(&self, chain: &Chain) -> bool {
        self.running.is_none() && self.groups.is_empty() && self.next_to_create(chain).is_none()
    }

    pub fn is_creating(&self, segment: u64) -> bool {
        matches!(self.running, Some((Task::Create(number), _)) if number == segment)
    }

    pub fn running_since(&self) -> Option<Duration> {
        self.running.map(|(_, since)| since)
    }

    /// Whether frames are held up by an error, as opposed to room running short.
    pub fn is_stuck(&self) -> bool {
        self.write_failure.is_some()
    }

    pub fn failure(&self) -> Option<&str> {
        self.write_failure.as_ref().or(self.room_failure.as_ref()).map(|failure| &*failure.cause)
    }

    pub fn retry_at(&self) -> Option<Duration> {
        let failure = self.write_failure.as_ref().or(self.room_failure.as_ref());
        failure.filter(|_| self.running.is_none()).map(|failure| failure.retry_at)
    }

    fn next_to_create(&self, chain: &Chain) -> Option<u64> {
        let next = self.written.segment + u64::from(self.written.offset > 0);
        let needed_below = self.groups.front().map_or(chain.next_number(), |next| next.segment + 1);
        (next < needed_below).then_some(next)
    }

    /// What should be done next, if anything.
    pub fn plan(
        &mut self,
        chain: &Chain,
        wants_room: bool,
        zeros_bytes: u64,
        now: Duration,
    ) -> Option<Task> {
        if self.running.is_some() {
            return None;
        }
        self.skip_covered(chain.covered_below());
        self.room_failure.take_if(|_| !wants_room);
        let is_due = |failure: &Option<Failure>| failure.as_ref().is_none_or(|f| now >= f.retry_at);
        if !is_due(&self.write_failure) {
            return None;
        }
        let offset = self.written.offset;
        let room_bytes = (4 * self.last_frame_bytes).clamp(MIN_ROOM_BYTES, MAX_ROOM_BYTES);
        let lacks_room = self.room_failure.is_some() || self.reserved_end < offset + room_bytes;
        if let Some(number) = self.next_to_create(chain) {
            Some(Task::Create(number))
        } else if wants_room && lacks_room && is_due(&self.room_failure) {
            Some(Task::Reserve { end: offset + 2 * room_bytes })
        } else {
            let record_bytes = self.groups.front()?.backlog.map(|backlog| backlog.bytes);
            let is_short = |bytes: u64| bytes.max(self.last_frame_bytes) <= SHORT_FRAME_BYTES;
            let has_room = wants_room && !lacks_room;
            let lacks_zeros = zeros_bytes > 0 && self.zeroed_end <= offset;
            Some(match has_room && lacks_zeros && record_bytes.is_some_and(is_short) {
                true => Task::Zero { end: offset + zeros_bytes },
                false => Task::Append,
            })
        }
    }

    /// Starts what was just planned.
    pub fn start(
        &mut self,
        task: Task,
        chain: &mut Chain,
        synced: Place,
        now: Duration,
    ) -> Option<WriteOp> {
        let at = self.written;
        let op = match task {
            Task::Create(number) => {
                let previous_bytes =
                    chain.get(number - 1).map_or(0, |previous| previous.file_bytes);
                WriteOp::Create(SegmentHeader { previous_bytes, ..chain.get(number)?.header })
            }
            Task::Reserve { end } => WriteOp::Reserve { at, length_bytes: end - at.offset },
            Task::Zero { end } => WriteOp::Zero(at.offset..end),
            Task::Append => {
                let (segment, group) = (chain.get(at.segment)?.header, &mut self.groups[0]);
                group.is_closed = true;
                let frame = std::mem::take(&mut group.frame);
                WriteOp::Append(Append { segment, offset: at.offset, synced, frame })
            }
        };
        self.running = Some((task, now));
        Some(op)
    }

    /// Drops what a snapshot has made needless: on a full disk that is the way out.
    fn skip_covered(&mut self, covered_below: u64) {
        if self.written.segment < covered_below {
            self.groups.retain(|group| group.segment >= covered_below);
            let backlogs = self.groups.iter().filter_map(|group| group.backlog);
            self.queued_bytes = backlogs.map(|backlog| backlog.bytes).sum();
            self.written = Place::before(covered_below);
            self.write_failure = None;
        }
    }

    /// Ends the running operation. Returns the records that it wrote, if any.
    pub fn finish(
        &mut self,
        chain: &mut Chain,
        frame: Records,
        result: io::Result<()>,
        now: Duration,
    ) -> Option<Backlog> {
        let (running, _) = self.running.take().expect("a running operation");
        let failure =
            |error: io::Error| Failure { cause: error.to_string(), retry_at: now + RETRY };
        let mut backlog = None;
        match (running, result) {
            (Task::Reserve { .. }, Err(error)) if is_out_of_room(&error) => {
                self.room_failure = Some(failure(error));
                return None;
            }
            // A file system that cannot reserve still takes writes.
            (Task::Reserve { end }, _) => {
                (self.reserved_end, self.room_failure) = (end, None);
                return None;
            }
            // Zeros only make syncs quicker.
            (Task::Zero { end }, _) => {
                self.zeroed_end = end;
                return None;
            }
            (_, Err(error)) => {
                if let Task::Append = running {
                    self.groups[0].frame = frame;
                }
                self.write_failure = Some(failure(error));
                return None;
            }
            (Task::Create(number), Ok(())) => {
                (self.written, self.reserved_end, self.zeroed_end) = (Place::inside(number), 0, 0);
            }
            (Task::Append, Ok(())) => {
                backlog = self.groups.pop_front().and_then(|group| group.backlog);
                self.queued_bytes -= backlog.map_or(0, |backlog| backlog.bytes);
                self.last_frame_bytes = frame.len() as u64;
                self.written.offset += frame.len() as u64;
                let buffer = frame.into_buffer();
                if self.spare.len() < SPARE_BUFFERS && buffer.capacity() <= LONG_FRAME_BYTES {
                    self.spare.push(buffer);
                }
            }
        }
        self.write_failure = None;
        if let Some(segment) = chain.get(self.written.segment) {
            segment.file_bytes = self.written.offset;
        }
        backlog
    }
}

fn is_out_of_room(error: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge)
}
