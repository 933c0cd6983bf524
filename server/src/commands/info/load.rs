//! The sections about what commands, shards and databases have done.

use std::fs;

use evenkeel_engine::exec::Session;
use evenkeel_engine::shard::Usage;

use super::Report;
use crate::commands::catalog;
use crate::observe::Held;
use crate::server::{Server, Stat};

pub fn commands(server: &Server, _: &mut Session, report: &mut Report) {
    for (name, totals) in catalog::used(&server.observer.meters().statistics()) {
        let (calls, us) = (totals.calls, totals.total_ns as f64 / 1000.0);
        let (each_us, rejected, failed) =
            (us / calls.max(1) as f64, totals.rejected_calls, totals.failed_calls);
        let line = format!(
            "calls={calls},usec={us:.0},usec_per_call={each_us:.2},rejected_calls={rejected},\
             failed_calls={failed}"
        );
        report.field(format_args!("cmdstat_{name}"), line);
    }
}

pub fn errors(server: &Server, _: &mut Session, report: &mut Report) {
    for (code, count) in server.observer.meters().errors().error_codes {
        report.field(format_args!("errorstat_{code}"), format_args!("count={count}"));
    }
}

pub fn latencies(server: &Server, _: &mut Session, report: &mut Report) {
    let (config, statistics) = (server.config(), server.observer.meters().statistics());
    for (name, totals) in catalog::used(&statistics).filter(|_| config.monitoring.reports_spread) {
        let parts = config.monitoring.percentiles.iter().filter_map(|percent| {
            Some(format!("p{percent}={:.3}", totals.times.percentile_ns(*percent)? as f64 / 1000.0))
        });
        let line = Vec::from_iter(parts).join(",");
        if !line.is_empty() {
            report.field(format_args!("latency_percentiles_usec_{name}"), line);
        }
    }
}

/// The fields that Redis has among those on clients.
pub fn clients(server: &Server, report: &mut Report) {
    let (actions, left) = match server.pause_left().filter(|(_, left)| !left.is_zero()) {
        Some((Held::All, left)) => ("all", left),
        Some((Held::Writes, left)) => ("write", left),
        None => ("none", Default::default()),
    };
    report.field("cluster_connections", 0);
    report.field("tracking_clients", server.observer.caches.counts()[0]);
    report.field("paused_actions", actions);
    report.field("paused_timeout_milliseconds", left.as_millis());
}

/// The fields that Redis has among its statistics.
pub fn stats(server: &Server, report: &mut Report) {
    let [_, keys, items, prefixes] = server.observer.caches.counts();
    report.field("tracking_total_keys", keys);
    report.field("tracking_total_items", items);
    report.field("tracking_total_prefixes", prefixes);
    report.field("total_error_replies", server.observer.meters().errors().errors);
    report.field("evicted_clients", 0);
    report.field("slowlog_length", server.observer.slow_log.lock().count());
}

/// The nanoseconds that a thread has run, and that it has waited for a CPU.
fn thread_times_ns(id: nix::unistd::Pid) -> Option<(u64, u64)> {
    let text = fs::read_to_string(format!("/proc/self/task/{id}/schedstat")).ok()?;
    let mut numbers = text.split(' ').map_while(|word| word.parse().ok());
    numbers.next().zip(numbers.next())
}

pub fn shards(server: &Server, session: &mut Session, report: &mut Report) {
    for (shard, thread) in session.shards().into_iter().zip(&server.threads) {
        let mut usage = Usage::default();
        shard.keyspaces().iter().for_each(|keyspace| usage += keyspace.usage());
        let mut line = format!(
            "keys={},memory={},reads={},changes={},connections={},commands={}",
            usage.keys,
            shard.bytes(),
            usage.counters.hits + usage.counters.misses,
            shard.changes,
            thread.connections.load(std::sync::atomic::Ordering::Relaxed),
            thread.counters.get(Stat::Commands),
        );
        if let Some((run_ns, wait_ns)) = thread.id.get().copied().and_then(thread_times_ns) {
            line += &format!(",cpu_usec={},cpu_wait_usec={}", run_ns / 1000, wait_ns / 1000);
        }
        report.field(format_args!("shard{}", shard.number()), line);
    }
}

pub fn databases(_: &Server, session: &mut Session, report: &mut Report) {
    for (db, Usage { keys, bytes, counters, .. }) in session.usage().into_iter().enumerate() {
        if keys > 0 || counters != Default::default() {
            let line = format!(
                "keys={keys},memory={bytes},hits={},misses={},expired={},evicted={}",
                counters.hits, counters.misses, counters.expired_keys, counters.evicted_keys
            );
            report.field(format_args!("database{db}"), line);
        }
    }
}
