//! From a directory to running persistence.

use std::sync::Arc;

use parking_lot::Mutex;

use super::error::{At, Error, Result};
use super::handle::Persistence;
use super::keeper::{Desk, Keeper, Purpose};
use super::limits::SEGMENT_BYTES;
use super::link::NO_SNAPSHOT;
use super::log::Log;
use super::log::folder::Folder;
use super::log::writer::{Chain, Writer};
use super::recovery::{Progress, Recovered, recover};
use super::settings::{Files, Policy};
use super::site::Site;
use super::store::{Restore, Store};
use super::threads::Threads;
use crate::sys::clock::Clock;
use crate::sys::disk::{Disk, RealDisk};

/// All that persistence is opened with.
#[derive(Clone)]
#[non_exhaustive]
pub struct Setup {
    /// Where the data is kept.
    pub files: Files,
    /// How it is kept.
    pub policy: Policy,
    /// Whether to use io_uring where the kernel allows it.
    pub io_uring: bool,
    /// Tells other threads how far the recovery has got.
    pub progress: Arc<Progress>,
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) segment_bytes: u64,
}

impl Setup {
    /// The default policy, on the machine's own disk.
    pub fn new(files: Files) -> Self {
        let (policy, progress) = Default::default();
        let disk = Arc::new(RealDisk);
        Self { files, policy, io_uring: true, progress, disk, segment_bytes: SEGMENT_BYTES }
    }
}

/// A recovered directory whose log is not being written yet.
pub struct Opening {
    site: Site,
    setup: Setup,
    log: Arc<Log>,
    snapshot_bytes: u64,
    is_imported: bool,
}

impl Opening {
    /// Locks the directory and fills `store` from it. `seed` makes the segments' tags.
    pub fn recover(setup: Setup, store: &mut dyn Restore, seed: u64) -> Result<Self> {
        let mut site = Site::lock(setup.disk.clone(), setup.files.clone())?;
        let Recovered { base, snapshot_bytes, segments, is_imported } =
            recover(&site, setup.policy.log, store, &setup.progress)?;
        if setup.policy.log {
            site.prepare_log()?;
        }
        if is_imported && base.fingerprint != NO_SNAPSHOT {
            // Redis may have run without its log since, which makes this dump the newer data.
            let path = setup.files.snapshot_path();
            site.disk().rename(&path, &path.with_added_extension("redis")).at(&path)?;
        }
        let chain = Chain::new(segments, base.first_segment(), base.fingerprint, seed);
        let is_on = setup.policy.log && !is_imported;
        let writer = Writer::new(chain, is_on, setup.policy.fsync, setup.segment_bytes);
        Ok(Self { site, setup, log: Arc::new(Log::new(writer)), snapshot_bytes, is_imported })
    }

    /// The log that the store appends to.
    pub fn log(&self) -> &Arc<Log> {
        &self.log
    }

    /// Starts the threads that write the log and take snapshots of `store`.
    pub fn start(self, store: Arc<dyn Store>, clock: Arc<dyn Clock>) -> Result<Persistence> {
        let (io_uring, is_imported) = (self.setup.io_uring, self.is_imported);
        let (mut persistence, keeper, folder) = self.into_parts(store, clock);
        let dir = folder.path.clone();
        persistence.attach(Threads::start(persistence.log(), keeper, folder, io_uring).at(&dir)?);
        if is_imported {
            persistence.snapshot_and_wait(Purpose::Rewrite).map_err(Error::Save)?;
        }
        Ok(persistence)
    }

    /// For a caller that drives the keeper and the log itself.
    pub(crate) fn into_parts(
        self,
        store: Arc<dyn Store>,
        clock: Arc<dyn Clock>,
    ) -> (Persistence, Keeper, Folder) {
        let desk = Desk::new(self.setup.policy, clock.now_ms(), self.snapshot_bytes);
        let desk = Arc::new(Mutex::new(desk));
        let folder = self.site.folder.clone();
        let keeper = Keeper::new(self.site, self.log.clone(), desk.clone(), store.clone(), clock);
        (Persistence::new(self.log, desk, store), keeper, folder)
    }
}
