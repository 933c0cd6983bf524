//! Carries out what the writer decides, on a disk and a queue.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::Log;
use super::folder::Folder;
use super::format::SegmentHeader;
use super::writer::{SyncOp, WriteOp};
use crate::sys::disk::File;
use crate::sys::queue::{Done, Queue};

/// The log's hands. One thread calls [`Driver::step`] over and over.
pub struct Driver {
    log: Arc<Log>,
    folder: Folder,
    queue: Box<dyn Queue>,
    segments: BTreeMap<u64, Arc<dyn File>>,
    directory: Option<Arc<dyn File>>,
    done: Option<Done>,
}

impl Driver {
    /// A driver that the log wakes when it has work.
    pub fn new(log: Arc<Log>, folder: Folder, queue: Box<dyn Queue>) -> Self {
        log.state.lock().driver = queue.waker();
        Self { log, folder, queue, segments: BTreeMap::new(), directory: None, done: None }
    }

    /// Reports what has finished, starts what is due, and waits. False once the log is closed.
    pub fn step(&mut self, now: Duration) -> bool {
        let mut state = self.log.state.lock();
        let writer = &mut state.writer;
        writer.tick(now);
        match self.done.take() {
            Some(Done::Write(frame, result)) => writer.finish_write(frame, result),
            Some(Done::Sync(result)) => writer.finish_sync(result),
            None => {}
        }
        let (write, sync, timeout) =
            (writer.poll_write(), writer.poll_sync(), writer.poll_timeout());
        let (oldest_open, is_closed) = (writer.oldest_open_segment(), writer.is_closed());
        // The end of a write brings the driver back anyway.
        state.is_driver_awake = state.writer.is_writing();
        self.log.publish(state, false);

        match sync {
            Some(SyncOp::Segment(number)) => self.queue.sync(self.segments[&number].clone()),
            Some(SyncOp::Directory) => {
                self.queue.sync(self.directory.clone().expect("opened with the first segment"));
            }
            None => {}
        }
        if is_closed {
            return false;
        }
        self.done = write.and_then(|write| self.start(write));
        self.segments.retain(|number, _| *number >= oldest_open);
        if self.done.is_none() {
            self.done = self.queue.wait(timeout);
        }
        true
    }

    fn start(&mut self, write: WriteOp) -> Option<Done> {
        let result = match write {
            WriteOp::Create(header) => self.create(header),
            WriteOp::Reserve { at, length_bytes } => {
                self.segments[&at.segment].reserve(at.offset, length_bytes)
            }
            WriteOp::Append { segment, offset, synced, mut frame } => {
                segment.seal_frame(&mut frame, offset, synced);
                self.queue.write(self.segments[&segment.number].clone(), frame, offset);
                return None;
            }
        };
        Some(Done::Write(Vec::new(), result))
    }

    fn create(&mut self, header: SegmentHeader) -> io::Result<()> {
        if let Some(previous) = self.segments.get(&(header.number - 1)) {
            // This only gives back reserved room, which a full disk needs for the new file.
            let _ = previous.truncate(header.previous_bytes);
        }
        self.directory = Some(self.folder.disk.open(&self.folder.path)?);
        let file = self.folder.disk.create(&self.folder.segment(header.number))?;
        file.write_at(&header.encode(), 0)?;
        self.segments.insert(header.number, file);
        Ok(())
    }
}
