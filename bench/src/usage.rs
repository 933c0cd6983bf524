//! What a server costs the machine.

use std::fs;

use anyhow::{Context, Result};
use nix::time::clock_getcpuclockid;
use nix::unistd::{Pid, SysconfVar, sysconf};

/// CPU time of a process: all its threads, and its children, running or reaped.
pub fn cpu_seconds(pid: Pid) -> Result<f64> {
    let read = || -> Result<f64> {
        let own = std::time::Duration::from(clock_getcpuclockid(pid)?.now()?).as_secs_f64();
        // A child that has just been reaped is in the next figure instead.
        let running: f64 = children(pid)?.into_iter().filter_map(|pid| cpu_seconds(pid).ok()).sum();
        Ok(own + running + reaped_children_seconds(pid)?)
    };
    read().with_context(|| format!("cannot read the CPU time of process {pid}"))
}

/// Counts a process's CPU time from now on.
pub struct Meter {
    pid: Pid,
    seconds: f64,
    ticks: [f64; 2],
}

#[derive(Clone, Copy)]
pub struct CpuTime {
    pub seconds: f64,
    /// Coarse: the kernel samples it some hundred times a second.
    pub kernel_percent: f64,
}

impl Meter {
    pub fn start(pid: Pid) -> Result<Self> {
        const USER_FIELD: usize = 14;
        const SYSTEM_FIELD: usize = 15;
        let ticks = [stat_field(pid, USER_FIELD)?, stat_field(pid, SYSTEM_FIELD)?];
        Ok(Self { pid, seconds: cpu_seconds(pid)?, ticks })
    }

    pub fn read(&self) -> Result<CpuTime> {
        let now = Self::start(self.pid)?;
        let [user, system] = [0, 1].map(|mode| now.ticks[mode] - self.ticks[mode]);
        let kernel_percent = 100.0 * system / (user + system).max(1.0);
        Ok(CpuTime { seconds: now.seconds - self.seconds, kernel_percent })
    }
}

fn children(parent: Pid) -> Result<Vec<Pid>> {
    const PARENT_FIELD: usize = 4;
    let pids = fs::read_dir("/proc")?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .map(Pid::from_raw);
    let parent = f64::from(parent.as_raw());
    Ok(pids.filter(|&pid| stat_field(pid, PARENT_FIELD).is_ok_and(|of| of == parent)).collect())
}

fn reaped_children_seconds(pid: Pid) -> Result<f64> {
    const USER_FIELD: usize = 16;
    const SYSTEM_FIELD: usize = 17;
    let ticks_per_second = sysconf(SysconfVar::CLK_TCK)?.context("no clock tick")? as f64;
    Ok((stat_field(pid, USER_FIELD)? + stat_field(pid, SYSTEM_FIELD)?) / ticks_per_second)
}

/// A field of `/proc/PID/stat`, numbered as in proc_pid_stat(5).
fn stat_field(pid: Pid, number: usize) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    // The second field is a name in parentheses, which may hold anything.
    let field = stat.rsplit_once(')').and_then(|(_, rest)| rest.split_whitespace().nth(number - 3));
    Ok(field.context("short stat file")?.parse()?)
}

pub fn resident_bytes(pid: Pid) -> Result<f64> {
    size_bytes(&format!("/proc/{pid}/status"), "VmRSS:")
}

pub fn peak_resident_bytes(pid: Pid) -> Result<f64> {
    size_bytes(&format!("/proc/{pid}/status"), "VmHWM:")
}

/// Anonymous memory and page tables of the whole machine. Pages that a fork shares count once,
/// and unlike a process's `smaps` this takes none of the server's locks.
pub fn machine_anonymous_bytes() -> Result<f64> {
    Ok(size_bytes("/proc/meminfo", "AnonPages:")? + size_bytes("/proc/meminfo", "PageTables:")?)
}

fn size_bytes(path: &str, label: &str) -> Result<f64> {
    let text = fs::read_to_string(path)?;
    let kib = text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next());
    Ok(kib.with_context(|| format!("{path} has no {label}"))?.parse::<f64>()? * 1024.0)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_running_child_counts() {
        let busy = "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; echo; read -r _";
        let mut parent = Command::new("sh")
            .args(["-c", &format!("({busy}); true")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        BufReader::new(parent.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let pid = Pid::from_raw(parent.id() as i32);
        let child_seconds = cpu_seconds(children(pid).unwrap()[0]).unwrap();
        assert!(child_seconds > 0.0 && cpu_seconds(pid).unwrap() > child_seconds);
        parent.wait().unwrap();
    }
}
