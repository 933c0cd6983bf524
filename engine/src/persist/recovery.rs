//! Fills an empty store from its snapshot and its log.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::error::{At, Error, Result};
use super::import::Aof;
use super::link::Base;
use super::log::folder::remove;
use super::log::scan::{Inventory, Scan};
use super::log::settle::settle;
use super::log::writer::Segment;
use super::site::Site;
use super::store::Restore;
use crate::sys::disk::Cursor;

const REDIS_LOG_DIR: &str = "appendonlydir";

/// How far a recovery has got. Other threads may watch it.
#[derive(Debug, Default)]
pub struct Progress {
    loaded_bytes: AtomicU64,
    total_bytes: AtomicU64,
}

impl Progress {
    /// The bytes of snapshot and log that have been read.
    pub fn loaded_bytes(&self) -> u64 {
        self.loaded_bytes.load(Relaxed)
    }

    /// The bytes that there are.
    pub fn total_bytes(&self) -> u64 {
        self.total_bytes.load(Relaxed)
    }
}

struct Counted<'a>(Cursor<'a>, &'a Progress);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(buffer)
            .inspect(|count| _ = self.1.loaded_bytes.fetch_add(*count as u64, Relaxed))
    }
}

/// What a recovery leaves for the running store.
pub struct Recovered {
    /// The snapshot that the log continues.
    pub base: Base,
    /// Its size.
    pub snapshot_bytes: u64,
    /// The log's segments.
    pub segments: Vec<Segment>,
    /// Whether the data came from Redis's log, and is in none of our files yet.
    pub is_imported: bool,
}

/// Recovers whatever the directories hold, whether or not the log is to be on.
///
/// No file is changed unless all of it can be read.
pub fn recover(
    site: &Site,
    wants_log: bool,
    store: &mut dyn Restore,
    progress: &Progress,
) -> Result<Recovered> {
    site.check_log_is_here()?;
    let (base, snapshot) = site.base()?;
    let path = site.files.snapshot_path();
    let snapshot_bytes = snapshot.as_ref().map_or(Ok(0), |file| file.size_bytes()).at(&path)?;
    let mut inventory = Inventory::take(&site.folder, &base)?;
    progress.total_bytes.store(snapshot_bytes + inventory.size_bytes(), Relaxed);

    // Like Redis, prefer its log to its dump only when the log is on.
    let may_import =
        base.link.is_none() && inventory.is_empty() && (wants_log || snapshot.is_none());
    let is_imported = may_import && import(site, store)?;
    if let Some(file) = snapshot.as_ref().filter(|_| !is_imported) {
        let loaded = store.load(&mut Counted(Cursor::new(&**file, 0), progress));
        loaded.map_err(|source| Error::Snapshot { path: path.clone(), source })?;
    }
    if is_imported {
        inventory.disown();
    }
    let scan = inventory.replay(|place, records| {
        progress.loaded_bytes.fetch_add(records.len() as u64, Relaxed);
        let (path, offset) = (|| site.folder.segment(place.segment), place.offset);
        store.replay(records).map_err(|cause| Error::Replay { path: path(), offset, cause })
    })?;
    if scan.is_corrupt() {
        return Err(inventory.corruption(&scan));
    }
    progress.loaded_bytes.store(progress.total_bytes(), Relaxed);

    // A directory that is only read from may refuse this, and then holds no such file.
    _ = remove(site.disk(), &site.files.unfinished_path());
    let has_log = !scan.kept.is_empty() || !scan.unused.is_empty();
    if let Some(file) = snapshot.filter(|_| has_log || wants_log) {
        // The log is about to rely on a file that a killed server or a `cp` left unsynced.
        file.sync().at(&path)?;
        site.sync_snapshot_dir()?;
    }
    if has_log {
        report_torn_tail(site, &scan);
        site.set_pointer(!scan.kept.is_empty())?;
        settle(&site.folder, &scan)?;
    }
    Ok(Recovered { base: base.clone(), snapshot_bytes, segments: scan.kept, is_imported })
}

fn report_torn_tail(site: &Site, scan: &Scan) {
    if scan.lost_bytes > 0 {
        tracing::warn!(
            "trimmed a torn tail of {} bytes, which was never synced, at offset {} of {:?}",
            scan.lost_bytes,
            scan.end.offset,
            site.folder.segment(scan.end.segment),
        );
    }
}

/// Loads Redis's log, if there is one.
fn import(site: &Site, store: &mut dyn Restore) -> Result<bool> {
    let (dir, name) = (&site.files.dir, &site.files.redis_log_name);
    for dir_name in [&site.files.log_dir.to_string_lossy(), REDIS_LOG_DIR] {
        if let Some(mut aof) = Aof::find(site.disk(), dir, dir_name, name)? {
            aof.load_base(|source| store.load(source))?;
            aof.replay(&mut |db, command| store.run(db, command))?;
            tracing::info!(
                "imported Redis's log, whose files are no longer used: {:?}",
                aof.files()
            );
            return Ok(true);
        }
    }
    Ok(false)
}
