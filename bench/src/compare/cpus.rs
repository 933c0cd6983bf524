//! Which CPUs the servers and the load run on.

use anyhow::{Result, ensure};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

pub struct Cpus {
    pub servers: Vec<usize>,
    pub load: usize,
    /// For a second shard, a replica or a disturbance. On a small machine it is the load's.
    pub spare: usize,
    allowed: Vec<usize>,
}

impl Cpus {
    pub fn choose(servers: &[usize], load: Option<usize>) -> Result<Self> {
        let mask = sched_getaffinity(Pid::this())?;
        let allowed: Vec<_> =
            (0..CpuSet::count()).filter(|&cpu| mask.is_set(cpu) == Ok(true)).collect();
        for cpu in servers.iter().chain(&load) {
            ensure!(allowed.contains(cpu), "CPU {cpu} is not among those allowed, {allowed:?}");
        }
        let first = allowed.iter().copied().find(|&cpu| Some(cpu) != load).unwrap_or(allowed[0]);
        let servers = if servers.is_empty() { vec![first] } else { servers.to_vec() };
        let free = || allowed.iter().copied().filter(|cpu| !servers.contains(cpu));
        let load = load.or(free().next_back()).unwrap_or(first);
        let spare = free().find(|&cpu| cpu != load).unwrap_or(load);
        if servers.contains(&load) {
            eprintln!(
                "warning: the load shares CPU {load} with the servers, which distorts the results"
            );
        }
        Ok(Self { servers, load, spare, allowed })
    }

    /// CPUs for many shards, and others for their load: those that were named, or else half.
    pub fn halves(&self) -> (Vec<usize>, Vec<usize>) {
        let half = &self.allowed[..self.allowed.len() / 2];
        let shards = if self.servers.len() > 1 { &self.servers } else { half };
        let others = self.allowed.iter().filter(|cpu| !shards.contains(cpu) || **cpu == self.load);
        (shards.into(), others.copied().collect())
    }
}

pub fn pin_thread(cpu: usize) -> Result<()> {
    let mut mask = CpuSet::new();
    mask.set(cpu)?;
    Ok(sched_setaffinity(Pid::from_raw(0), &mask)?)
}

/// CPUs as `taskset` and Evenkeel take them.
pub fn list(cpus: &[usize]) -> String {
    cpus.iter().map(usize::to_string).collect::<Vec<_>>().join(",")
}
