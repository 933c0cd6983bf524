//! What persistence needs from the data that it keeps.

use std::io::{self, Read};
use std::time::Duration;

use crate::rdb;
use crate::sys::disk::File;

/// The running store.
pub trait Store: Send + Sync {
    /// How many changes it has seen.
    fn changes(&self) -> u64;

    /// Whether the memory has recovered from the last snapshot, so that a fork is quick.
    fn is_rested(&self) -> bool;

    /// Stops the store, calls `cut` for the link to the log, and starts writing that moment's data.
    fn snapshot(
        &self,
        file: &dyn File,
        compression: bool,
        cut: &mut dyn FnMut() -> String,
    ) -> io::Result<Box<dyn Snapshot>>;
}

/// A snapshot that is being written. Dropping it gives it up.
pub trait Snapshot: Send {
    /// How long the store stood still for it.
    fn pause(&self) -> Duration;
    /// A function with which another thread can end [`Self::wait`].
    fn canceller(&self) -> Box<dyn Fn() + Send>;
    /// Waits for its end. `Interrupted` means that its process died or was cancelled.
    ///
    /// Calls `at_copy_limit` if writers should wait until then, to bound its memory.
    fn wait(self: Box<Self>, at_copy_limit: &mut dyn FnMut()) -> io::Result<()>;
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
