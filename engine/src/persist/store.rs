//! What persistence needs from the data that it keeps.

use std::io::{self, Read};
use std::time::Duration;

use super::link::Link;
use crate::rdb;
use crate::sys::disk::File;

/// The running store.
pub trait Store: Send + Sync {
    /// How many changes it has seen. It takes no lock.
    fn changes(&self) -> u64;

    /// Whether the memory has recovered from the last snapshot, so that a fork is quick.
    fn is_rested(&self) -> bool;

    /// Starts or stops handing records to the log.
    fn set_logging(&self, is_logging: bool);

    /// Stops the store, calls `cut`, and starts writing that moment's data with the link that it
    /// gave. If that names a segment, records go to the log from then on.
    fn snapshot(
        &self,
        file: &dyn File,
        manner: Manner,
        cut: &mut dyn FnMut() -> Link,
    ) -> io::Result<Box<dyn Snapshot>>;
}

/// How a snapshot is written.
#[derive(Clone, Copy)]
pub struct Manner {
    /// Whether strings are compressed.
    pub compression: bool,
    /// Whether the store may stand still throughout if it cannot fork.
    pub may_stop_store: bool,
}

/// A snapshot that is being written. Dropping it gives it up.
pub trait Snapshot: Send {
    /// How long the store stood still for it.
    fn pause(&self) -> Duration;
    /// A function with which another thread can end [`Self::wait`].
    fn canceller(&self) -> Box<dyn Fn() + Send>;
    /// Waits for its end. `Interrupted` means that its process died or was cancelled.
    ///
    /// Tells `hold_writers` when they should wait, to bound its memory, and when they may go on.
    fn wait(self: Box<Self>, hold_writers: &mut dyn FnMut(bool)) -> io::Result<()>;
}

/// An empty store that recovery fills.
pub trait Restore {
    /// Loads an RDB file, keeping keys whose time has passed. Says how many bytes it was.
    fn load(&mut self, source: &mut dyn Read) -> rdb::Result<u64>;
    /// Runs a frame's records.
    fn replay(&mut self, records: &[u8]) -> Result<(), String>;
    /// Runs a command from Redis's log.
    fn run(&mut self, db: usize, command: &[Vec<u8>]) -> Result<(), String>;
}
