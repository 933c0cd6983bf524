//! Writes and syncs that proceed while their caller does other work.

mod ring;
#[cfg(test)]
mod sim;
mod threads;

use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::disk::File;
pub use ring::RingQueue;
#[cfg(test)]
pub(crate) use sim::SimQueue;
pub use threads::ThreadQueue;

/// A finished operation.
pub enum Done<B = Vec<u8>> {
    /// A write, with its buffer.
    Write(B, io::Result<()>),
    /// A sync.
    Sync(io::Result<()>),
}

impl Done {
    /// The same with another type of buffer.
    pub fn convert<B: From<Vec<u8>>>(self) -> Done<B> {
        match self {
            Self::Write(bytes, result) => Done::Write(bytes.into(), result),
            Self::Sync(result) => Done::Sync(result),
        }
    }
}

/// Carries out at most one write and one sync at a time.
pub trait Queue: Send {
    /// Starts a write. It may block, but never for a sync.
    fn write(&mut self, file: Arc<dyn File>, bytes: Vec<u8>, offset: u64);
    /// Starts a sync, which covers the writes that are done.
    fn sync(&mut self, file: Arc<dyn File>);
    /// Waits until an operation is done, the waker is called or the time is up.
    fn wait(&mut self, timeout: Option<Duration>) -> Option<Done>;
    /// Ends the current or next wait.
    fn waker(&self) -> Waker;
}
