//! Putting an open loop ahead of all else on its CPU, whose delays would pass for the server's.

use std::process::{Command, Stdio};
use std::sync::Once;

use nix::unistd::gettid;

/// The calling thread has real-time priority while this lives. What it spawns has not.
pub struct RealTime {
    pub is_granted: bool,
}

impl RealTime {
    pub fn enter() -> Self {
        static WARNING: Once = Once::new();
        let is_granted = set_policy("--fifo", "1");
        if !is_granted {
            WARNING.call_once(|| {
                eprintln!("warning: without root, latencies include the load's own waits for a CPU")
            });
        }
        Self { is_granted }
    }
}

impl Drop for RealTime {
    /// The kernel throttles a real-time thread that never sleeps, as a closed loop may not.
    fn drop(&mut self) {
        set_policy("--other", "0");
    }
}

fn set_policy(policy: &str, priority: &str) -> bool {
    let mut command = Command::new("chrt");
    command.args(["--reset-on-fork", policy, "--pid", priority, &gettid().to_string()]);
    command.stderr(Stdio::null()).status().is_ok_and(|status| status.success())
}
