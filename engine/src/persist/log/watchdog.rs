//! Keeps the writer's time while the driver is stuck in the kernel, and declares stalls.

use std::task::Waker;
use std::time::Duration;

use super::Log;
use crate::persist::limits::{IDLE, STALL};

/// One thread calls [`Watchdog::step`] over and over.
#[derive(Default)]
pub struct Watchdog {
    last_merged: u64,
    last_activity: Duration,
}

impl Watchdog {
    /// Looks at the log, and says how long to sleep. With no limit, `waker` ends the sleep.
    ///
    /// `lacks_cpu` tells whether the running write is held up by the scheduler. That is no stall:
    /// on a busy machine, replies must not overtake a healthy disk.
    pub fn step(
        &mut self,
        log: &Log,
        now: Duration,
        waker: &Waker,
        lacks_cpu: impl FnOnce() -> bool,
    ) -> Option<Duration> {
        let due = log.inspect(|writer| writer.stall_due_at());
        let stall = due.filter(|due| *due <= now && !lacks_cpu());

        let mut state = log.state.lock();
        state.writer.tick(now);
        if let Some(due) = stall {
            state.writer.declare_stall(due);
        }
        let merged = state.writer.merged();
        if state.writer.is_busy() || (state.writer.is_logging() && merged != self.last_merged) {
            (self.last_merged, self.last_activity) = (merged, now);
        }
        // Staying up for a while spares each next write the cost of waking this thread.
        let is_idle = now >= self.last_activity + IDLE;
        state.watchdog = is_idle.then(|| waker.clone());
        log.publish(state, false);
        let until_due = due.filter(|due| *due > now).map(|due| due - now);
        (!is_idle).then_some(until_due.unwrap_or(STALL))
    }
}
