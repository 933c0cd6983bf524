//! What execution needs of the log.

use std::task::Waker;

use crate::error::Error;
use crate::record::Records;

/// Whether a write may be published now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It may.
    Go,
    /// The log is too far behind. Writers wait, and readers go on.
    Wait,
    /// It gets this error.
    Refuse(Error),
}

/// Hears the history in its order, whether or not the log is on.
pub trait Tap: Send + Sync {
    /// Takes a whole sequence's records, which must take effect together. It must not block.
    /// False if they hold only messages, which the log need not keep.
    fn take(&self, records: &Records) -> bool;

    /// The calling thread holds no shard, and has nothing more for now.
    fn submit(&self);
}

/// Takes the effects of writes, and says when their replies may go out.
///
/// Each turn that may write has a sequence number, and these have no gaps. A sequence is atomic,
/// and its pieces touch different keys, so their order does not matter.
pub trait Journal: Send + Sync {
    /// Takes one of a sequence's `pieces`, which may be empty, and leaves `records` empty.
    /// It is called before the piece's shard is let go, and must not block.
    fn append(&self, sequence: u64, pieces: u32, records: &mut Records);

    /// The calling thread has nothing more to append for now.
    fn submit(&self);

    /// The replies of this sequence and all before it may go out.
    fn released(&self) -> u64;

    /// Whether reads, too, wait for the writes before them.
    fn reads_wait(&self) -> bool;

    /// Whether a write may be published now.
    fn admission(&self) -> Admission;

    /// Wakes `waker` once, when `released` next advances or `admission` next changes.
    fn wake_on_progress(&self, waker: &Waker);
}
