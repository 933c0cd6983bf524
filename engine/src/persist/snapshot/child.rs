//! A snapshot written by a forked child while the shards go on.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::mem::ManuallyDrop;
use std::ops::DerefMut;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::walk::Walk;
use super::{Collapse, Header, Options};
use crate::memory::HugePage;
use crate::rdb::Writer;
use crate::shard::Shard;
use crate::sys::fork::{self, Courtesy, Output};

/// How often the copied memory and the canceller are looked at.
const WATCH_INTERVAL: Duration = Duration::from_millis(10);

/// Forks a child that writes the shards, as they are now, to an empty `file`, and syncs it.
///
/// The child dies with the calling thread. It also inherits that thread's CPUs, so this should
/// not be a pinned one.
pub fn fork(
    shards: &mut [impl DerefMut<Target = Shard>],
    header: &Header,
    options: &Options,
    file: BorrowedFd<'_>,
) -> io::Result<Child> {
    let started = Instant::now();
    let huge_pages = shards.iter().flat_map(|shard| shard.pools().pages.huge_pages()).collect();
    let (mut walk, buffers) = Walk::prepare(shards, options);
    let faulted_at_fork_bytes = fork::faulted_bytes();
    let scratch =
        options.is_scratch.then(|| file.try_clone_to_owned()).transpose()?.map(File::from);
    let kept = scratch.as_ref().map_or(file, AsFd::as_fd);
    let mut scratch = scratch.as_ref();
    let process = fork::spawn(kept, || {
        let courtesy = Courtesy::start();
        let mut lasting = None;
        let sink: &mut dyn Write = match &mut scratch {
            Some(scratch) => scratch,
            None => lasting.insert(Output::new(file, options.io_uring)?),
        };
        let mut sink = Courteous(sink, &courtesy);
        // Freeing would take the allocator's lock, just as allocating would.
        let mut writer = ManuallyDrop::new(Writer::new(&mut sink, buffers));
        walk.run(shards, header, &mut writer, |keyspace, page| {
            keyspace.discard_page(page);
            courtesy.offer_cpu();
        })?;
        lasting.map_or(Ok(()), Output::finish)
    })?;
    Ok(Child {
        process,
        pause: started.elapsed(),
        faulted_at_fork_bytes,
        copied_bytes: 0,
        copy_limit_bytes: options.copy_limit_bytes,
        canceller: Canceller::default(),
        huge_pages,
    })
}

/// Offers the CPU in the middle of large values too.
struct Courteous<'a>(&'a mut dyn Write, &'a Courtesy);

impl Write for Courteous<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.offer_cpu();
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A child that is writing a snapshot. Dropping it kills it.
pub struct Child {
    process: fork::Child,
    pause: Duration,
    faulted_at_fork_bytes: u64,
    copied_bytes: u64,
    copy_limit_bytes: u64,
    canceller: Canceller,
    huge_pages: Vec<HugePage>,
}

impl Child {
    /// How long the fork held the shards.
    pub fn pause(&self) -> Duration {
        self.pause
    }

    /// Its process ID.
    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    /// At least as much as has been copied for its sake, as [`Self::wait`] last saw it.
    pub fn copied_bytes(&self) -> u64 {
        self.copied_bytes
    }

    /// A handle with which another thread can end [`Self::wait`].
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// Waits until the file is whole and synced. A killed or cancelled child is `Interrupted`.
    ///
    /// Calls `at_copy_limit` once if the copied memory passes its limit. Writers should wait from
    /// then until this returns.
    pub fn wait(&mut self, at_copy_limit: impl FnOnce()) -> io::Result<()> {
        let mut at_copy_limit = Some(at_copy_limit);
        loop {
            self.copied_bytes = fork::faulted_bytes() - self.faulted_at_fork_bytes;
            if let Some(act) = at_copy_limit.take_if(|_| self.copied_bytes > self.copy_limit_bytes)
            {
                act();
            }
            if self.canceller.0.load(Ordering::Relaxed) {
                return Err(io::Error::new(ErrorKind::Interrupted, "the snapshot was cancelled"));
            }
            if let Some(result) = self.process.wait(WATCH_INTERVAL) {
                return result;
            }
        }
    }

    /// Ends the child, and starts to rejoin the huge pages that writes split while it lived.
    pub fn collapse(self) -> Collapse {
        drop(self.process);
        Collapse::start(self.huge_pages)
    }
}

/// Ends a [`Child::wait`] from another thread.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Makes the wait fail within a few milliseconds.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
