//! The queue on io_uring.
#![allow(unsafe_code)]

use std::fs;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use io_uring::types::{Fd, FsyncFlags, SubmitArgs, Timespec};
use io_uring::{IoUring, cqueue, opcode, squeue};

use super::{Done, Queue};
use crate::sys::disk::File;

/// Most file systems pass a buffered write from the ring to a kernel thread. A client that waits
/// for one short frame would notice those two extra thread switches, so short frames skip the ring.
const MIN_RING_WRITE_BYTES: usize = 32 << 10;

const WRITE: u64 = 0;
const SYNC: u64 = 1;
const BELL: u64 = 2;

/// Writes and syncs through a ring of its own.
pub struct RingQueue {
    ring: IoUring,
    bell: Arc<Bell>,
    is_listening: bool,
    writing: Option<(Arc<dyn File>, Vec<u8>, u64)>,
    syncing: Option<Arc<dyn File>>,
    written: Option<Done>,
}

/// An eventfd. Each write to it fires the ring's poll again, so nobody needs to read it.
struct Bell(fs::File);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        // The counter takes 2^64 writes to fill.
        let _ = (&self.0).write(&1u64.to_ne_bytes());
    }
}

impl RingQueue {
    /// Fails where io_uring is blocked or older than Linux 5.13.
    pub fn new() -> io::Result<Self> {
        let ring = IoUring::builder().dontfork().build(8)?;
        // Multishot polls have no feature flag, but came in the same release as this one.
        if !ring.params().is_feature_resource_tagging() {
            return Err(io::Error::other("io_uring lacks multishot polls"));
        }
        // SAFETY: the call takes no pointer.
        let bell = match unsafe { libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK) } {
            -1 => return Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, and nothing else owns it.
            descriptor => Arc::new(Bell(unsafe { fs::File::from_raw_fd(descriptor) })),
        };
        Ok(Self { ring, bell, is_listening: false, writing: None, syncing: None, written: None })
    }

    /// The caller keeps whatever `entry` points to until its completion.
    unsafe fn submit(&mut self, entry: squeue::Entry) {
        // SAFETY: passed on to the caller.
        unsafe { self.ring.submission().push(&entry) }.expect("at most three entries are queued");
        // An entry that this fails to hand over stays queued for the next wait.
        let _ = self.ring.submit();
    }

    /// The kernel's workers would otherwise ignore the process's CPU affinity.
    fn confine_workers(&self) {
        // SAFETY: zeroes are a valid CPU set, and the kernel writes no more than its size.
        let cpus = unsafe {
            let mut cpus: libc::cpu_set_t = std::mem::zeroed();
            libc::sched_getaffinity(0, size_of_val(&cpus), &mut cpus);
            cpus
        };
        let _ = self.ring.submitter().register_iowq_aff(&cpus);
    }

    fn listen(&mut self) {
        let poll = opcode::PollAdd::new(Fd(self.bell.0.as_raw_fd()), libc::POLLIN as u32);
        // SAFETY: a poll points to no memory.
        unsafe { self.submit(poll.multi(true).build().user_data(BELL)) };
        self.confine_workers();
        self.is_listening = true;
    }

    fn finish(&mut self, entry: &cqueue::Entry) -> Option<Done> {
        let count = usize::try_from(entry.result());
        let count = count.map_err(|_| io::Error::from_raw_os_error(-entry.result()));
        match entry.user_data() {
            WRITE => {
                let (file, bytes, offset) = self.writing.take()?;
                // Writing the rest of a short write completes it, or tells why it was short.
                let result =
                    count.and_then(|count| file.write_at(&bytes[count..], offset + count as u64));
                Some(Done::Write(bytes, result))
            }
            SYNC => self.syncing.take().map(|_| Done::Sync(count.map(drop))),
            _ => {
                self.is_listening = cqueue::more(entry.flags());
                None
            }
        }
    }
}

fn descriptor(file: &dyn File) -> Fd {
    Fd(file.descriptor().expect("a ring is given real files only").as_raw_fd())
}

impl Queue for RingQueue {
    fn write(&mut self, file: Arc<dyn File>, bytes: Vec<u8>, offset: u64) {
        if bytes.len() < MIN_RING_WRITE_BYTES {
            let result = file.write_at(&bytes, offset);
            self.written = Some(Done::Write(bytes, result));
            return;
        }
        let length = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
        let write = opcode::Write::new(descriptor(&*file), bytes.as_ptr(), length).offset(offset);
        assert!(self.writing.is_none(), "one write at a time");
        self.writing = Some((file, bytes, offset));
        // SAFETY: `writing` keeps the bytes, unchanged, until the completion, even past a drop.
        unsafe { self.submit(write.build().user_data(WRITE)) };
    }

    fn sync(&mut self, file: Arc<dyn File>) {
        let sync = opcode::Fsync::new(descriptor(&*file)).flags(FsyncFlags::DATASYNC);
        self.syncing = Some(file);
        // SAFETY: a sync points to no memory.
        unsafe { self.submit(sync.build().user_data(SYNC)) };
    }

    fn wait(&mut self, timeout: Option<Duration>) -> Option<Done> {
        if let Some(done) = self.written.take() {
            return Some(done);
        }
        if !self.is_listening {
            self.listen();
        }
        if self.ring.completion().is_empty() && timeout != Some(Duration::ZERO) {
            // A timeout or a signal is an error here, and only ends the wait.
            let _ = match timeout.map(Timespec::from) {
                Some(limit) => {
                    self.ring.submitter().submit_with_args(1, &SubmitArgs::new().timespec(&limit))
                }
                None => self.ring.submit_and_wait(1),
            };
        }
        let entry = self.ring.completion().next()?;
        self.finish(&entry)
    }

    fn waker(&self) -> Waker {
        self.bell.clone().into()
    }
}

impl Drop for RingQueue {
    fn drop(&mut self) {
        // The kernel may still be reading these bytes.
        std::mem::forget(self.writing.take());
    }
}
