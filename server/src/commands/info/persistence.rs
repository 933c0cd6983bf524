//! INFO's section on the log and snapshots.

use evenkeel_engine::exec::Session;
use evenkeel_engine::persist::{Runs, Status};

use super::Report;
use crate::server::Server;

pub(super) fn persistence(server: &Server, session: &mut Session, report: &mut Report) {
    // Catches the shards up, so that the client's own earlier writes are counted.
    session.shards();
    let Status { log, snapshots, unsaved_changes, uses_io_uring, .. } =
        server.persistence().status();
    let (saves, rewrites, now_ms) = (snapshots.saves, snapshots.rewrites, session.tx(0).now_ms());
    let word = |has_failed| if has_failed { "err" } else { "ok" };
    let last_s = |runs: Runs| runs.last_duration.map_or(-1, |time| time.as_secs().cast_signed());
    let current_s = |runs: Runs| {
        runs.running_since_ms
            .map_or(-1, |since_ms| (now_ms.saturating_sub(since_ms) / 1000).cast_signed())
    };
    let is_enabled = server.config().persistence.log;

    report.field("loading", 0);
    report.field("async_loading", 0);
    report.field("rdb_changes_since_last_save", unsaved_changes);
    report.field("rdb_bgsave_in_progress", u8::from(saves.is_active()));
    report.field("rdb_last_save_time", snapshots.saved_at_ms / 1000);
    report.field("rdb_last_bgsave_status", word(saves.has_failed));
    report.field("rdb_last_bgsave_time_sec", last_s(saves));
    report.field("rdb_current_bgsave_time_sec", current_s(saves));
    report.field("rdb_saves", saves.count);
    report.field("aof_enabled", u8::from(is_enabled));
    // A rewrite that waits for nothing is as good as running, and scripts poll this field alone.
    let is_queued = rewrites.is_waiting && snapshots.is_running();
    let is_rewriting = rewrites.running_since_ms.is_some() || (rewrites.is_waiting && !is_queued);
    report.field("aof_rewrite_in_progress", u8::from(is_rewriting));
    report.field("aof_rewrite_scheduled", u8::from(is_queued));
    report.field("aof_last_rewrite_time_sec", last_s(rewrites));
    report.field("aof_current_rewrite_time_sec", current_s(rewrites));
    report.field("aof_last_bgrewrite_status", word(rewrites.has_failed));
    report.field("aof_rewrites", rewrites.count);
    report.field("aof_last_write_status", word(is_enabled && log.failure.is_some()));
    if is_enabled {
        report.field("aof_current_size", snapshots.file_bytes + log.file_bytes);
        report.field("aof_base_size", snapshots.file_bytes);
        report.field("aof_pending_rewrite", u8::from(is_queued));
        report.field("aof_buffer_length", log.queued_bytes);
        report.field("aof_queue_depth", log.queued_frames);
        report.field("aof_unsynced_bytes", log.unsynced_bytes);
        report.field("aof_lag_ms", log.lag.as_millis());
        report.field("aof_fsyncs", log.syncs);
        report.field("aof_stalled", u8::from(log.is_stalled));
        report.field("aof_stalls", log.stalls);
        report.field("aof_io_backend", if uses_io_uring { "io_uring" } else { "threads" });
    }
}

/// The fields that Redis has among its statistics.
pub(super) fn forks(server: &Server, report: &mut Report) {
    let snapshots = server.persistence().status().snapshots;
    report.field("latest_fork_usec", snapshots.pause.as_micros());
    report.field("total_forks", snapshots.forks);
}
