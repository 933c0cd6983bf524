//! Rejoins the huge pages that writes split during a snapshot.
//!
//! A fork copies page tables, which are 512 times smaller for huge pages. Left split, they would
//! make every later fork as slow as one over small pages.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crate::memory::HugePage;
use crate::sys::mapping::Advice;

/// A shard that touches a page must wait while it is rejoined. Resting this many times as long
/// after each lets its queue drain.
const REST_FACTOR: u32 = 2;

/// A thread at that work. Dropping this stops it, which should precede the next fork.
pub struct Collapse(Option<(Sender<()>, JoinHandle<()>)>);

impl Collapse {
    /// Without a thread to spare, nothing is rejoined, which costs only speed.
    pub(super) fn start(pages: Vec<HugePage>) -> Self {
        let (stop, stopped) = channel();
        let thread = thread::Builder::new().name("collapse".into()).spawn(move || {
            for page in pages {
                let started = Instant::now();
                page.advise(Advice::Collapse);
                let rest = started.elapsed() * REST_FACTOR;
                if stopped.recv_timeout(rest) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        });
        Self(thread.ok().map(|thread| (stop, thread)))
    }

    /// Whether the next fork will be as quick as it can be.
    pub fn is_done(&self) -> bool {
        self.0.as_ref().is_none_or(|(_, thread)| thread.is_finished())
    }
}

impl Drop for Collapse {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}
