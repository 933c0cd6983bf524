//! The engine as the store that persistence keeps.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::Db;
use super::restore::Restorer;
use crate::exec::{Session, Shared};
use crate::persist::snapshot::{self, Child, Collapse, Header, Options};
use crate::persist::store::{Manner, Snapshot, Store};
use crate::persist::{self, AUX_NAME, Link, Opening, Persistence, Setup};
use crate::sys::disk::{Cursor, File};

/// Writes during a snapshot may copy this much memory, or a quarter of the limit if that is more.
const MIN_COPY_LIMIT_BYTES: usize = 64 << 20;

impl Db {
    /// Its log and snapshots, if it was opened on a directory.
    pub fn persistence(&self) -> Option<&Persistence> {
        self.persistence.as_deref()
    }

    pub(super) fn start_persistence(&mut self, setup: Setup) -> persist::Result<()> {
        // Never the engine's seed: two directories must not get the same tags.
        let (opening, store) = self.recover(setup, SmallRng::from_os_rng().random())?;
        self.persistence = Some(Arc::new(opening.start(store, self.shared.clock.clone())?));
        Ok(())
    }

    pub(super) fn recover(
        &self,
        setup: Setup,
        seed: u64,
    ) -> persist::Result<(Opening, Arc<dyn Store>)> {
        let (io_uring, mut restorer) =
            (setup.io_uring, Restorer::new(self.replayer(), self.common().databases));
        let opening = Opening::recover(setup, &mut restorer, seed)?;
        restorer.finish();
        self.shared.attach_journal(opening.log().clone());
        let (is_logging, collapse) = (AtomicBool::default(), self.collapse.clone());
        let (shared, vacancy) = (self.shared.clone(), self.vacancy.clone());
        let store = Shards { shared, io_uring, is_logging, collapse, vacancy };
        store.set_logging(opening.log().inspect(|writer| writer.is_logging()));
        Ok((opening, Arc::new(store)))
    }
}

pub(super) fn copy_limit_bytes(session: &Session<'_>) -> u64 {
    match session.settings().max_memory_bytes {
        0 => u64::MAX,
        limit_bytes => MIN_COPY_LIMIT_BYTES.max(limit_bytes / 4) as u64,
    }
}

struct Shards {
    shared: Arc<Shared>,
    io_uring: bool,
    is_logging: AtomicBool,
    vacancy: Arc<Mutex<()>>,
    collapse: Arc<Mutex<Option<Collapse>>>,
}

impl Shards {
    fn header(&self, link: &Link) -> Header {
        let ctime = (self.shared.clock.now_ms() / 1000).to_string();
        let aux = [(&b"ctime"[..], ctime), (AUX_NAME, link.encode())];
        Header {
            aux: aux.map(|(name, value)| (name.into(), value.into())).into(),
            functions: self.shared.common.scripts.sources(),
        }
    }

    fn options(&self, session: &Session<'_>, compression: bool) -> Options {
        let copy_limit_bytes = copy_limit_bytes(session);
        Options { compression, io_uring: self.io_uring, copy_limit_bytes, ..Options::default() }
    }
}

impl Store for Shards {
    fn changes(&self) -> u64 {
        self.shared.changes()
    }

    fn is_rested(&self) -> bool {
        self.collapse.lock().as_ref().is_none_or(Collapse::is_done)
    }

    fn set_logging(&self, is_logging: bool) {
        if self.is_logging.swap(is_logging, Relaxed) != is_logging {
            Session::open(&self.shared, false).set_logging(is_logging);
            self.shared.journal().inspect(|journal| journal.submit());
        }
    }

    fn snapshot(
        &self,
        file: &dyn File,
        manner: Manner,
        cut: &mut dyn FnMut() -> Link,
    ) -> io::Result<Box<dyn Snapshot>> {
        let _occupied = self.vacancy.lock();
        drop(self.collapse.lock().take());
        let mut session = Session::open(&self.shared, false);
        let stopped_at = Instant::now();
        session.shards();
        session.seal();
        let link = cut();
        self.is_logging.store(link.tag.is_some(), Relaxed);
        session.set_logging(link.tag.is_some());

        let (header, options) = (self.header(&link), self.options(&session, manner.compression));
        let mut shards = session.shards();
        match file.descriptor().map(|file| snapshot::fork(&mut shards, &header, &options, file)) {
            Some(Ok(child)) => {
                self.shared.common.compaction_paused.store(true, Relaxed);
                Ok(Box::new(Forked {
                    child,
                    shared: self.shared.clone(),
                    collapse: self.collapse.clone(),
                }))
            }
            Some(Err(error)) if !manner.may_stop_store => Err(error),
            _ => {
                let result =
                    snapshot::write(&mut shards, &header, &options, &mut Cursor::new(file, 0));
                Ok(Box::new(Written { result, pause: stopped_at.elapsed() }))
            }
        }
    }
}

struct Forked {
    child: Child,
    shared: Arc<Shared>,
    collapse: Arc<Mutex<Option<Collapse>>>,
}

impl Snapshot for Forked {
    fn pause(&self) -> Duration {
        self.child.pause()
    }

    fn canceller(&self) -> Box<dyn Fn() + Send> {
        let canceller = self.child.canceller();
        Box::new(move || canceller.cancel())
    }

    fn wait(mut self: Box<Self>, hold_writers: &mut dyn FnMut(bool)) -> io::Result<()> {
        let result = self.child.wait(hold_writers);
        *self.collapse.lock() = Some(self.child.collapse());
        self.shared.common.compaction_paused.store(false, Relaxed);
        result
    }
}

/// A snapshot that was written without a fork.
struct Written {
    result: io::Result<()>,
    pause: Duration,
}

impl Snapshot for Written {
    fn pause(&self) -> Duration {
        self.pause
    }

    fn canceller(&self) -> Box<dyn Fn() + Send> {
        Box::new(|| ())
    }

    fn wait(self: Box<Self>, _: &mut dyn FnMut(bool)) -> io::Result<()> {
        self.result
    }
}
