//! INFO's section on replication, which Sentinel lives on.

use evenkeel_engine::exec::Session;

use super::Report;
use crate::replication::{Link, Phase, Stage};
use crate::server::Server;

pub fn replication(server: &Server, session: &mut Session, report: &mut Report) {
    session.shards();
    let (link, config) = (server.replication.link(), server.config());
    let state = server.replication.feed.lock();
    let (start, offset) = (state.backlog.start(), state.backlog.end());
    report.field("role", if link.is_some() { "slave" } else { "master" });
    if let Some(link) = link {
        describe(&link, offset, report);
        report.field("slave_priority", config.replication.priority);
        report.field("slave_read_only", 1);
        report.field("replica_announced", u8::from(config.replication.is_announced));
    }
    // Sentinel would take a backup for a replica.
    let replicas = state.replicas.iter().filter(|replica| !replica.greeting.wants_dump_only);
    report.field("connected_slaves", replicas.clone().count());
    state.good_replicas().into_iter().for_each(|good| report.field("min_slaves_good_slaves", good));
    for (number, replica) in replicas.enumerate() {
        let stage = match replica.stage {
            Stage::Waiting => "wait_bgsave",
            Stage::Sending | Stage::Loading => "send_bulk",
            Stage::Online => "online",
        };
        let (host, port, acked) = (replica.host(), replica.greeting.port, replica.acked);
        let lag_s = replica.acked_at.elapsed().as_secs();
        let line = format!("ip={host},port={port},state={stage},offset={acked},lag={lag_s}");
        report.field(format_args!("slave{number}"), line);
    }
    report.field("master_failover_state", "no-failover");
    report.field("master_replid", &state.id);
    let former = state.former.as_ref();
    report.field("master_replid2", format_args!("{:0<40}", former.map_or("", |(id, _)| id)));
    report.field("master_repl_offset", offset);
    report.field("second_repl_offset", former.map_or(-1, |(_, end)| end.cast_signed() + 1));
    report.field("repl_backlog_active", u8::from(state.is_kept));
    report.field("repl_backlog_size", state.options.backlog_bytes);
    report.field("repl_backlog_first_byte_offset", if state.is_kept { start + 1 } else { 0 });
    report.field("repl_backlog_histlen", offset - start);
}

fn describe(link: &Link, offset: u64, report: &mut Report) {
    let status = link.status();
    let is_up = status.phase == Phase::Up;
    let seconds_since = |time: Option<std::time::Instant>| {
        time.map_or(-1, |time| time.elapsed().as_secs().cast_signed())
    };
    report.field("master_host", &link.primary.host);
    report.field("master_port", link.primary.port);
    report.field("master_link_status", if is_up { "up" } else { "down" });
    report.field("master_last_io_seconds_ago", seconds_since(is_up.then_some(status.heard_at)));
    report.field("master_sync_in_progress", u8::from(status.phase == Phase::Syncing));
    report.field("slave_read_repl_offset", offset);
    report.field("slave_repl_offset", offset);
    if !is_up {
        report.field("master_link_down_since_seconds", seconds_since(status.up_at));
    }
    report.field("master_link_stopped", u8::from(status.phase == Phase::Halted));
    status.error.into_iter().for_each(|error| report.field("master_link_error", error));
}
