//! Carries out what the writer decides, on a disk and a queue.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::{Duration, Instant};

use super::Log;
use super::folder::Folder;
use super::format::{Place, SegmentHeader};
use super::writer::WriteOp;
use crate::persist::limits::{IDLE, LINGER};
use crate::record::Records;
use crate::sys::disk::File;
use crate::sys::queue::{Done, Queue};

/// The page cache keeps a longer write as one unit, which makes each small change to it slower.
static ZEROS: [u8; 64 << 10] = [0; _];

/// The log's hands. One thread calls [`Driver::step`] over and over.
pub struct Driver {
    log: Arc<Log>,
    folder: Folder,
    queue: Box<dyn Queue>,
    /// The segment that it created last, which takes the writes.
    newest: Option<(u64, Arc<dyn File>)>,
    is_writing: bool,
    /// The log's count of waiting callers, when it last lingered.
    callers_seen: u64,
    done: Option<Done<Records>>,
}

impl Driver {
    /// A driver that the log wakes when it has work.
    pub fn new(log: Arc<Log>, folder: Folder, queue: Box<dyn Queue>) -> Self {
        log.state.lock().driver = queue.waker();
        Self { log, folder, queue, newest: None, is_writing: false, callers_seen: 0, done: None }
    }

    /// Reports what has finished, starts what is due, and waits. False once the log is closed.
    pub fn step(&mut self, now: Duration) -> bool {
        let callers = self.log.waiting_callers.load(Acquire);
        let mut state = self.log.state.lock();
        let writer = &mut state.writer;
        writer.tick(now);
        match self.done.take() {
            Some(Done::Write(frame, result)) => {
                writer.finish_write(frame, result);
                self.is_writing = false;
            }
            Some(Done::Sync(result)) => writer.finish_sync(result),
            None => {}
        }
        let write = writer.poll_write();
        // A caller's own sync is two thread switches shorter.
        let has_followers = state.followers > 0;
        let writer = &mut state.writer;
        let sync = if has_followers { None } else { writer.poll_sync() };
        let due_at = writer.due_at().filter(|_| !has_followers);
        let (oldest_open, is_closed) = (writer.oldest_open_segment(), writer.is_closed());
        let end = writer.settled_end().filter(|_| is_closed);
        if has_followers && !writer.is_at_disk() {
            self.log.disk_is_free.notify_all();
        }
        self.is_writing |= write.is_some();
        state.is_driver_owed = !self.is_writing && state.writer.has_frames_in_line();
        // Looking again by itself spares a busy caller the cost of waking it after each write.
        let look_at = (state.busy_callers > 0 || has_followers).then_some(now + IDLE);
        state.driver_due_at = due_at.into_iter().chain(look_at).min();
        let timeout = state.driver_due_at.map(|due_at| due_at.saturating_sub(now));
        let sync = sync.map(|sync| state.files.to_sync(sync));
        let unused = state.files.take_older(oldest_open);
        let lingers = !self.is_writing && callers != self.callers_seen;
        // The end of a write, or of lingering, brings the driver back anyway.
        state.is_driver_awake = self.is_writing || lingers;
        self.log.publish(state, false);

        sync.into_iter().for_each(|file| self.queue.sync(file));
        if is_closed {
            end.into_iter().for_each(|end| self.trim(end));
            return false;
        }
        self.done = write.and_then(|write| self.start(write));
        self.newest.take_if(|(number, _)| *number < oldest_open);
        drop(unused);
        if self.done.is_none() {
            let timeout = if lingers { Some(Duration::ZERO) } else { timeout };
            self.done = self.queue.wait(timeout).map(Done::convert);
        }
        if lingers && self.done.is_none() {
            self.linger(callers);
        }
        true
    }

    /// A caller that has just been served often comes right back, and waking this thread takes
    /// several times as long as its write.
    fn linger(&mut self, callers: u64) {
        let until = Instant::now() + LINGER;
        while self.log.waiting_callers.load(Acquire) == callers && Instant::now() < until {
            std::thread::yield_now();
        }
        self.callers_seen = callers;
    }

    fn start(&mut self, write: WriteOp) -> Option<Done<Records>> {
        let result = match write {
            WriteOp::Create(header) => self.create(header),
            WriteOp::Reserve { at, length_bytes } => self.newest().reserve(at.offset, length_bytes),
            WriteOp::Zero(range) => range.clone().step_by(ZEROS.len()).try_for_each(|offset| {
                let length = ZEROS.len().min((range.end - offset) as usize);
                self.newest().write_at(&ZEROS[..length], offset)
            }),
            WriteOp::Append(append) if append.is_long() => {
                let (frame, result) = append.write_to(&**self.newest());
                return Some(Done::Write(frame, result));
            }
            WriteOp::Append(append) => {
                let (frame, offset) = append.seal();
                self.queue.write(self.newest().clone(), frame, offset);
                return None;
            }
        };
        Some(Done::Write(Records::default(), result))
    }

    fn newest(&self) -> &Arc<dyn File> {
        &self.newest.as_ref().expect("a segment is created first").1
    }

    /// Gives back the room after a segment's last frame. If that fails, it is read as a torn tail.
    fn trim(&self, end: Place) {
        if let Some((_, file)) = self.newest.as_ref().filter(|(number, _)| *number == end.segment) {
            let _ = file.truncate(end.offset);
        }
    }

    fn create(&mut self, header: SegmentHeader) -> io::Result<()> {
        // A full disk needs that room for the new file.
        self.trim(Place { segment: header.number - 1, offset: header.previous_bytes });
        let directory = self.folder.disk.open(&self.folder.path)?;
        let file = self.folder.disk.create(&self.folder.segment(header.number))?;
        file.write_at(&header.encode(), 0)?;
        let _replaced = self.log.state.lock().files.add(header.number, file.clone(), directory);
        self.newest = Some((header.number, file));
        Ok(())
    }
}
