//! The injected disk: all that persistence asks of a file system.
//!
//! [`Disk`] and [`File`] block, so shard threads never call them.

mod real;
mod sim;

use std::any::Any;
use std::io::{self, Read, Write};
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::Arc;

pub use real::RealDisk;
pub use sim::{Faults, SimDisk};

/// A file system. A change to a directory lasts only once that directory is synced.
pub trait Disk: Send + Sync {
    /// Opens a file for writing, new or emptied.
    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>>;
    /// Opens a file for reading, or a directory for syncing.
    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>>;
    /// Opens an existing file for reading and writing.
    fn edit(&self, path: &Path) -> io::Result<Arc<dyn File>>;
    /// The names in a directory, in no particular order.
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;
    /// Makes one directory.
    fn create_dir(&self, dir: &Path) -> io::Result<()>;
    /// Renames a file within its directory, replacing any at `to`.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Removes a file.
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Locks a directory until the result is dropped. Fails with `WouldBlock` if it is taken.
    fn lock(&self, dir: &Path) -> io::Result<Box<dyn Any + Send + Sync>>;

    /// Makes the directory's names durable.
    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        self.open(dir)?.sync()
    }
}

/// An open file. Its bytes last only once it is synced.
pub trait File: Send + Sync {
    /// Its length.
    fn size_bytes(&self) -> io::Result<u64>;
    /// Reads some bytes; none at the end of the file.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    /// Writes all of `bytes`. After an error, any part of them may have been written.
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    /// Sets room aside for later writes, without changing the length.
    fn reserve(&self, offset: u64, length_bytes: u64) -> io::Result<()>;
    /// Cuts the file, and gives back the room set aside beyond the cut.
    fn truncate(&self, length_bytes: u64) -> io::Result<()>;
    /// Makes completed writes durable. After an error they may be lost, whatever later syncs say.
    fn sync(&self) -> io::Result<()>;
    /// Hints that a range may go to the disk now, and then leave the cache.
    fn let_go(&self, _offset: u64, _length_bytes: u64) {}
    /// The descriptor of a real file, for io_uring or a forked child.
    fn descriptor(&self) -> Option<BorrowedFd<'_>>;
}

/// A position in a [`File`], for the standard reading and writing traits.
pub struct Cursor<'a> {
    file: &'a dyn File,
    offset: u64,
}

impl<'a> Cursor<'a> {
    /// Starts at `offset`.
    pub fn new(file: &'a dyn File, offset: u64) -> Self {
        Self { file, offset }
    }
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl Write for Cursor<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_at(bytes, self.offset)?;
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
