//! A snapshot written by a forked child while the shards go on.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::mem::{ManuallyDrop, replace};
use std::ops::DerefMut;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::copies::Copies;
use super::walk::Walk;
use super::{Collapse, Header, Options};
use crate::memory::HugePage;
use crate::rdb::Writer;
use crate::shard::Shard;
use crate::sys::courtesy::Courtesy;
use crate::sys::fork::{self, Output};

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
    let copies = Copies::new(options.copy_limit_bytes);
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
        copies,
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
    copies: Copies,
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

    /// A handle with which another thread can end [`Self::wait`].
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// Waits until the file is whole and synced. A killed or cancelled child is `Interrupted`.
    ///
    /// Tells `hold_writers` when the copied memory reaches its limit, and when it no longer does.
    pub fn wait(&mut self, mut hold_writers: impl FnMut(bool)) -> io::Result<()> {
        let (mut holds, mut has_held) = (false, false);
        let result = loop {
            let (is_at_limit, interval) = self.copies.check(&self.process);
            if replace(&mut holds, is_at_limit) != is_at_limit {
                hold_writers(is_at_limit);
            }
            if holds && !replace(&mut has_held, true) {
                tracing::warn!("a snapshot has reached its memory limit, and slows writers down");
            }
            if self.canceller.0.load(Ordering::Relaxed) {
                break Err(io::Error::new(ErrorKind::Interrupted, "the snapshot was cancelled"));
            }
            if let Some(result) = self.process.wait(interval) {
                break result;
            }
        };
        if holds {
            hold_writers(false);
        }
        result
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
