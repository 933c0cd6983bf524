//! The cheapest clock that can time one command.
#![allow(unsafe_code)]

use std::thread;
use std::time::{Duration, Instant};

/// The processor's time-stamp counter.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn now() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// Nanoseconds since the first call.
#[cfg(not(target_arch = "x86_64"))]
#[inline]
pub fn now() -> u64 {
    static START: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

/// The length of a tick, in nanoseconds with 32 bits after the point.
#[derive(Clone, Copy)]
pub struct Tick(u64);

impl Tick {
    /// Measures it, which takes a millisecond.
    pub fn measure() -> Self {
        // Of several readings of both clocks, the tightest was not interrupted.
        let read_both = || {
            let readings = (0..8).map(|_| (now(), Instant::now(), now()));
            let tightest = readings.min_by_key(|(before, _, after)| after.wrapping_sub(*before));
            tightest.map(|(ticks, time, _)| (ticks, time)).expect("there are readings")
        };
        let (first_ticks, first_time) = read_both();
        thread::sleep(Duration::from_millis(1));
        let (last_ticks, last_time) = read_both();
        let ticks = u128::from(last_ticks.abs_diff(first_ticks).max(1));
        Self((((last_time - first_time).as_nanos() << 32) / ticks) as u64)
    }

    /// How long so many ticks take.
    #[inline(always)]
    pub fn ns(self, ticks: u64) -> u64 {
        ((u128::from(ticks) * u128::from(self.0)) >> 32) as u64
    }
}
