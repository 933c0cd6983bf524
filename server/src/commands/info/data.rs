//! The sections about memory, traffic and keys.

use std::fs;

use evenkeel_engine::exec::Session;
use evenkeel_engine::pubsub::Scope;
use evenkeel_engine::shard::{Eviction, Usage};

use super::Report;
use crate::config::syntax::{Choice, Syntax};
use crate::config::usable_memory_bytes;
use crate::server::{Server, Stat};

/// The process's resident memory.
pub fn resident_bytes() -> Option<usize> {
    let pages: usize =
        fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * nix::unistd::sysconf(nix::unistd::SysconfVar::PAGE_SIZE).ok()?? as usize)
}

pub fn memory(server: &Server, session: &mut Session, report: &mut Report) {
    session.settle_all();
    let (used_bytes, resident_bytes) = (server.used_bytes(), resident_bytes().unwrap_or(0));
    report.size("used_memory", used_bytes);
    report.size("used_memory_rss", resident_bytes);
    report.size("used_memory_peak", server.samples.lock().peak_memory_bytes);
    let data_bytes: usize = session.usage().iter().map(|usage| usage.bytes).sum();
    report.field("used_memory_dataset", data_bytes);
    report.field("used_memory_overhead", used_bytes.saturating_sub(data_bytes));
    report.size("total_system_memory", usable_memory_bytes());
    report.size("maxmemory", session.settings().max_memory_bytes);
    report.field("maxmemory_policy", Choice(&Eviction::NAMED).show(&session.settings().eviction));
    let ratio = if used_bytes == 0 { 1.0 } else { resident_bytes as f64 / used_bytes as f64 };
    report.field("mem_fragmentation_ratio", format_args!("{ratio:.2}"));
    report.field("mem_fragmentation_bytes", resident_bytes.saturating_sub(used_bytes));
    report.field("allocator_frag_bytes", server.samples.lock().fragmented_bytes);
    let scripts = server.db.common().scripts.stats();
    report.size("used_memory_lua", scripts.script_bytes);
    report.field("used_memory_vm_eval", scripts.script_bytes);
    report.field("used_memory_vm_functions", scripts.library_bytes);
    report.size("used_memory_vm_total", scripts.script_bytes + scripts.library_bytes);
    report.field("number_of_cached_scripts", scripts.scripts);
    report.field("number_of_functions", scripts.functions);
    report.field("number_of_libraries", scripts.libraries);
    let records = server.clients.lock();
    let buffers = records.values().map(|record| *record.activity.lock());
    let buffer_bytes = buffers.map(|client| client.input_bytes + client.output_bytes);
    report.field("mem_clients_normal", buffer_bytes.sum::<usize>());
}

pub fn stats(server: &Server, session: &mut Session, report: &mut Report) {
    report.field("evicted_scripts", server.db.common().scripts.stats().evicted_scripts);
    for (name, stat) in [
        ("total_connections_received", Stat::Connections),
        ("total_commands_processed", Stat::Commands),
        ("total_net_input_bytes", Stat::InputBytes),
        ("total_net_output_bytes", Stat::OutputBytes),
        ("rejected_connections", Stat::RejectedConnections),
        ("client_query_buffer_limit_disconnections", Stat::InputLimitClosures),
        ("client_output_buffer_limit_disconnections", Stat::OutputLimitClosures),
        ("sync_full", Stat::FullSyncs),
        ("sync_partial_ok", Stat::PartialSyncs),
        ("sync_partial_err", Stat::RefusedPartialSyncs),
        ("acl_access_denied_auth", Stat::FailedAuthentications),
        ("acl_access_denied_cmd", Stat::DeniedCommands),
        ("acl_access_denied_key", Stat::DeniedKeys),
        ("acl_access_denied_channel", Stat::DeniedChannels),
        ("acl_access_denied_db", Stat::DeniedDatabases),
    ] {
        report.field(name, server.total(stat));
    }
    let samples = *server.samples.lock();
    report.field("instantaneous_ops_per_sec", samples.commands.per_second.round());
    for (name, rate) in [("input", samples.input_bytes), ("output", samples.output_bytes)] {
        let kib = rate.per_second / 1024.0;
        report.field(format_args!("instantaneous_{name}_kbps"), format_args!("{kib:.2}"));
    }
    let mut total = Usage::default();
    session.usage().into_iter().for_each(|usage| total += usage);
    report.field("expired_keys", total.counters.expired_keys);
    report.field("expired_subkeys", total.counters.expired_fields);
    report.field("evicted_keys", total.counters.evicted_keys);
    report.field("keyspace_hits", total.counters.hits);
    report.field("keyspace_misses", total.counters.misses);
    report.field("pubsub_channels", server.pubsub().name_count(Scope::Channel));
    report.field("pubsub_patterns", server.pubsub().name_count(Scope::Pattern));
    report.field("pubsubshard_channels", server.pubsub().name_count(Scope::Shard));
}

pub fn keyspace(_: &Server, session: &mut Session, report: &mut Report) {
    let now_ms = session.tx(0).now_ms();
    for (db, usage) in session.usage().iter().enumerate().filter(|(_, usage)| usage.keys > 0) {
        let (keys, expires, ttl_ms) = (usage.keys, usage.volatile_keys, usage.mean_ttl_ms(now_ms));
        let line = format_args!("keys={keys},expires={expires},avg_ttl={ttl_ms}");
        report.field(format_args!("db{db}"), line);
    }
}
