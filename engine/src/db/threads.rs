//! The engine's own threads.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::{self, JoinHandle};

use super::wait::thread_waker;
use crate::exec::Worker;
use crate::memory::Prefaulter;

/// Stops and joins the threads when the last handle goes.
pub struct Threads {
    pub prefaulter: Prefaulter,
    pub prefault_thread: Option<JoinHandle<()>>,
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.prefaulter.stop();
        if let Some(thread) = self.prefault_thread.take() {
            let _already_reported = thread.join();
        }
    }
}

/// The thread that stands in for a host: it expires, evicts, compacts and frees on every shard.
pub struct Upkeep {
    stops: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Upkeep {
    pub fn spawn(mut workers: Vec<Worker>) -> io::Result<Self> {
        let stops = Arc::new(AtomicBool::new(false));
        let is_stopped = Arc::clone(&stops);
        let thread = thread::Builder::new().name("upkeep".into()).spawn(move || {
            let waker = thread_waker();
            while !is_stopped.load(Acquire) {
                workers.iter_mut().for_each(|worker| worker.poll(|_| {}));
                match workers.iter_mut().filter_map(|worker| worker.park(&waker)).min() {
                    Some(sleep) => thread::park_timeout(sleep),
                    None => thread::park(),
                }
            }
        })?;
        Ok(Self { stops, thread: Some(thread) })
    }
}

impl Drop for Upkeep {
    fn drop(&mut self) {
        self.stops.store(true, Release);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            let _already_reported = thread.join();
        }
    }
}
