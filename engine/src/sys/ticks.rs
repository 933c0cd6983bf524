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

/// Measures the nanoseconds in a tick, which takes a millisecond.
pub fn measure_tick_ns() -> f64 {
    // Of several readings of both clocks, the tightest was not interrupted.
    let read_both = || {
        let readings = (0..8).map(|_| (now(), Instant::now(), now()));
        let tightest = readings.min_by_key(|(before, _, after)| after.wrapping_sub(*before));
        tightest.map(|(ticks, time, _)| (ticks, time)).expect("there are readings")
    };
    let (first_ticks, first_time) = read_both();
    thread::sleep(Duration::from_millis(1));
    let (last_ticks, last_time) = read_both();
    (last_time - first_time).as_nanos() as f64 / last_ticks.abs_diff(first_ticks).max(1) as f64
}
