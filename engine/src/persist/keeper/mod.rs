//! Takes snapshots, puts them in place, and deletes the segments that they cover.
//!
//! All of this blocks, on a thread that no request waits for.

mod desk;
mod schedule;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::error::{At, Error, Result};
use super::log::Log;
use super::log::folder::remove;
use super::log::writer::Cut;
use super::site::Site;
use super::store::{Manner, Snapshot, Store};
use crate::sys::clock::Clock;
use crate::sys::disk::File;
pub(crate) use desk::Desk;
pub use desk::{Callback, Purpose, Request, Runs, SnapshotStatus};

/// How often save points and the log's size are looked at.
const TICK: Duration = Duration::from_secs(1);
/// How long after a snapshot an automatic one waits for the store's memory to recover.
const MAX_REST: Duration = Duration::from_secs(10);

/// What is needed to put a snapshot in place.
struct Attempt {
    file: Arc<dyn File>,
    cut: Cut,
    changes: u64,
}

#[derive(Default)]
enum Phase {
    #[default]
    Idle,
    Writing(Box<dyn Snapshot>, Attempt),
    Written(Attempt),
    Ended(Result<()>),
}

/// One lasting thread calls [`Keeper::step`] over and over.
pub(crate) struct Keeper {
    site: Site,
    log: Arc<Log>,
    desk: Arc<Mutex<Desk>>,
    store: Arc<dyn Store>,
    clock: Arc<dyn Clock>,
    requests: Vec<Request>,
    phase: Phase,
    marked: Option<u64>,
    begun_at: Duration,
    saved_at: Duration,
    retry_at: Duration,
    /// Why the last snapshot's file could not be written.
    disk_failure: Option<String>,
}

impl Keeper {
    pub fn new(
        site: Site,
        log: Arc<Log>,
        desk: Arc<Mutex<Desk>>,
        store: Arc<dyn Store>,
        clock: Arc<dyn Clock>,
    ) -> Self {
        let (requests, phase, marked, disk_failure) = Default::default();
        let [begun_at, saved_at, retry_at] = [Duration::ZERO; 3];
        Self {
            site,
            log,
            desk,
            store,
            clock,
            requests,
            phase,
            marked,
            begun_at,
            saved_at,
            retry_at,
            disk_failure,
        }
    }

    /// Does what is due, and says how long it may sleep. None once the store is closed.
    pub fn step(&mut self, now: Duration) -> Option<Duration> {
        self.phase = match std::mem::take(&mut self.phase) {
            Phase::Idle => {
                self.tidy_or_warn();
                self.update_refusal();
                self.store.set_logging(self.log.inspect(|writer| writer.is_logging()));
                if self.desk.lock().is_closed {
                    return None;
                }
                if !self.take_requests(now) {
                    return Some(TICK);
                }
                self.begun_at = now;
                self.begin().unwrap_or_else(|error| Phase::Ended(Err(error)))
            }
            Phase::Writing(snapshot, attempt) => match self.wait(snapshot) {
                Ok(()) => Phase::Written(attempt),
                Err(error) => Phase::Ended(Err(error)),
            },
            Phase::Written(attempt) => Phase::Ended(self.install(attempt)),
            Phase::Ended(result) => {
                self.end(result, now);
                Phase::Idle
            }
        };
        Some(Duration::ZERO)
    }

    fn take_requests(&mut self, now: Duration) -> bool {
        let (changes, log) = (self.store.changes(), self.log.inspect(|writer| writer.status()));
        let mut desk = self.desk.lock();
        let since = schedule::Since {
            time: now.saturating_sub(self.saved_at),
            changes: changes.saturating_sub(desk.saved_changes),
            snapshot_bytes: desk.status.file_bytes,
        };
        let may_begin = now >= self.retry_at && (since.time >= MAX_REST || self.store.is_rested());
        if desk.requests.is_empty() && !desk.is_exiting && may_begin {
            let request = |purpose| Request { purpose, on_begun: None, on_done: None };
            let due = schedule::due(&desk.policy, &log, &since).map(request);
            desk.requests.extend(due);
        }
        self.requests = std::mem::take(&mut desk.requests);
        desk.forget_cancellation();
        for request in &self.requests {
            let runs = desk.status.runs(request.purpose);
            runs.count += u64::from(runs.running_since_ms.is_none());
            (runs.is_waiting, runs.running_since_ms) = (false, Some(self.clock.now_ms()));
        }
        !self.requests.is_empty()
    }

    fn begin(&mut self) -> Result<Phase> {
        let desk = self.desk.lock();
        let (policy, is_exiting) = (desk.policy.clone(), desk.is_exiting);
        drop(desk);
        if policy.log && !self.log.inspect(|writer| writer.is_logging()) {
            self.site.prepare_log()?;
        }
        let path = self.site.files.unfinished_path();
        let file = self.site.disk().create(&path).at(&path)?;
        let mut moment = None;
        let manner = Manner { compression: policy.compression, may_stop_store: is_exiting };
        let snapshot = self.store.snapshot(&*file, manner, &mut || {
            // Held over the cut, so that the log is not turned on just after being turned off.
            let desk = self.desk.lock();
            let cut = self.log.update(|writer| writer.cut(policy.log && desk.policy.log));
            let link = cut.link.clone();
            moment = Some((cut, self.store.changes()));
            link
        });
        let snapshot = snapshot.map_err(|error| Error::Save(error.to_string()))?;
        let (cut, changes) = moment.expect("a snapshot begins with a cut");
        let mut desk = self.desk.lock();
        desk.status.pause = snapshot.pause();
        desk.status.forks += 1;
        desk.set_canceller(snapshot.canceller());
        drop(desk);
        let callbacks = self.requests.iter_mut().filter_map(|request| request.on_begun.take());
        callbacks.for_each(|callback| callback(Ok(())));
        Ok(Phase::Writing(snapshot, Attempt { file, cut, changes }))
    }

    fn wait(&self, snapshot: Box<dyn Snapshot>) -> Result<()> {
        match snapshot.wait(&mut |holds| self.log.hold_writers(holds)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {
                Err(Error::Save(error.to_string()))
            }
            result => result.at(&self.site.files.unfinished_path()),
        }
    }

    /// Only when the file and its name are durable does the log give up what the snapshot holds.
    fn install(&mut self, Attempt { file, cut, changes }: Attempt) -> Result<()> {
        let (unfinished, path) =
            (self.site.files.unfinished_path(), self.site.files.snapshot_path());
        let file_bytes = file.sync().and_then(|()| file.size_bytes()).at(&unfinished)?;
        self.site.disk().rename(&unfinished, &path).at(&path)?;
        self.site.sync_snapshot_dir()?;
        self.log.update(|writer| writer.cover(&cut));
        self.tidy_or_warn();
        let mut desk = self.desk.lock();
        (desk.saved_changes, desk.status.file_bytes) = (changes, file_bytes);
        desk.status.saved_at_ms = self.clock.now_ms();
        Ok(())
    }

    fn end(&mut self, result: Result<()>, now: Duration) {
        let duration = now - self.begun_at;
        match &result {
            Ok(()) => {
                tracing::info!("saved {:?}", self.site.files.snapshot_path());
                (self.saved_at, self.retry_at, self.disk_failure) = (now, now, None);
            }
            Err(error) => {
                tracing::warn!("a snapshot failed: {error}");
                _ = remove(self.site.disk(), &self.site.files.unfinished_path());
                // Attempts that keep failing take at most a fifth of the time.
                self.retry_at = now + TICK + 4 * duration;
                if let Error::Io { source, .. } = error {
                    self.disk_failure = Some(source.to_string());
                }
            }
        }
        self.update_refusal();
        let mut desk = self.desk.lock();
        for purpose in [Purpose::Save, Purpose::Rewrite] {
            let runs = desk.status.runs(purpose);
            if runs.running_since_ms.take().is_some() {
                (runs.last_duration, runs.has_failed) = (Some(duration), true);
            }
            runs.has_failed &= result.is_err();
        }
        drop(desk);
        let outcome = result.map_err(|error| match error {
            Error::Save(cause) => cause,
            error => error.to_string(),
        });
        let callbacks =
            self.requests.drain(..).flat_map(|request| [request.on_begun, request.on_done]);
        callbacks.flatten().for_each(|callback| callback(outcome.clone()));
    }

    /// With the log on, a failed snapshot puts no write at risk.
    fn update_refusal(&self) {
        let is_logged = self.log.inspect(|writer| writer.status().is_on);
        let desk = self.desk.lock();
        let cause = self.disk_failure.as_ref().filter(|_| !is_logged && desk.policy.stops_writes());
        self.log.refuse_writers(cause.cloned());
    }

    fn tidy_or_warn(&mut self) {
        if let Err(error) = self.tidy() {
            tracing::warn!("cannot tidy the log's directory: {error}");
        }
    }

    fn tidy(&mut self) -> Result<()> {
        let (removable, newest, is_empty) = self.log.inspect(|writer| {
            (writer.removable(), writer.newest_durable_segment(), writer.needs_no_segment())
        });
        if let Some(last) = removable.last() {
            if is_empty {
                self.site.set_pointer(false)?;
                self.site.folder.mark(None)?;
            }
            self.site.folder.remove_segments(&removable)?;
            self.log.update(|writer| writer.forget_through(*last));
        }
        if newest > self.marked {
            self.site.folder.mark(newest)?;
            self.site.set_pointer(true)?;
            self.marked = newest;
        }
        Ok(())
    }
}
