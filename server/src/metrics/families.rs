//! Which of INFO's figures Prometheus gets, and under which names.

use std::fmt::Write;

/// A field of INFO, the metric's name, and its description. A name that ends in `_total` is a
/// counter's, and a field in microseconds becomes seconds.
type Family = (&'static str, &'static str, &'static str);

const PLAIN: &[Family] = &[
    ("uptime_in_seconds", "uptime_seconds", "Time since the start"),
    ("connected_clients", "clients", "Connected clients"),
    ("maxclients", "clients_limit", "The option maxclients"),
    ("blocked_clients", "blocked_clients", "Clients in a blocking command"),
    ("pubsub_clients", "pubsub_clients", "Clients with a subscription"),
    ("tracking_clients", "tracking_clients", "Clients that cache"),
    ("tracking_total_keys", "tracked_keys", "Keys remembered for clients that cache"),
    ("total_connections_received", "connections_total", "Accepted connections"),
    ("rejected_connections", "rejected_connections_total", "Refused connections"),
    ("acl_access_denied_auth", "failed_authentications_total", "Wrong passwords"),
    ("total_net_input_bytes", "input_bytes_total", "Bytes from clients"),
    ("total_net_output_bytes", "output_bytes_total", "Bytes to clients"),
    ("used_memory", "memory_used_bytes", "Memory that counts against the limit"),
    ("used_memory_rss", "memory_resident_bytes", "Resident memory of the process"),
    ("maxmemory", "memory_limit_bytes", "The option maxmemory"),
    ("used_cpu_user", "cpu_user_seconds_total", "CPU time in the program"),
    ("used_cpu_sys", "cpu_system_seconds_total", "CPU time in the kernel"),
    ("slowlog_length", "slowlog_entries", "Commands in the slow log"),
    ("rdb_changes_since_last_save", "unsaved_changes", "Changes since the last snapshot"),
    ("rdb_last_save_time", "last_snapshot_timestamp_seconds", "When the last snapshot was taken"),
    ("rdb_last_bgsave_status", "snapshot_ok", "Whether the last snapshot succeeded"),
    ("latest_fork_usec", "last_fork_seconds", "The pause of the last snapshot"),
    ("aof_last_write_status", "log_ok", "Whether the log can be written"),
    ("aof_current_size", "log_bytes", "The size of the log and its snapshot"),
    ("aof_unsynced_bytes", "log_unsynced_bytes", "Bytes of the log that a power cut would lose"),
    ("aof_stalls", "log_stalls_total", "Times that the disk fell behind"),
    ("connected_slaves", "replicas", "Connected replicas"),
    ("master_link_status", "primary_link_ok", "Whether this replica reaches its primary"),
    ("master_repl_offset", "replication_offset_bytes", "Position in the replication stream"),
];

/// For lines like `PREFIX<label's value>:field=1,field=2`: the prefix, the label, and the families.
const LABELLED: &[(&str, &str, &[Family])] = &[
    (
        "cmdstat_",
        "command",
        &[
            ("calls", "commands_total", "Commands that ran"),
            ("usec", "command_seconds_total", "Time in commands"),
            ("failed_calls", "failed_commands_total", "Commands that ran and failed"),
            ("rejected_calls", "rejected_commands_total", "Commands that were refused"),
        ],
    ),
    ("errorstat_", "code", &[("count", "errors_total", "Error replies")]),
    ("db", "db", &[("expires", "volatile_keys", "Keys with a deadline")]),
    (
        "database",
        "db",
        &[
            ("keys", "keys", "Keys"),
            ("memory", "database_bytes", "Memory of a database"),
            ("hits", "hits_total", "Reads that found their key"),
            ("misses", "misses_total", "Reads that did not"),
            ("expired", "expired_keys_total", "Keys removed at their deadline"),
            ("evicted", "evicted_keys_total", "Keys removed to make room"),
        ],
    ),
    (
        "shard",
        "shard",
        &[
            ("keys", "shard_keys", "Keys of a shard"),
            ("memory", "shard_bytes", "Memory of a shard"),
            ("reads", "shard_reads_total", "Reads of a shard's keys"),
            ("changes", "shard_changes_total", "Changes to a shard's keys"),
            ("connections", "shard_clients", "Connections of a shard's thread"),
            ("cpu_usec", "shard_cpu_seconds_total", "CPU time of a shard's thread"),
            ("cpu_wait_usec", "shard_cpu_wait_seconds_total", "Time that it waited for a CPU"),
        ],
    ),
];

/// Prometheus's text format. No label needs escaping: they are numbers, commands and error codes.
pub fn from_info(info: &str) -> String {
    let (fields, mut text) =
        (Vec::from_iter(info.lines().filter_map(|it| it.split_once(':'))), String::new());
    for family in PLAIN {
        let found = fields.iter().filter(|(name, _)| *name == family.0);
        write_family(family, found.map(|(_, value)| (String::new(), *value)), &mut text);
    }
    for (prefix, label, families) in LABELLED {
        for family in *families {
            let samples = fields.iter().filter_map(|(name, line)| {
                let labels = format!("{{{label}=\"{}\"}}", name.strip_prefix(prefix)?);
                let value =
                    line.split(',').find_map(|it| it.strip_prefix(family.0)?.strip_prefix('='));
                Some((labels, value?))
            });
            write_family(family, samples, &mut text);
        }
    }
    text
}

fn write_family<'a>(
    (field, name, help): &Family,
    samples: impl Iterator<Item = (String, &'a str)>,
    text: &mut String,
) {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let _ = writeln!(text, "# HELP evenkeel_{name} {help}.\n# TYPE evenkeel_{name} {kind}");
    for (labels, value) in samples {
        let number = value.parse().unwrap_or(f64::from(matches!(value, "ok" | "up")));
        let number = if field.ends_with("usec") { number / 1e6 } else { number };
        let _ = writeln!(text, "evenkeel_{name}{labels} {number}");
    }
}
