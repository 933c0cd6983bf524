//! What the scheduler says about this process's threads.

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
