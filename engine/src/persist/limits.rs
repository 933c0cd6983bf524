//! The log's bounds and pace.

use std::time::Duration;

/// A segment is left for the next once it holds this many bytes of records.
pub const SEGMENT_BYTES: u64 = 64 << 20;
/// A frame ends at the first turn that takes it past this size.
pub const FRAME_BYTES: usize = 1 << 20;
/// A longer frame is written in pieces, between which other threads get the CPU.
pub const LONG_FRAME_BYTES: usize = 2 * FRAME_BYTES;
/// The size of those pieces.
pub const PIECE_BYTES: usize = 64 << 10;
/// How much of a file is handed to the disk, or dropped from the cache, in one step.
pub const LET_GO_BYTES: u64 = 1 << 20;

/// Writers wait while the log is this far behind.
pub const MAX_BEHIND_BYTES: u64 = 64 << 20;
/// Writers wait while the log is this far behind.
pub const MAX_BEHIND: Duration = Duration::from_secs(3);

/// Writers also wait while a working disk has this much to take. Their replies could not go out
/// sooner, and would hold up those to reads.
pub const MAX_QUEUED_BYTES: u64 = 4 << 20;

/// The time between syncs under `everysec`.
pub const SYNC_INTERVAL: Duration = Duration::from_secs(1);
/// `everysec` syncs early at this many bytes, so that a fast writer is not held up.
pub const EARLY_SYNC_BYTES: u64 = MAX_BEHIND_BYTES / 4;

/// A write that has been blocked for this long is a stall.
pub const STALL: Duration = Duration::from_millis(3);
/// An idle log notes in an empty frame, after this long, that all of it is synced.
pub const IDLE: Duration = Duration::from_millis(100);
/// How long the writing thread stays awake after it has served an embedding program's call.
pub const LINGER: Duration = Duration::from_micros(15);
/// The pause before a failed write is tried again.
pub const RETRY: Duration = Duration::from_millis(100);

/// The room kept ahead on disk, so that admitted writes still fit when it fills up.
pub const MIN_ROOM_BYTES: u64 = 256 << 10;
/// The room kept ahead grows with the frames, up to this.
pub const MAX_ROOM_BYTES: u64 = 16 << 20;
/// Under `always`, this much is filled with zeros ahead of short frames. A sync that only overwrites
/// has no metadata to commit, which saves a trip to the disk.
pub const ZEROS_BYTES: u64 = MIN_ROOM_BYTES;
/// For longer frames than this, writing every byte twice would cost more than it saves.
pub const SHORT_FRAME_BYTES: u64 = 16 << 10;

/// Waits that timed out stay queued while the disk is stuck. Beyond this many, the oldest gives up.
pub const MAX_DURABILITY_WAITS: usize = 1 << 16;
