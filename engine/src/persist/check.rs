//! Verifies a stopped store's files, and repairs a damaged log.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::error::{At, Error, Result};
use super::log::scan::{Inventory, Scan};
use super::log::settle::settle;
use super::settings::Files;
use super::site::{Site, read_pointer};
use super::snapshot::verify;
use crate::sys::disk::{Cursor, Disk};

/// What a check found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report {
    /// The number of keys in the snapshot, if there is one.
    pub snapshot_keys: Option<u64>,
    /// The segments that a start would replay.
    pub segments: usize,
    /// The intact frames in them that hold records.
    pub frames: u64,
    /// The bytes of log after those.
    pub lost_bytes: u64,
    /// The frames that can still be told apart in the lost bytes.
    pub lost_frames: u64,
    /// The damage that stops a start. Without any, the lost bytes are a torn tail.
    pub damage: Option<Error>,
    /// Where a repair put the files that it changed.
    pub copies: Option<PathBuf>,
}

/// The usual files of a data directory, with the log where it last was.
pub fn files_in(disk: &dyn Disk, dir: PathBuf) -> Result<Files> {
    let files = Files::in_dir(dir);
    Ok(match read_pointer(disk, &files.dir)? {
        Some(log_dir) => Files { log_dir, ..files },
        None => files,
    })
}

/// Reads all that a start would. With `repair`, cuts a damaged log back to its intact beginning.
pub fn check(disk: Arc<dyn Disk>, files: Files, repair: bool) -> Result<Report> {
    let site = Site::lock(disk, files)?;
    site.check_log_is_here()?;
    let (base, snapshot) = site.base()?;
    let inventory = Inventory::take(&site.folder, &base)?;
    let verified = snapshot.map(|file| verify(&mut Cursor::new(&*file, 0), usize::MAX));
    let snapshot_keys = verified.transpose().map(|found| found.map(|found| found.keys));
    let path = site.files.snapshot_path();
    let snapshot_keys = snapshot_keys.map_err(|source| Error::Snapshot { path, source })?;
    let mut frames = 0;
    let scan = inventory.replay(|_, records| {
        frames += u64::from(!records.is_empty());
        Ok(())
    })?;
    let damage = match scan.is_corrupt().then(|| inventory.corruption(&scan)) {
        // The log is sound, and cutting it would destroy it.
        Some(mismatch @ (Error::ForeignSnapshot { .. } | Error::MissingSnapshot { .. })) => {
            return Err(mismatch);
        }
        damage => damage,
    };
    let copies = (repair && damage.is_some()).then(|| cut(&site, &scan)).transpose()?;
    let Scan { lost_bytes, lost_frames, .. } = scan;
    Ok(Report {
        snapshot_keys,
        segments: scan.kept.len(),
        frames,
        lost_bytes,
        lost_frames,
        damage,
        copies,
    })
}

/// Copies every segment that has lost bytes into a new directory, then drops those bytes.
fn cut(site: &Site, scan: &Scan) -> Result<PathBuf> {
    let (folder, disk) = (&site.folder, site.disk());
    let taken = disk.list(&folder.path).at(&folder.path)?;
    let name = (1..).map(|number| format!("damaged-{number}")).find(|name| !taken.contains(name));
    let dir = folder.path.join(name.expect("finitely many names are taken"));
    disk.create_dir(&dir).at(&dir)?;
    for number in folder.list()?.segments.into_iter().filter(|number| *number >= scan.end.segment) {
        let path = folder.segment(number);
        let copy_path = dir.join(path.file_name().expect("a segment's name"));
        let (file, copy) = (disk.open(&path).at(&path)?, disk.create(&copy_path).at(&copy_path)?);
        io::copy(&mut Cursor::new(&*file, 0), &mut Cursor::new(&*copy, 0)).at(&copy_path)?;
        copy.sync().at(&copy_path)?;
    }
    disk.sync_dir(&dir).at(&dir)?;
    folder.sync()?;
    site.set_pointer(!scan.kept.is_empty())?;
    settle(folder, scan)?;
    Ok(dir)
}
