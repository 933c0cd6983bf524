//! Keeps track of the memory that a forked child costs.
//!
//! Counting page faults is cheap, but overstates it: the child lets go of each page that it has
//! written. The true figure takes a walk of the child's page tables, so it is read only when the
//! faults say that the limit may have been reached.

use std::time::{Duration, Instant};

use crate::sys::fork::{self, Child};

/// A copy takes at least a microsecond for 4 KiB.
const MAX_BYTES_PER_US: u64 = 4096;
const MIN_INTERVAL: Duration = Duration::from_millis(1);
const MAX_INTERVAL: Duration = Duration::from_millis(10);
/// After a walk, the next waits this many times as long as it took.
const REST_FACTOR: u32 = 4;

pub(super) struct Copies {
    limit_bytes: u64,
    measured_bytes: u64,
    /// The process's faults when that was measured.
    faulted_bytes: u64,
    next_walk: Instant,
}

impl Copies {
    /// Starts counting, just before the fork.
    pub fn new(limit_bytes: u64) -> Self {
        let faulted_bytes = fork::faulted_bytes();
        Self { limit_bytes, measured_bytes: 0, faulted_bytes, next_walk: Instant::now() }
    }

    /// Whether writers must wait, and when to ask again.
    pub fn check(&mut self, child: &Child) -> (bool, Duration) {
        let (started, faulted_bytes) = (Instant::now(), fork::faulted_bytes());
        if self.room_bytes(faulted_bytes) == 0
            && started >= self.next_walk
            && let Some(measured_bytes) = child.private_bytes()
        {
            (self.measured_bytes, self.faulted_bytes) = (measured_bytes, faulted_bytes);
            self.next_walk = Instant::now() + started.elapsed() * REST_FACTOR;
        }
        let room_bytes = self.room_bytes(faulted_bytes);
        let soonest = Duration::from_micros(room_bytes / MAX_BYTES_PER_US);
        (room_bytes == 0, soonest.clamp(MIN_INTERVAL, MAX_INTERVAL))
    }

    fn room_bytes(&self, faulted_bytes: u64) -> u64 {
        self.limit_bytes.saturating_sub(self.measured_bytes + faulted_bytes - self.faulted_bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn only_pages_that_the_child_holds_count() {
        const BYTES: usize = 256 << 20;
        let mut shared = black_box(vec![1u8; BYTES]);
        let mut copies = Copies::new(BYTES as u64 * 3 / 4);
        let sleep = || {
            std::thread::sleep(Duration::from_secs(600));
            Ok(())
        };
        let child = fork::spawn(std::io::stderr().as_fd(), sleep).unwrap();
        drop(black_box(vec![1u8; BYTES]));
        assert!(!copies.check(&child).0, "fresh memory is no copy");
        black_box(&mut shared).fill(2);
        assert!(copies.check(&child).0);
    }
}
