//! The allocator that large values live on, and the watch on its fragmentation.

use std::{io, thread};

use tikv_jemalloc_ctl::{background_thread, epoch, raw, stats};

/// New holes are left alone below this, or a share of the data.
const ALLOWANCE_BYTES: usize = 4 << 20;
const ALLOWANCE_SHARE: usize = 64;

/// Starts the allocator's threads, which give freed memory back to the kernel. They inherit their
/// priority, and do not survive a fork.
pub fn start_purging() -> io::Result<()> {
    let start = || {
        evenkeel_engine::exec::lower_priority();
        background_thread::write(true).map_err(|error| io::Error::other(error.to_string()))
    };
    thread::Builder::new().spawn(start)?.join().expect("it does not panic")
}

/// The holes between allocations, which the allocator cannot give back to the kernel.
pub fn fragmented_bytes() -> usize {
    let read = || {
        epoch::advance()?;
        tikv_jemalloc_ctl::Result::Ok(stats::active::read()? - stats::allocated::read()?)
    };
    read().expect("jemalloc is built with statistics")
}

/// Turns this thread's cache on or off. While it is on, a moved value would get the hole that the
/// one before it has just left.
#[allow(unsafe_code)]
pub fn set_thread_cache(is_on: bool) {
    // SAFETY: this key takes a `bool`, and concerns only the calling thread.
    unsafe { raw::write(b"thread.tcache.enabled\0", is_on) }.expect("jemalloc has thread caches");
}

/// Decides when moving the large values is worth it.
#[derive(Default)]
pub struct Watch {
    /// The least since they were last moved. That much is not theirs, or cannot be helped.
    floor_bytes: usize,
    last_used_bytes: usize,
}

impl Watch {
    /// Takes a sample. True if they should be moved now.
    pub fn is_due(&mut self, fragmented_bytes: usize, used_bytes: usize) -> bool {
        let allowance_bytes = ALLOWANCE_BYTES.max(used_bytes / ALLOWANCE_SHARE);
        let is_due = fragmented_bytes > self.floor_bytes + allowance_bytes;
        // While data is still going, new holes would hide below a floor that was raised now.
        let is_steady = std::mem::replace(&mut self.last_used_bytes, used_bytes)
            .abs_diff(used_bytes)
            < allowance_bytes;
        if (is_due && is_steady) || fragmented_bytes < self.floor_bytes {
            self.floor_bytes = fragmented_bytes;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_that_a_pass_leaves_start_no_other() {
        let mut watch = Watch::default();
        let due = [3, 30, 12, 10, 10, 13, 15].map(|mib| watch.is_due(mib << 20, 0));
        assert_eq!(due, [false, true, false, false, false, false, true]);
    }

    #[test]
    fn holes_that_come_during_a_pass_start_another() {
        let mut watch = Watch::default();
        let samples = [(0, 60), (15, 30), (17, 8), (1, 8)];
        let due = samples.map(|(holes, used)| watch.is_due(holes << 20, used << 20));
        assert_eq!(due, [false, true, true, false]);
    }
}
