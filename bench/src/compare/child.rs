//! Pinned processes that do not outlive this one.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::cpus;

/// Dropping it kills the process and all that it has forked.
pub struct Child(std::process::Child);

impl Child {
    /// A command to which the program and its arguments are still to be added.
    /// Both wrappers `exec`, so the program keeps the child's process id.
    pub fn on(cpus: &[usize]) -> Command {
        let mut command = Command::new("setpriv");
        command.args(["--pdeathsig", "KILL", "taskset", "--cpu-list", &cpus::list(cpus)]);
        command.process_group(0).stdin(Stdio::null());
        command
    }

    pub fn spawn(command: &mut Command) -> Result<Self> {
        command.spawn().map(Self).context("cannot run setpriv, which comes with util-linux")
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.0.id().cast_signed())
    }

    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.0.try_wait()?)
    }

    pub fn kill(&mut self) {
        // Once the process has been reaped, its id may be another's.
        if let Ok(None) = self.0.try_wait() {
            let _ = killpg(self.pid(), Signal::SIGKILL);
            let _ = self.0.wait();
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}
