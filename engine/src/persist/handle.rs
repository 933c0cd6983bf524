//! Running persistence, as the store's users see it.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::error::{Error, Result};
use super::keeper::{Desk, Purpose, Request, SnapshotStatus};
use super::log::{Log, OnDurable};
use super::store::Store;
use super::threads::Threads;
use super::{LogStatus, Policy};

const SYNC_POLL: Duration = Duration::from_micros(200);

/// Whether to take a snapshot on the way out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FinalSave {
    /// If there are save points, and changes.
    ByPolicy,
    /// Yes.
    Always,
    /// Only if the log should be on and does not hold everything.
    Never,
}

/// The figures of persistence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// The log's.
    pub log: LogStatus,
    /// The snapshots'.
    pub snapshots: SnapshotStatus,
    /// Changes that no snapshot holds.
    pub unsaved_changes: u64,
    /// Whether the log goes through io_uring.
    pub uses_io_uring: bool,
}

/// A store's log and snapshots. Dropping it saves and closes as an exit does.
pub struct Persistence {
    log: Arc<Log>,
    desk: Arc<Mutex<Desk>>,
    store: Arc<dyn Store>,
    threads: Mutex<Option<Threads>>,
}

impl Persistence {
    pub(super) fn new(log: Arc<Log>, desk: Arc<Mutex<Desk>>, store: Arc<dyn Store>) -> Self {
        Self { log, desk, store, threads: Mutex::new(None) }
    }

    pub(super) fn attach(&mut self, threads: Threads) {
        *self.threads.get_mut() = Some(threads);
    }

    pub(crate) fn log(&self) -> &Arc<Log> {
        &self.log
    }

    /// The current figures.
    pub fn status(&self) -> Status {
        let (changes, log) = (self.store.changes(), self.log.inspect(|writer| writer.status()));
        let uses_io_uring =
            self.threads.lock().as_ref().is_some_and(|threads| threads.uses_io_uring);
        let desk = self.desk.lock();
        let unsaved_changes = changes.saturating_sub(desk.saved_changes);
        Status { log, snapshots: desk.status.clone(), unsaved_changes, uses_io_uring }
    }

    /// Changes the policy. A log that is turned on counts once its first snapshot is durable.
    pub fn set_policy(&self, policy: Policy) {
        let mut desk = self.desk.lock();
        self.log.update(|writer| writer.set_fsync(policy.fsync));
        if !policy.log {
            self.log.turn_off();
        }
        if !policy.stops_writes() {
            self.log.refuse_writers(None);
        }
        if policy.log && !desk.policy.log {
            desk.submit(Request { purpose: Purpose::Rewrite, on_begun: None, on_done: None });
        }
        desk.policy = policy;
        drop(desk);
        self.wake_keeper();
    }

    /// The data has been replaced without records, so the log must begin again on a snapshot.
    pub(crate) fn start_over(&self) {
        let mut desk = self.desk.lock();
        self.log.turn_off();
        if desk.policy.log || !desk.policy.save_points.is_empty() {
            let purpose = if desk.policy.log { Purpose::Rewrite } else { Purpose::Save };
            desk.submit(Request { purpose, on_begun: None, on_done: None });
        }
        drop(desk);
        self.wake_keeper();
    }

    /// Asks for a snapshot, which begins when any running one has ended. It never blocks.
    pub fn snapshot(&self, request: Request) {
        self.desk.lock().submit(request);
        self.wake_keeper();
    }

    /// Takes a snapshot, and blocks until it is durable.
    pub fn snapshot_and_wait(&self, purpose: Purpose) -> std::result::Result<(), String> {
        let (sender, outcome) = mpsc::channel();
        let on_done = Box::new(move |result| _ = sender.send(result));
        self.snapshot(Request { purpose, on_begun: None, on_done: Some(on_done) });
        outcome.recv().unwrap_or(Err("the store is closed".into()))
    }

    /// Syncs the log up to a sequence, whatever the policy, then calls back. It never blocks.
    pub fn when_durable(&self, sequence: u64, then: OnDurable) {
        let desk = self.desk.lock();
        if desk.policy.log { self.log.when_durable(sequence, then) } else { then(false) }
    }

    /// Whether the log has made a sequence durable.
    pub fn is_durable(&self, sequence: u64) -> bool {
        self.log.inspect(|writer| writer.will_hold(sequence)) == Some(true)
    }

    /// Blocks until the writes that have finished survive a power cut.
    ///
    /// That takes a snapshot if the log is off or failing.
    pub fn sync(&self) -> Result<()> {
        match self.sync_log() {
            true => Ok(()),
            false => self.snapshot_and_wait(Purpose::Save).map_err(Error::Save),
        }
    }

    fn sync_log(&self) -> bool {
        let sequence = self.log.update(|writer| {
            writer.want_durable(writer.merged());
            writer.merged()
        });
        loop {
            match self.log.inspect(|writer| writer.will_hold(sequence)) {
                Some(holds) => return holds,
                None => thread::sleep(SYNC_POLL),
            }
        }
    }

    /// Makes writers wait from now on, as [`Self::prepare_exit`] does.
    ///
    /// A host calls this first and lets each worker end its turn, so that no write that was
    /// already admitted comes after the last snapshot.
    pub fn hold_writers(&self) {
        self.set_exiting(true);
    }

    /// Makes writers wait from now on, and gets the data onto the disk.
    ///
    /// After an error, which means that exiting would lose data, writers go on.
    pub fn prepare_exit(&self, save: FinalSave) -> Result<()> {
        self.set_exiting(true);
        let is_logged = self.sync_log();
        let policy = self.desk.lock().policy.clone();
        let is_due = !policy.save_points.is_empty() && self.status().unsaved_changes > 0;
        let is_needed = save == FinalSave::Always || (policy.log && !is_logged);
        let is_wanted = is_needed || (is_due && save == FinalSave::ByPolicy);
        if !is_wanted {
            return Ok(());
        }
        match self.snapshot_and_wait(Purpose::Save) {
            Err(cause) if is_needed || !is_logged => {
                self.set_exiting(false);
                Err(Error::Save(cause))
            }
            _ => Ok(()),
        }
    }

    fn set_exiting(&self, is_exiting: bool) {
        let mut desk = self.desk.lock();
        desk.cancel();
        if std::mem::replace(&mut desk.is_exiting, is_exiting) != is_exiting {
            self.log.hold_writers(is_exiting);
        }
    }

    /// Syncs and closes the log, ends the threads and unlocks the directory. Writers wait for ever.
    pub fn close(&self) -> Result<()> {
        let Some(threads) = self.threads.lock().take() else { return Ok(()) };
        self.set_exiting(true);
        self.log.update(|writer| writer.close());
        threads.join(|| self.desk.lock().is_closed = true);
        self.desk.lock().requests.clear();
        let log = self.log.inspect(|writer| writer.status());
        match log.failure.filter(|_| log.is_on && log.unsynced_bytes > 0) {
            Some(cause) => Err(Error::Unsynced(cause)),
            None => Ok(()),
        }
    }

    fn wake_keeper(&self) {
        self.threads.lock().iter().for_each(Threads::wake_keeper);
    }
}

impl Drop for Persistence {
    fn drop(&mut self) {
        let is_running = self.threads.get_mut().is_some();
        let saved = if is_running { self.prepare_exit(FinalSave::ByPolicy) } else { Ok(()) };
        if let Err(error) = saved.and(self.close()) {
            tracing::error!("{error}");
        }
    }
}
