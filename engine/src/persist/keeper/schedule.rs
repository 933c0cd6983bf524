//! When a snapshot is taken without being asked for.

use std::time::Duration;

use super::desk::Purpose;
use crate::persist::limits::MIN_ROOM_BYTES;
use crate::persist::{LogStatus, Policy};

/// What has happened since the last snapshot.
pub(super) struct Since {
    pub time: Duration,
    pub changes: u64,
    pub snapshot_bytes: u64,
}

pub(super) fn due(policy: &Policy, log: &LogStatus, since: &Since) -> Option<Purpose> {
    let is_unusable = !log.is_on || log.is_broken;
    // Compaction is the only way to make room on a disk that holds nothing but the log.
    let lacks_room = log.failure.is_some() && log.file_bytes > MIN_ROOM_BYTES;
    let limit_bytes = (since.snapshot_bytes / 100).saturating_mul(policy.compact_percent);
    let has_grown =
        log.file_bytes >= limit_bytes.max(policy.compact_min_bytes) && since.changes > 0;
    let wants_compaction = policy.compact_percent > 0 && (has_grown || lacks_room);
    let mut points = policy.save_points.iter();
    if policy.log && (is_unusable || wants_compaction) {
        Some(Purpose::Rewrite)
    } else if points.any(|point| since.time >= point.after && since.changes >= point.changes) {
        Some(Purpose::Save)
    } else {
        None
    }
}
