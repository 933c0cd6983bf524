//! A store's directories: their locks, and the way from the data directory to the log.

use std::any::Any;
use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::error::{At, Error, Result};
use super::link::{AUX_NAME, Base, Link, fingerprint};
use super::log::folder::{Folder, remove};
use super::settings::{DEFAULT_LOG_DIR, Files};
use super::snapshot;
use crate::sys::disk::{Cursor, Disk, File};

/// A file in the data directory that holds the log's path, if that is not the default.
const POINTER: &str = "evenkeel-log.path";
const MAX_PATH_BYTES: u64 = 4096;
/// A killed server's snapshot child holds the lock for a moment longer.
const LOCK_ATTEMPTS: u32 = 50;
const LOCK_PAUSE: Duration = Duration::from_millis(10);

type Lock = Box<dyn Any + Send + Sync>;

/// The directories of a store, locked.
pub struct Site {
    /// Its files' names.
    pub files: Files,
    /// Its log's directory, on its disk.
    pub folder: Folder,
    _data_lock: Lock,
    log_lock: Option<Lock>,
}

impl Site {
    /// Locks the data directory, and the log's if that exists.
    pub fn lock(disk: Arc<dyn Disk>, files: Files) -> Result<Self> {
        let _data_lock = lock(&*disk, &files.dir)?;
        let folder = Folder { disk, path: files.log_path() };
        let mut site = Self { files, folder, _data_lock, log_lock: None };
        match site.lock_log() {
            Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::NotFound => Ok(site),
            result => result.map(|()| site),
        }
    }

    /// The disk.
    pub fn disk(&self) -> &dyn Disk {
        &*self.folder.disk
    }

    /// Makes and locks the log's directory.
    pub fn prepare_log(&mut self) -> Result<()> {
        self.folder.create()?;
        self.lock_log()
    }

    fn lock_log(&mut self) -> Result<()> {
        if self.log_lock.is_none() && self.folder.path != self.files.dir {
            self.log_lock = Some(lock(self.disk(), &self.folder.path)?);
        }
        Ok(())
    }

    /// Opens the snapshot, if there is one, and reads what it says about the log.
    pub fn base(&self) -> Result<(Base, Option<Arc<dyn File>>)> {
        let path = self.files.snapshot_path();
        let Some(file) = open_if_there(self.disk(), &path)? else { return Ok((Base::EMPTY, None)) };
        let header = snapshot::read_header(&mut Cursor::new(&*file, 0));
        let header = header.map_err(|source| Error::Snapshot { path: path.clone(), source })?;
        let decode = |value| Link::decode(value).ok_or_else(|| Error::NewerFormat(path.clone()));
        let link = header.aux(AUX_NAME).map(decode).transpose()?;
        let fingerprint = fingerprint(&*file).at(&path)?;
        Ok((Base { link, fingerprint }, Some(file)))
    }

    /// Makes the snapshot's name durable.
    pub fn sync_snapshot_dir(&self) -> Result<()> {
        let path = self.files.snapshot_path();
        let dir = path.parent().unwrap_or(&self.files.dir);
        self.disk().sync_dir(dir).at(dir)
    }

    /// Refuses to go on without a log that exists under another name, or on an absent disk.
    pub fn check_log_is_here(&self) -> Result<()> {
        if !self.folder.list()?.segments.is_empty() {
            return Ok(());
        }
        let pointer = read_pointer(self.disk(), &self.files.dir)?;
        let path = self.files.dir.join(pointer.as_deref().unwrap_or(DEFAULT_LOG_DIR.as_ref()));
        let earlier = Folder { path, ..self.folder.clone() };
        if !earlier.list()?.segments.is_empty() {
            return Err(Error::LogElsewhere {
                found: earlier.path,
                expected: self.folder.path.clone(),
            });
        }
        match pointer.filter(|path| path.is_absolute()) {
            Some(log) => Err(Error::LogAbsent { log, pointer: self.files.dir.join(POINTER) }),
            None => Ok(()),
        }
    }

    /// Notes where the log is, or that there is none.
    pub fn set_pointer(&self, has_log: bool) -> Result<()> {
        let is_needed = has_log && self.files.log_dir != Path::new(DEFAULT_LOG_DIR);
        let wanted = is_needed.then_some(&self.files.log_dir);
        if read_pointer(self.disk(), &self.files.dir)?.as_ref() == wanted {
            return Ok(());
        }
        let path = self.files.dir.join(POINTER);
        if let Some(log_dir) = wanted {
            let unfinished = path.with_added_extension("tmp");
            let file = self.disk().create(&unfinished).at(&unfinished)?;
            file.write_at(log_dir.as_os_str().as_bytes(), 0)
                .and_then(|()| file.sync())
                .at(&path)?;
            self.disk().rename(&unfinished, &path).at(&path)?;
        } else {
            remove(self.disk(), &path)?;
        }
        self.disk().sync_dir(&self.files.dir).at(&self.files.dir)
    }
}

/// The log's directory that a data directory was last used with, unless that was the default.
pub fn read_pointer(disk: &dyn Disk, dir: &Path) -> Result<Option<PathBuf>> {
    let (path, mut bytes) = (dir.join(POINTER), Vec::new());
    let Some(file) = open_if_there(disk, &path)? else { return Ok(None) };
    Cursor::new(&*file, 0).take(MAX_PATH_BYTES).read_to_end(&mut bytes).at(&path)?;
    Ok(Some(OsString::from_vec(bytes).into()))
}

fn open_if_there(disk: &dyn Disk, path: &Path) -> Result<Option<Arc<dyn File>>> {
    match disk.open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file.map(Some).at(path),
    }
}

fn lock(disk: &dyn Disk, dir: &Path) -> Result<Lock> {
    for _ in 0..LOCK_ATTEMPTS {
        match disk.lock(dir) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => thread::sleep(LOCK_PAUSE),
            result => return result.at(dir),
        }
    }
    Err(Error::Locked(dir.to_owned()))
}
