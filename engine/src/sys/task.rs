//! This process's threads, as the scheduler sees them.

use std::fs;

/// A thread, by the kernel's id for it.
#[derive(Clone)]
pub struct Task(String);

impl Task {
    /// The calling thread. None without `/proc`.
    pub fn current() -> Option<Self> {
        let path = fs::read_link("/proc/thread-self").ok()?;
        Some(Self(path.file_name()?.to_str()?.to_owned()))
    }

    /// Whether the thread, or an io_uring worker of its, runs or waits only for a CPU.
    pub fn is_runnable(&self) -> bool {
        let (own, worker) = (format!("{} (", self.0), format!("(iou-wrk-{})", self.0));
        let tasks = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        tasks
            .filter_map(|task| fs::read_to_string(task.path().join("stat")).ok())
            .filter(|stat| stat.starts_with(&own) || stat.contains(&worker))
            .any(|stat| stat.contains(") R "))
    }
}

/// For a shard's thread: asks the scheduler for a short slice. From Linux 6.12, the thread then takes
/// its CPU from background work as soon as it wakes. Its share of the CPU stays the same.
pub fn wake_promptly() {
    request_slice_ns(300_000);
}

/// The same with the shortest slice, so that a shard which wakes this thread need not sleep first.
pub fn wake_before_shards() {
    request_slice_ns(100_000);
}

/// For a thread whose long system calls should give way to the shards. It keeps a twentieth of a
/// busy CPU, and so do the threads that it starts.
#[allow(unsafe_code)]
pub fn lower_priority() {
    // SAFETY: takes no pointer. On Linux, it concerns only the calling thread.
    unsafe { libc::nice(13) };
}

#[allow(unsafe_code)]
fn request_slice_ns(slice_ns: u64) {
    const BYTES: usize = size_of::<libc::sched_attr>();
    // SAFETY: all zeros is a valid `sched_attr`, and each call is given its size.
    unsafe {
        let mut wanted: libc::sched_attr = std::mem::zeroed();
        let is_known = libc::syscall(libc::SYS_sched_getattr, 0, &raw mut wanted, BYTES, 0) == 0;
        if is_known && wanted.sched_policy == libc::SCHED_OTHER as u32 {
            wanted.sched_runtime = slice_ns;
            wanted.sched_flags |= libc::SCHED_FLAG_RESET_ON_FORK as u64;
            // A refusal costs only latency.
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const wanted, 0);
        }
    }
}
