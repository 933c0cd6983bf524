//! Makes a recovered log durable and ready to be continued.

use std::io::Read;

use super::folder::Folder;
use super::scan::Scan;
use crate::persist::error::{At, Result};
use crate::sys::disk::{Cursor, File};

/// Deletes what the scan left unused, trims a torn tail, and syncs the rest.
pub fn settle(folder: &Folder, scan: &Scan) -> Result<()> {
    if scan.kept.is_empty() {
        folder.mark(None)?;
    }
    folder.remove_segments(&scan.unused)?;
    for segment in &scan.kept {
        let number = segment.header.number;
        if number >= scan.synced.segment || Some(number) == last_number(scan) {
            let unsynced_from = if number == scan.synced.segment { scan.synced.offset } else { 0 };
            let path = folder.segment(number);
            let file = folder.disk.edit(&path).at(&path)?;
            rewrite_tail(&*file, unsynced_from, segment.file_bytes).at(&path)?;
        }
    }
    folder.mark(last_number(scan))
}

fn last_number(scan: &Scan) -> Option<u64> {
    scan.kept.last().map(|segment| segment.header.number)
}

/// If a sync failed before the restart, the page cache holds bytes that the disk does not, and
/// calls them clean. Only writing them again makes a new sync cover them.
fn rewrite_tail(file: &dyn File, from: u64, end: u64) -> std::io::Result<()> {
    file.truncate(end)?;
    let tail = Cursor::new(file, from).take(end.saturating_sub(from));
    std::io::copy(
        &mut std::io::BufReader::with_capacity(1 << 20, tail),
        &mut Cursor::new(file, from),
    )?;
    file.sync()
}
