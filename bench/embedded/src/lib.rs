//! The embedded engine beside other Rust caches and stores, and the loads that they are put under.

pub mod caches;
pub mod calls;
pub mod stores;

use std::time::{Duration, Instant};

pub const KEY_BYTES: usize = 16;
pub const VALUE: &[u8] = &[7; 64];

pub type Key = [u8; KEY_BYTES];

/// Sixteen hexadecimal digits' worth of letters, made without touching memory.
#[inline]
pub fn key(number: u64) -> Key {
    const LOW: u64 = 0x0f0f_0f0f_0f0f_0f0f;
    const LETTERS: u64 = u64::from_ne_bytes([b'a'; 8]);
    let halves = [number & LOW, number >> 4 & LOW].map(|half| u128::from(half + LETTERS));
    (halves[0] << 64 | halves[1]).to_ne_bytes()
}

/// How long `threads` threads take to share `calls` calls. Each gets its share.
pub fn timed(threads: u64, calls: u64, run: impl Fn(u64) + Sync) -> Duration {
    let (start, run) = (Instant::now(), &run);
    std::thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(move || run(calls / threads));
        }
        run(calls - calls / threads * (threads - 1));
    });
    start.elapsed()
}
