//! A thread that waits for its own record may write and sync it, which saves two thread switches.
//!
//! It takes its steps from the same writer as the driver, and leaves to that what it cannot do now.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use parking_lot::MutexGuard;

use super::{Log, State};

/// Another thread's write ends sooner than parking and being woken would.
const SPINS: u32 = 100;
const YIELDS: u32 = 8;

impl Log {
    /// Works towards the release of `sequence`, in place of a `submit`. It may block on the disk.
    ///
    /// False if it did nothing, since this log's callers must not wait for a stalled disk.
    pub fn work_for(&self, sequence: u64, now: impl Fn() -> Duration) -> bool {
        if !self.is_left_to_callers.load(Acquire) {
            self.waiting_callers.fetch_add(1, Release);
            return false;
        }
        self.tap.get().inspect(|tap| tap.submit());
        let (started_at, mut patience, mut has_worked) = (now(), YIELDS, false);
        let mut state = self.state.lock();
        state.writer.tick(started_at);
        while state.writer.released() < sequence && state.writer.is_left_to_callers() {
            if state.writer.is_strict() && state.writer.is_at_disk() {
                // Whoever goes next commits for all who have gathered.
                state.followers += 1;
                self.disk_is_free.wait(&mut state);
                state.followers -= 1;
            } else if state.writer.is_written(sequence) {
                let Some(sync) = state.writer.poll_sync() else { break };
                let file = state.files.to_sync(sync);
                let (result, ended_at) = unlocked(&mut state, || ({ file }.sync(), now()));
                state.writer.tick(ended_at);
                state.writer.finish_sync(result);
                has_worked = true;
            } else if let Some(append) = state.writer.poll_append() {
                let file = state.files.segment(append.segment.number).expect("an open segment");
                let (frame, result) = unlocked(&mut state, || append.write_to(&*{ file }));
                state.writer.finish_write(frame, result);
                has_worked = true;
            } else if state.writer.is_writing() && patience > 0 {
                patience -= 1;
                let released = self.released.load(Acquire);
                MutexGuard::unlocked(&mut state, || self.await_progress(released));
            } else {
                break;
            }
        }
        if !state.writer.has_unwritten() {
            self.is_unsubmitted.store(false, Release);
        }
        let is_due_sooner = |due_at| state.driver_due_at.is_none_or(|planned| due_at < planned);
        let has_more = || state.is_driver_owed || state.writer.due_at().is_some_and(is_due_sooner);
        // What is left is for the last caller to hand over.
        let needs_driver =
            !state.writer.is_written(sequence) || (state.followers == 0 && has_more());
        if has_worked && state.followers > 0 {
            self.disk_is_free.notify_all();
        }
        self.publish(state, needs_driver);
        true
    }

    /// Waits a moment for the log to get past `released`.
    fn await_progress(&self, released: u64) {
        for _ in 0..SPINS {
            if self.released.load(Acquire) > released {
                return;
            }
            std::hint::spin_loop();
        }
        std::thread::yield_now();
    }
}

fn unlocked<T>(state: &mut MutexGuard<'_, State>, call: impl FnOnce() -> T) -> T {
    state.busy_callers += 1;
    let result = MutexGuard::unlocked(state, call);
    state.busy_callers -= 1;
    result
}
