//! A seeded disk in memory that loses, tears and reorders whatever was not synced.

mod contents;
mod names;

use std::any::Any;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::{Disk, File};
use contents::Contents;
use names::{Names, Node};

/// What goes wrong on a [`SimDisk`].
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// The chance that any one call fails.
    pub failure_chance: f64,
    /// After this many more calls the machine is down, and every call fails.
    pub calls_until_crash: Option<u64>,
    /// Nothing can grow beyond the room that it has reserved.
    pub is_full: bool,
    /// Syncs of the paths that end in this text do nothing, as if the call had been removed.
    pub skipped_sync: Option<&'static str>,
}

#[derive(Clone)]
struct State {
    rng: SmallRng,
    faults: Faults,
    names: Names,
    files: Vec<Contents>,
    reserved_bytes: Vec<u64>,
}

impl State {
    fn begin_call(&mut self) -> io::Result<()> {
        match &mut self.faults.calls_until_crash {
            Some(0) => return Err(io::Error::other("the machine is down")),
            Some(calls) => *calls -= 1,
            None => {}
        }
        match self.rng.random_bool(self.faults.failure_chance) {
            true => Err(io::Error::from_raw_os_error(libc::EIO)),
            false => Ok(()),
        }
    }

    fn is_down(&self) -> bool {
        self.faults.calls_until_crash == Some(0)
    }

    fn room_bytes(&self, file: usize) -> u64 {
        match self.faults.is_full {
            true => self.reserved_bytes[file].max(self.files[file].visible.len() as u64),
            false => u64::MAX,
        }
    }
}

/// A seeded disk in memory. It starts with only `/`; clones share it.
#[derive(Clone)]
pub struct SimDisk(Arc<Mutex<State>>);

impl SimDisk {
    /// An empty disk without faults.
    pub fn new(seed: u64) -> Self {
        let (faults, names, files, reserved_bytes) = Default::default();
        let rng = SmallRng::seed_from_u64(seed);
        Self(Arc::new(Mutex::new(State { rng, faults, names, files, reserved_bytes })))
    }

    /// Changes what goes wrong from now on.
    pub fn set_faults(&self, change: impl FnOnce(&mut Faults)) {
        change(&mut self.state().faults);
    }

    /// Whether [`Faults::calls_until_crash`] has run out.
    pub fn is_down(&self) -> bool {
        self.state().is_down()
    }

    /// A separate disk without faults, as the next process finds it if this one is killed now.
    pub fn after_kill(&self) -> Self {
        let mut state = self.state();
        let rng = SmallRng::from_rng(&mut state.rng);
        Self(Arc::new(Mutex::new(State { rng, faults: Faults::default(), ..state.clone() })))
    }

    /// A separate disk without faults, as a power cut at this moment might leave it.
    pub fn after_power_cut(&self) -> Self {
        let disk = self.after_kill();
        {
            let State { rng, names, files, .. } = &mut *disk.state();
            names.cut_power(rng);
            files.iter_mut().for_each(|file| file.cut_power(rng));
        }
        disk
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn call(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        state.begin_call()?;
        Ok(state)
    }

    fn handle(&self, path: &Path, node: Node) -> Arc<dyn File> {
        Arc::new(SimFile { disk: self.clone(), path: path.to_owned(), node })
    }
}

impl Disk for SimDisk {
    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        let mut state = self.call()?;
        if let Ok(node @ Node::File(file)) = state.names.find(path) {
            state.files[file].truncate(0);
            return Ok(self.handle(path, node));
        }
        let node = Node::File(state.files.len());
        state.names.change(None, Some((path, node)))?;
        state.files.push(Contents::default());
        state.reserved_bytes.push(0);
        Ok(self.handle(path, node))
    }

    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        Ok(self.handle(path, self.call()?.names.find(path)?))
    }

    fn edit(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        self.open(path)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let state = self.call()?;
        state.names.find(dir)?;
        let inside = state.names.visible.keys().filter(|path| path.parent() == Some(dir));
        Ok(inside.filter_map(|path| Some(path.file_name()?.to_string_lossy().into())).collect())
    }

    fn create_dir(&self, dir: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        match state.names.find(dir) {
            Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
            Err(_) => state.names.change(None, Some((dir, Node::Dir))),
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        let node = state.names.find(from)?;
        state.names.change(Some(from), Some((to, node)))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.call()?.names.change(Some(path), None)
    }

    fn lock(&self, dir: &Path) -> io::Result<Box<dyn Any + Send + Sync>> {
        Ok(Box::new(self.call()?.names.find(dir)?))
    }
}

struct SimFile {
    disk: SimDisk,
    path: PathBuf,
    node: Node,
}

impl SimFile {
    fn index(&self) -> io::Result<usize> {
        match self.node {
            Node::File(file) => Ok(file),
            Node::Dir => Err(io::ErrorKind::IsADirectory.into()),
        }
    }
}

impl File for SimFile {
    fn size_bytes(&self) -> io::Result<u64> {
        Ok(self.disk.call()?.files[self.index()?].visible.len() as u64)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let state = self.disk.call()?;
        let mut rest = state.files[self.index()?].visible.get(offset as usize..).unwrap_or(&[]);
        io::Read::read(&mut rest, buffer)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let (file, mut state) = (self.index()?, self.disk.state());
        let was_down = state.is_down();
        let mut result = state.begin_call();
        let mut count = match result {
            Ok(()) => bytes.len(),
            Err(_) if was_down => 0,
            Err(_) => state.rng.random_range(0..=bytes.len()),
        };
        let room_bytes = state.room_bytes(file).saturating_sub(offset);
        if count as u64 > room_bytes {
            (count, result) =
                (room_bytes as usize, Err(io::Error::from_raw_os_error(libc::ENOSPC)));
        }
        if count > 0 {
            state.files[file].write(&bytes[..count], offset as usize);
        }
        result
    }

    fn reserve(&self, offset: u64, length_bytes: u64) -> io::Result<()> {
        let (file, mut state) = (self.index()?, self.disk.call()?);
        if offset + length_bytes > state.room_bytes(file) {
            return Err(io::Error::from_raw_os_error(libc::ENOSPC));
        }
        state.reserved_bytes[file] = state.reserved_bytes[file].max(offset + length_bytes);
        Ok(())
    }

    fn truncate(&self, length_bytes: u64) -> io::Result<()> {
        let (file, mut state) = (self.index()?, self.disk.call()?);
        state.files[file].truncate(length_bytes as usize);
        state.reserved_bytes[file] = 0;
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let state = &mut *self.disk.state();
        let was_down = state.is_down();
        let result = state.begin_call();
        let path = self.path.to_string_lossy();
        if was_down || state.faults.skipped_sync.is_some_and(|end| path.ends_with(end)) {
            return result;
        }
        match (self.node, &result) {
            (Node::File(file), Ok(())) => state.files[file].sync(),
            // Linux marks the pages clean although they never reached the medium.
            (Node::File(file), Err(_)) => state.files[file].drop_unsynced(&mut state.rng),
            (Node::Dir, Ok(())) => state.names.sync(&self.path),
            (Node::Dir, Err(_)) => {}
        }
        result
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        None
    }
}
