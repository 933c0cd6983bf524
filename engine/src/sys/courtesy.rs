//! Background work that steps aside for the shards, yet cannot be starved by them.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// The longest that a thread on the same CPU should wait for us.
const TURN: Duration = Duration::from_micros(100);
/// We give away at most this many times the time that we take.
const PATIENCE: u32 = 4;

/// Offers the CPU to other threads at short intervals, for as long as that leaves us a fifth of it.
///
/// A low priority would not do: `nice` still runs whole scheduler slices, `SCHED_IDLE` gets almost
/// nothing under a saturating load, and an unprivileged process can undo neither.
pub struct Courtesy {
    turn_started: Cell<Instant>,
    taken: Cell<Duration>,
    given: Cell<Duration>,
}

impl Courtesy {
    /// Starts the first turn.
    pub fn start() -> Self {
        Self { turn_started: Instant::now().into(), taken: Cell::default(), given: Cell::default() }
    }

    /// Yields if our turn is over. Call it at least as often as turns end.
    pub fn offer_cpu(&self) {
        let now = Instant::now();
        let turn = now - self.turn_started.get();
        if turn < TURN {
            return;
        }
        // A much longer turn was spent preempted or blocked, not working.
        self.taken.update(|taken| taken + turn.min(2 * TURN));
        if self.given.get() < self.taken.get() * PATIENCE {
            std::thread::yield_now();
        }
        self.turn_started.set(Instant::now());
        self.given.update(|given| given + (self.turn_started.get() - now));
    }
}
