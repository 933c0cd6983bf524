//! The process's dealings with the system: CPUs, open files, signals, and its supervisor.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::Arc;
use std::{env, io, panic, process, thread};

use evenkeel_engine::shard::MAX_SHARDS;
use nix::sched::{CpuSet, sched_getcpu, sched_setaffinity};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

use crate::config::allowed_cpus;
use crate::config::options::process::Process;
use crate::logging::Log;

/// For listeners, the log and snapshots.
const RESERVED_FILES: usize = 32;
/// A driver and a bell, and some to spare.
const FILES_PER_SHARD: usize = 3;

/// The CPU of each shard.
pub fn place_shards(options: &Process) -> io::Result<Vec<usize>> {
    let mut cpus = options.cpus.clone();
    let mut usable = cpus.len();
    if cpus.is_empty() {
        cpus = allowed_cpus()?;
        usable = thread::available_parallelism()?.get();
        // Several small servers on a large machine must not all pick its first CPUs.
        let current = sched_getcpu()?;
        let first = cpus.iter().position(|cpu| *cpu == current).unwrap_or(0);
        cpus.rotate_left(first);
    }
    let shards = options.shards.unwrap_or(usable.min(MAX_SHARDS));
    Ok(cpus.into_iter().cycle().take(shards).collect())
}

/// Keeps the calling thread on one CPU.
pub fn pin(cpu: usize) -> nix::Result<()> {
    let mut set = CpuSet::new();
    set.set(cpu)?;
    sched_setaffinity(Pid::from_raw(0), &set)
}

/// Raises the limit on open files for `wanted` clients, if it can. Returns how many fit.
pub fn allow_clients(wanted: usize, shards: usize) -> io::Result<usize> {
    let reserved = RESERVED_FILES + FILES_PER_SHARD * shards;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let limit = ((wanted + reserved) as u64).clamp(soft, hard);
    setrlimit(Resource::RLIMIT_NOFILE, limit, hard)?;
    Ok(wanted.min((limit as usize).saturating_sub(reserved)))
}

/// Holds signals back for a thread that waits for them. Call it before any thread starts.
pub fn hold_signals() -> nix::Result<SigSet> {
    let stopping = Signal::SIGTERM | Signal::SIGINT;
    // A closed terminal must not stop the server, and a full quota is an error like any other.
    (stopping | Signal::SIGHUP | Signal::SIGXFSZ).thread_block()?;
    Ok(stopping)
}

/// Makes a panic end the process: a shard without its thread would hang every client.
pub fn abort_on_panic(log: Arc<Log>) {
    let (report, server_id) = (panic::take_hook(), process::id());
    panic::set_hook(Box::new(move |info| {
        report(info);
        // A snapshot's child has no thread to write messages.
        if process::id() == server_id {
            tracing::error!("A bug stopped the server: {info}");
            log.drain();
        }
        process::abort();
    }));
}

/// Tells systemd of a change of state, if it started the server and asked to know.
pub fn notify_supervisor(state: &str) {
    let Some(name) = env::var_os("NOTIFY_SOCKET") else { return };
    let address = match name.as_bytes() {
        [b'@', name @ ..] => SocketAddr::from_abstract_name(name),
        _ => SocketAddr::from_pathname(&name),
    };
    let send = |address| UnixDatagram::unbound()?.send_to_addr(state.as_bytes(), &address);
    if let Err(error) = address.and_then(send) {
        tracing::warn!("Cannot notify the supervisor: {error}");
    }
}
