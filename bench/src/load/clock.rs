//! A run's time, which can stand still while the load itself is kept from running.

use std::time::{Duration, Instant};

/// No step of the load's own work takes this long, and no wake-up on a machine that is running.
const SHORTEST_PAUSE_NS: u64 = 1_000_000;

pub struct Clock {
    epoch: Instant,
    skips_pauses: bool,
    paused_ns: u64,
    /// When the next reading is expected at the latest.
    expected_ns: u64,
}

impl Clock {
    pub fn start(skips_pauses: bool) -> Self {
        Self { epoch: Instant::now(), skips_pauses, paused_ns: 0, expected_ns: 0 }
    }

    pub fn now_ns(&mut self) -> u64 {
        self.read_at(self.epoch.elapsed().as_nanos() as u64)
    }

    /// Announces a sleep, which is no pause. Without an end, it may last any time.
    pub fn sleep_until(&mut self, end_ns: Option<u64>) {
        self.expected_ns = end_ns.map_or(u64::MAX, |end_ns| end_ns.max(self.expected_ns));
    }

    pub fn paused(&self) -> Duration {
        Duration::from_nanos(self.paused_ns)
    }

    fn read_at(&mut self, real_ns: u64) -> u64 {
        let late_ns = (real_ns - self.paused_ns).saturating_sub(self.expected_ns);
        if self.skips_pauses && late_ns >= SHORTEST_PAUSE_NS {
            self.paused_ns += late_ns;
        }
        self.expected_ns = real_ns - self.paused_ns;
        self.expected_ns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    #[test]
    fn only_oversleeping_is_a_pause() {
        let mut clock = Clock::start(true);
        clock.sleep_until(Some(5 * MS));
        assert_eq!(clock.read_at(5 * MS + 900), 5 * MS + 900);
        clock.sleep_until(None);
        assert_eq!(clock.read_at(50 * MS), 50 * MS);
        clock.sleep_until(Some(51 * MS));
        assert_eq!(clock.read_at(81 * MS), 51 * MS);
        assert_eq!(clock.paused(), Duration::from_millis(30));
        assert_eq!(Clock::start(false).read_at(81 * MS), 81 * MS);
    }
}
