//! Following a primary, and being followed.

use std::fmt;

use crate::config::spec::options;
use crate::config::syntax::{Choice, Integer, Size, Syntax, Text, YesNo};
use crate::replication::apply;

const COUNT: Integer = Integer(0, i32::MAX as i64);
const POSITIVE: Integer = Integer(1, i32::MAX as i64);

/// Where a primary's dump goes as it arrives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Landing {
    /// To memory if there is room beside the old data, and else to the disk.
    ByRoom,
    /// Beside the old data.
    Memory,
    /// To a file, which is loaded in the place of the old data.
    Disk,
}

/// Redis's and Valkey's other values all ask never to hold two copies in memory.
const LANDING: Choice<Landing> = Choice(&[
    ("auto", Landing::ByRoom),
    ("swapdb", Landing::Memory),
    ("disabled", Landing::Disk),
    ("on-empty-db", Landing::Disk),
    ("flushdb", Landing::Disk),
    ("flush-before-load", Landing::Disk),
]);

options! { replication: Replication, "Replication";
    /// The primary to follow. While running, the command REPLICAOF changes it.
    "replicaof" | "slaveof" => primary: Option<Endpoint> = "", Primary, AtStart;
    /// The password to give the primary.
    "masterauth" | "primaryauth" => password: String = "", Text, Live;
    /// The user to log in to the primary as.
    "masteruser" | "primaryuser" => user: String = "", Text, Live;
    /// Connects to the primary with TLS. Its certificate must name the host of `replicaof`.
    "tls-replication" => uses_tls: bool = "no", YesNo, Live;
    /// Whether a replica answers reads while its link is down.
    "replica-serve-stale-data" | "slave-serve-stale-data" => serves_stale: bool = "yes", YesNo, Applied(apply);
    /// Sentinel promotes the replica with the lowest priority, but never one with 0.
    "replica-priority" | "slave-priority" => priority: u32 = "100", COUNT, Live;
    /// Whether Sentinel tells clients of this replica.
    "replica-announced" => is_announced: bool = "yes", YesNo, Live;
    /// The address at which the primary lists this replica, if not the link's.
    "replica-announce-ip" | "slave-announce-ip" => announced_host: String = "", Text, Live;
    /// The port at which the primary lists this replica. 0 is `port`, or under TLS `tls-port`.
    "replica-announce-port" | "slave-announce-port" => announced_port: u16 = "0", Integer(0, 65535), Live;
    /// With `swapdb`, a full sync is loaded beside the old data; with `auto`, if that takes under a third of the machine's memory. Otherwise it goes to `dir` first.
    "repl-diskless-load" => landing: Landing = "auto", LANDING, Live;
    /// How much of the stream is kept, so that a replica can go on after a lost link.
    "repl-backlog-size" => backlog_bytes: u64 = "10mb", Size(16 << 10, i64::MAX), Applied(apply);
    /// Seconds without a replica after which a primary stops keeping the stream. 0 is never.
    "repl-backlog-ttl" => backlog_ttl_s: u64 = "3600", COUNT, Live;
    /// Seconds of silence after which either end gives a link up.
    "repl-timeout" => timeout_s: u64 = "60", POSITIVE, Live;
    /// Seconds between a primary's pings. It must be below the replicas' `repl-timeout`.
    "repl-ping-replica-period" | "repl-ping-slave-period" => ping_period_s: u64 = "10", POSITIVE, Live;
    /// Refuses writes unless so many replicas have been heard from lately.
    "min-replicas-to-write" | "min-slaves-to-write" => min_replicas: usize = "0", COUNT, Applied(apply);
    /// How many seconds count as lately. 0 turns `min-replicas-to-write` off.
    "min-replicas-max-lag" | "min-slaves-max-lag" => max_lag_s: u64 = "10", COUNT, Applied(apply);
}

/// Where a server listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// A name or an address.
    pub host: String,
    /// The TCP port.
    pub port: u16,
}

impl Endpoint {
    /// Reads REPLICAOF's arguments. `NO ONE` is None.
    pub fn parse(host: &str, port: &str) -> Result<Option<Self>, &'static str> {
        if host.eq_ignore_ascii_case("no") && port.eq_ignore_ascii_case("one") {
            return Ok(None);
        }
        let port = port.parse().map_err(|_| "Invalid master port")?;
        is_host(host).then(|| Some(Self { host: host.into(), port })).ok_or("Invalid master host")
    }
}

/// Whether a text could name a host. One that can is safe in INFO's lists.
pub fn is_host(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".:-_%".contains(&byte);
    (1..=255).contains(&text.len()) && text.bytes().all(is_plain)
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.host, self.port)
    }
}

struct Primary;

impl Syntax<Option<Endpoint>> for Primary {
    fn accepts(&self) -> String {
        "a host and a port, or \"\" for none".into()
    }

    fn parse(&self, text: &str) -> Result<Option<Endpoint>, String> {
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [host, port] => Ok(Endpoint::parse(host, port)?),
            _ => Err("wrong number of arguments".into()),
        }
    }

    fn show(&self, primary: &Option<Endpoint>) -> String {
        primary.iter().map(Endpoint::to_string).collect()
    }

    fn takes_words(&self) -> bool {
        true
    }
}
