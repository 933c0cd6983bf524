//! Directives of Redis and Valkey that are not options here.
//!
//! Those that only tune a mechanism are ignored. Those that bear on safety or durability are
//! accepted only with the value that describes what Evenkeel does.

/// Tuning for mechanisms that Evenkeel lacks or runs by itself.
pub(super) const IGNORED: &str = "
    active-defrag-cycle-max active-defrag-cycle-min
    active-defrag-cycle-us active-defrag-ignore-bytes active-defrag-max-scan-fields
    active-defrag-threshold-lower active-defrag-threshold-upper active-expire-effort activedefrag
    activerehashing always-show-logo aof-load-corrupt-tail-max-size aof-rewrite-cpulist
    aof-rewrite-incremental-fsync aof-timestamp-enabled aof-use-rdb-preamble aof_rewrite_cpulist
    array-slice-size array-sparse-kmax array-sparse-kmin availability-zone bgsave-cpulist
    bgsave_cpulist bio-cpulist bio_cpulist cluster-allow-pubsubshard-when-down
    cluster-allow-reads-when-down cluster-allow-replica-migration cluster-announce-bus-port
    cluster-announce-client-ipv4 cluster-announce-client-ipv6 cluster-announce-client-port
    cluster-announce-client-tls-port cluster-announce-hostname cluster-announce-human-nodename
    cluster-announce-ip cluster-announce-port cluster-announce-tls-port cluster-blacklist-ttl
    cluster-compatibility-sample-ratio cluster-config-file cluster-config-save-behavior
    cluster-databases cluster-link-sendbuf-limit cluster-manual-failover-timeout
    cluster-migration-barrier cluster-node-timeout cluster-port cluster-preferred-endpoint-type
    cluster-replica-no-failover cluster-replica-validity-factor cluster-require-full-coverage
    cluster-slave-no-failover cluster-slave-validity-factor
    cluster-slot-migration-handoff-max-lag-bytes cluster-slot-migration-log-max-len
    cluster-slot-migration-write-pause-timeout cluster-slot-stats-enabled
    commandlog-large-reply-max-len commandlog-large-request-max-len
    commandlog-reply-larger-than commandlog-request-larger-than
    crash-log-enabled crash-memcheck-enabled disable-thp dual-channel-replication-enabled dynamic-hz
    enable-debug-command enable-module-command enable-protected-configs events-per-io-thread
    extended-redis-compatibility hash-seed hide-user-data-from-log hz ignore-warnings io-threads
    io-threads-do-reads jemalloc-bg-thread key-memory-histograms
    lazyfree-lazy-eviction lazyfree-lazy-expire
    lazyfree-lazy-server-del lazyfree-lazy-user-del lazyfree-lazy-user-flush lfu-decay-time
    lfu-log-factor list-compress-depth list-max-ziplist-entries list-max-ziplist-value
    locale-collate log-format log-timestamp-format lookahead lua-replicate-commands
    max-new-connections-per-cycle max-new-tls-connections-per-cycle maxmemory-eviction-tenacity
    maxmemory-samples mptcp no-appendfsync-on-rewrite
    oom-score-adj oom-score-adj-values prefetch-batch-max-size proc-title-template
    rdb-del-sync-files rdb-save-incremental-fsync rdb-version-check rdbchecksum rdma-bind
    rdma-completion-vector rdma-rx-size repl-disable-tcp-nodelay
    repl-diskless-sync repl-diskless-sync-delay repl-diskless-sync-max-replicas
    repl-mptcp
    replica-full-sync-buffer-limit replica-lazy-flush
    sanitize-dump-payload set-proc-title shutdown-timeout slave-lazy-flush
    slot-migration-max-failover-repl-bytes slowlog-entry-max-argc slowlog-entry-max-string-len
    stream-idmp-duration stream-idmp-maxsize supervised
    syslog-enabled syslog-facility syslog-ident
    vset-force-single-threaded-execution
    tls-dh-params-file tls-session-cache-timeout
";

/// Directives with the one value that is accepted. CONFIG GET shows them.
pub const FIXED: &[(&str, &str)] = &[
    ("aof-load-truncated", "yes"),
    ("bind-source-addr", ""),
    ("cluster-enabled", "no"),
    ("import-mode", "no"),
    ("maxmemory-clients", "0"),
    ("propagation-error-behavior", "ignore"),
    ("rdma-port", "0"),
    ("replica-ignore-disk-write-errors", "no"),
    ("replica-ignore-maxmemory", "yes"),
    ("replica-read-only", "yes"),
    ("shutdown-on-sigint", "default"),
    ("shutdown-on-sigterm", "default"),
    ("slave-ignore-maxmemory", "yes"),
    ("slave-read-only", "yes"),
    ("socket-mark-id", "0"),
    ("tls-auth-clients-user", "off"),
    ("tls-cluster", "no"),
    ("unixsocketgroup", ""),
];

/// Directives that no value makes harmless. The loader takes `user` before it asks here.
const REFUSED: &str = "loadmodule rename-command user";

/// What becomes of a directive that is not an option.
pub enum Verdict {
    /// It has no effect, and the user should hear so.
    Ignored,
    /// It asks for what the server does anyway.
    Holds,
    /// It cannot be honoured, for this reason.
    Refused(String),
}

/// Judges a directive, given in lower case. `None` means that it is unknown.
pub fn judge_foreign(name: &str, value: &str) -> Option<Verdict> {
    let is_in = |list: &str| list.split_whitespace().any(|known| known == name);
    match FIXED.iter().find(|(known, _)| *known == name) {
        Some((_, only)) if only.eq_ignore_ascii_case(value) => Some(Verdict::Holds),
        Some((_, only)) => Some(Verdict::Refused(format!("only \"{only}\" is supported"))),
        None if is_in(IGNORED) => Some(Verdict::Ignored),
        None if is_in(REFUSED) || name.starts_with("tls-") => {
            Some(Verdict::Refused("not supported, and not safe to ignore".into()))
        }
        None => None,
    }
}

/// The names that [`judge_foreign`] knows, and no option has taken over.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    let listed = IGNORED.split_whitespace().chain(REFUSED.split_whitespace());
    listed
        .chain(FIXED.iter().map(|(name, _)| *name))
        .filter(|name| super::Spec::find(name).is_none())
}
