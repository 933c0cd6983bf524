//! The log's directory, and the names in it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::persist::error::{At, Result};
use crate::persist::limits::LET_GO_BYTES;
use crate::sys::courtesy::Courtesy;
use crate::sys::disk::Disk;

const SEGMENT: &str = ".log";
/// An empty file that names the newest segment known to be durable, so that its loss is noticed.
const MARKER: &str = ".newest";
const DIGITS: usize = 10;

/// The log's directory.
#[derive(Clone)]
pub struct Folder {
    /// The disk that it is on.
    pub disk: Arc<dyn Disk>,
    /// Its path.
    pub path: PathBuf,
}

/// The numbers in the names of a folder's files, each list in rising order.
#[derive(Default)]
pub struct Listing {
    /// Segments.
    pub segments: Vec<u64>,
    /// Markers. There is one at most, unless a crash interrupted a move.
    pub markers: Vec<u64>,
}

impl Folder {
    /// The path of a segment.
    pub fn segment(&self, number: u64) -> PathBuf {
        self.path.join(format!("{number:0DIGITS$}{SEGMENT}"))
    }

    fn marker(&self, number: u64) -> PathBuf {
        self.path.join(format!("{number:0DIGITS$}{MARKER}"))
    }

    /// What is there. A directory that does not exist holds nothing.
    pub fn list(&self) -> Result<Listing> {
        let mut names = match self.disk.list(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            names => names.at(&self.path)?,
        };
        names.sort();
        let numbers = |suffix| {
            let stems = names.iter().filter_map(|name| name.strip_suffix(suffix));
            let is_ours = |stem: &&str| stem.len() == DIGITS && !stem.starts_with('+');
            stems.filter(is_ours).filter_map(|stem| stem.parse().ok()).collect()
        };
        Ok(Listing { segments: numbers(SEGMENT), markers: numbers(MARKER) })
    }

    /// Makes sure that the directory exists, and will after a power cut.
    pub fn create(&self) -> Result<()> {
        match self.disk.create_dir(&self.path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => self.disk.sync_dir(self.path.parent().unwrap_or(&self.path)),
        }
        .at(&self.path)
    }

    /// Makes the directory's names durable.
    pub fn sync(&self) -> Result<()> {
        self.disk.sync_dir(&self.path).at(&self.path)
    }

    /// Deletes segments for good.
    pub fn remove_segments(&self, numbers: &[u64]) -> Result<()> {
        let courtesy = Courtesy::start();
        for path in numbers.iter().map(|number| self.segment(*number)) {
            // Removing a cached file would free all of its pages in one go.
            if let Ok(file) = self.disk.open(&path) {
                for offset in (0..file.size_bytes().unwrap_or(0)).step_by(LET_GO_BYTES as usize) {
                    file.let_go(offset, LET_GO_BYTES);
                    courtesy.offer_cpu();
                }
            }
            remove(&*self.disk, &path)?;
        }
        self.sync()
    }

    /// Leaves a marker for this segment only, or none.
    pub fn mark(&self, newest: Option<u64>) -> Result<()> {
        let old = self.list()?.markers;
        if let Some(path) = newest.map(|number| self.marker(number)) {
            self.disk.create(&path).at(&path)?;
        }
        let mut stale = old.into_iter().filter(|number| Some(*number) != newest);
        stale.try_for_each(|number| remove(&*self.disk, &self.marker(number)))?;
        self.sync()
    }
}

/// Removes a file if it is there.
pub fn remove(disk: &dyn Disk, path: &Path) -> Result<()> {
    match disk.remove(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.at(path),
    }
}
