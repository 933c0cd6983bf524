//! Threads, I/O and the server's own log.

use std::path::PathBuf;

use evenkeel_engine::shard::MAX_SHARDS;
use nix::sched::CpuSet;

use crate::config::Config;
use crate::config::spec::options;
use crate::config::syntax::{Choice, Integer, Path, Syntax, YesNo};
use crate::server::Server;

options! { process: Process, "Process";
    /// How many shards, each with a thread. `auto` is one for each CPU that the process may use, by its
    /// affinity, its cgroup's quota and `cpus`.
    "shards" => shards: Option<usize> = "auto", ShardCount, AtStart;
    /// The CPUs that the shards' threads are pinned to, in turn.
    "cpus" | "server-cpulist" | "server_cpulist" => cpus: Vec<usize> = "", CpuList, AtStart;
    /// How sockets and files are driven. `auto` is io_uring where it works, and epoll elsewhere.
    "io-backend" => io_backend: IoBackend = "auto", IoBackend::NAMES, AtStart;
    /// How much the server logs.
    "loglevel" => log_level: LogLevel = "notice", LogLevel::NAMES, Applied(set_log_level);
    /// The file that the server's messages are appended to, instead of standard output.
    "logfile" => log_file: Option<PathBuf> = "", Path, Protected;
    /// A file that holds the process id while the server runs.
    "pidfile" => pid_file: Option<PathBuf> = "", Path, Protected;
    /// Detaches from the terminal. Messages are then lost unless `logfile` is set.
    "daemonize" => daemonize: bool = "no", YesNo, AtStart;
}

fn set_log_level(_: &Server, config: &Config) -> Result<(), String> {
    crate::logging::set_level(config.process.log_level);
    Ok(())
}

/// A way to do I/O.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IoBackend {
    /// The best that works.
    Auto,
    /// io_uring, or no start.
    IoUring,
    /// epoll, and a thread for files.
    Epoll,
}

impl IoBackend {
    /// Their names.
    pub const NAMES: Choice<'static, Self> =
        Choice(&[("auto", Self::Auto), ("io_uring", Self::IoUring), ("epoll", Self::Epoll)]);
}

/// Redis's log levels, the most talkative first.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum LogLevel {
    Debug,
    Verbose,
    Notice,
    Warning,
    Nothing,
}

impl LogLevel {
    const NAMES: Choice<'static, Self> = Choice(&[
        ("debug", Self::Debug),
        ("verbose", Self::Verbose),
        ("notice", Self::Notice),
        ("warning", Self::Warning),
        ("nothing", Self::Nothing),
    ]);
}

struct ShardCount;

impl Syntax<Option<usize>> for ShardCount {
    fn accepts(&self) -> String {
        format!("auto, or 1 to {MAX_SHARDS}")
    }

    fn parse(&self, text: &str) -> Result<Option<usize>, String> {
        let is_auto = text.eq_ignore_ascii_case("auto");
        (!is_auto).then(|| Integer(1, MAX_SHARDS as i64).parse(text)).transpose()
    }

    fn show(&self, count: &Option<usize>) -> String {
        count.map_or("auto".into(), |count| count.to_string())
    }
}

struct CpuList;

impl CpuList {
    fn range(text: &str) -> Option<impl Iterator<Item = usize> + use<>> {
        let number = |text: &str| text.trim().parse().ok().filter(|cpu| *cpu < CpuSet::count());
        let (range, step) = text.split_once(':').unwrap_or((text, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last, step) = (number(first)?, number(last)?, number(step)?);
        (first <= last && step > 0).then(|| (first..=last).step_by(step))
    }
}

impl Syntax<Vec<usize>> for CpuList {
    fn accepts(&self) -> String {
        "a list such as 0,2-5,8-14:2, or \"\" for all".into()
    }

    fn parse(&self, text: &str) -> Result<Vec<usize>, String> {
        let mut cpus = Vec::new();
        for range in text.split_terminator(',') {
            cpus.extend(Self::range(range).ok_or("argument must be a list of CPUs")?);
        }
        Ok(cpus)
    }

    fn show(&self, cpus: &Vec<usize>) -> String {
        cpus.iter().map(usize::to_string).collect::<Vec<_>>().join(",")
    }
}
