//! The files that the log has open.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::writer::SyncOp;
use crate::sys::disk::File;

type Segments = BTreeMap<u64, Arc<dyn File>>;

#[derive(Default)]
pub(super) struct OpenFiles {
    segments: Segments,
    directory: Option<Arc<dyn File>>,
}

impl OpenFiles {
    /// Keeps a new segment. The caller closes what it gets back, once it holds no lock.
    pub fn add(
        &mut self,
        number: u64,
        file: Arc<dyn File>,
        directory: Arc<dyn File>,
    ) -> impl Sized + use<> {
        (self.segments.insert(number, file), self.directory.replace(directory))
    }

    pub fn segment(&self, number: u64) -> Option<Arc<dyn File>> {
        self.segments.get(&number).cloned()
    }

    pub fn to_sync(&self, sync: SyncOp) -> Arc<dyn File> {
        let file = match sync {
            SyncOp::Segment(number) => self.segment(number),
            SyncOp::Directory => self.directory.clone(),
        };
        file.expect("only what was written is synced")
    }

    /// Gives up the segments older than `number`, for the caller to close once it holds no lock.
    pub fn take_older(&mut self, number: u64) -> Vec<Arc<dyn File>> {
        self.segments.extract_if(..number, |_, _| true).map(|(_, file)| file).collect()
    }
}
