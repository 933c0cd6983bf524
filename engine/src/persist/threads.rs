//! The three threads of persistence. Each only calls one `step` over and over.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::task::{Wake, Waker};
use std::thread::{self, JoinHandle, Thread};

use super::keeper::Keeper;
use super::log::Log;
use super::log::driver::Driver;
use super::log::folder::Folder;
use super::log::watchdog::Watchdog;
use crate::sys::queue::{Queue, RingQueue, ThreadQueue};
use crate::sys::task::{Task, wake_before_shards};

pub(super) struct Threads {
    pub uses_io_uring: bool,
    driver: JoinHandle<()>,
    watchdog: JoinHandle<()>,
    keeper: JoinHandle<()>,
    has_ended: Arc<AtomicBool>,
}

struct Unparker(Thread);

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Threads {
    pub fn start(
        log: &Arc<Log>,
        mut keeper: Keeper,
        folder: Folder,
        io_uring: bool,
    ) -> io::Result<Self> {
        let has_ended = Arc::new(AtomicBool::new(false));
        let driver_task = Arc::new(OnceLock::new());
        let (queue, uses_io_uring) = open_queue(io_uring)?;

        let (mut driver, task) = (Driver::new(log.clone(), folder, queue), driver_task.clone());
        let timer = log.clone();
        let driver = spawn("log-writer", move || {
            task.get_or_init(Task::current);
            wake_before_shards();
            while driver.step(timer.now()) {}
        })?;

        let (watched, ended) = (log.clone(), has_ended.clone());
        let watchdog = spawn("log-watchdog", move || {
            let (mut watchdog, waker) = (Watchdog::default(), unparker(thread::current()));
            let lacks_cpu =
                || driver_task.get().and_then(Option::as_ref).is_some_and(Task::is_runnable);
            while !ended.load(Relaxed) {
                match watchdog.step(&watched, watched.now(), &waker, lacks_cpu) {
                    Some(timeout) => thread::park_timeout(timeout),
                    None => thread::park(),
                }
            }
        })?;

        let timer = log.clone();
        let keeper = spawn("snapshots", move || {
            while let Some(timeout) = keeper.step(timer.now()) {
                thread::park_timeout(timeout);
            }
        })?;
        log.set_keeper(unparker(keeper.thread().clone()));
        Ok(Self { uses_io_uring, driver, watchdog, keeper, has_ended })
    }

    pub fn wake_keeper(&self) {
        self.keeper.thread().unpark();
    }

    /// Waits for a closing log, then calls `close_keeper`, and waits for the rest.
    pub fn join(self, close_keeper: impl FnOnce()) {
        _ = self.driver.join();
        close_keeper();
        self.has_ended.store(true, Relaxed);
        for handle in [self.watchdog, self.keeper] {
            handle.thread().unpark();
            _ = handle.join();
        }
    }
}

fn open_queue(io_uring: bool) -> io::Result<(Box<dyn Queue>, bool)> {
    match io_uring.then(RingQueue::new) {
        Some(Ok(ring)) => return Ok((Box::new(ring), true)),
        Some(Err(error)) => {
            tracing::warn!("the log uses plain threads, as io_uring failed: {error}")
        }
        None => {}
    }
    Ok((Box::new(ThreadQueue::new()?), false))
}

fn unparker(thread: Thread) -> Waker {
    Arc::new(Unparker(thread)).into()
}

/// A store that lost one of these threads would leave its clients waiting for ever.
fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().name(name.into()).spawn(|| {
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).is_err() {
            std::process::abort();
        }
    })
}
