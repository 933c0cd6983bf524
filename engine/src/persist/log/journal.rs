//! The log as execution sees it. What is asked for each command takes no lock.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::Waker;

use super::Log;
use crate::error::Error;
use crate::exec::{Admission, Journal};
use crate::persist::Verdict;
use crate::persist::limits::FRAME_BYTES;
use crate::record::Records;

impl Journal for Log {
    fn append(&self, sequence: u64, pieces: u32, records: &mut Records) {
        let mut state = self.state.lock();
        state.writer.append(sequence, pieces as usize, records);
        if state.writer.has_unwritten() && !state.is_driver_awake {
            self.is_unsubmitted.store(true, Release);
        }
        self.publish(state, false);
        records.clear(FRAME_BYTES);
    }

    /// Waking the driver only now keeps it from taking the CPU of a thread that holds a shard.
    fn submit(&self) {
        if self.is_unsubmitted.load(Relaxed) && self.is_unsubmitted.swap(false, AcqRel) {
            self.update(|_| ());
        }
        self.tap.get().inspect(|tap| tap.submit());
    }

    fn released(&self) -> u64 {
        self.released.load(Acquire)
    }

    fn reads_wait(&self) -> bool {
        self.is_strict.load(Acquire)
    }

    fn admission(&self) -> Admission {
        match self.admission.load(Acquire) {
            verdict if verdict == Verdict::Go as u8 => Admission::Go,
            verdict if verdict == Verdict::Wait as u8 => Admission::Wait,
            _ => self.refusal().map_or(Admission::Go, Admission::Refuse),
        }
    }

    fn wake_on_progress(&self, waker: &Waker) {
        let sleepers = &mut self.state.lock().sleepers;
        if !sleepers.iter().any(|sleeper| sleeper.will_wake(waker)) {
            sleepers.push(waker.clone());
        }
    }
}

impl Log {
    #[cold]
    fn refusal(&self) -> Option<Error> {
        let state = self.state.lock();
        let text = match state.writer.failure().filter(|_| state.writer.is_logging()) {
            Some(cause) => format!("Errors writing to the AOF file: {cause}"),
            None => format!(
                "Snapshots cannot be saved, so writes are refused until one can \
                 (stop-writes-on-bgsave-error): {}",
                state.gate.refusal.as_ref()?
            ),
        };
        Some(Error::Disk(text.into()))
    }
}
