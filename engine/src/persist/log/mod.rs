//! The ordered log: shards append, a driver writes and syncs, and replies wait for it.

mod caller;
pub mod driver;
mod files;
pub mod folder;
pub mod format;
mod journal;
mod merge;
pub mod reader;
pub mod scan;
pub mod settle;
#[cfg(test)]
mod tests;
pub mod watchdog;
pub mod writer;

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use smallvec::SmallVec;

use super::Verdict;
use super::limits::MAX_DURABILITY_WAITS;
use crate::exec::Tap;
use files::OpenFiles;
use writer::Writer;

/// Called with whether the sequence became durable. It need not if the log was turned off,
/// or too many others wait.
pub type OnDurable = Box<dyn FnOnce(bool) + Send>;

/// Reasons outside the log to keep writers back.
#[derive(Default)]
struct Gate {
    /// Writers wait while this is above zero.
    holds: usize,
    /// Writers are refused, for this reason.
    refusal: Option<String>,
}

struct State {
    writer: Writer,
    files: OpenFiles,
    gate: Gate,
    sleepers: Vec<Waker>,
    /// In the order of their sequences.
    durability_waits: VecDeque<(u64, OnDurable)>,
    /// The same, for those who give up when the log fails.
    sync_waits: Vec<(u64, OnDurable)>,
    driver: Waker,
    is_driver_awake: bool,
    /// When the driver will look again by itself.
    driver_due_at: Option<Duration>,
    /// It found frames waiting behind a caller's write, and must be woken after that.
    is_driver_owed: bool,
    /// How many callers are writing or syncing.
    busy_callers: usize,
    /// How many wait for the disk to be free, and will then take the next sync.
    followers: usize,
    /// Set while the watchdog sleeps.
    watchdog: Option<Waker>,
    keeper: Waker,
    /// What the keeper has been woken for.
    news: (Option<u64>, bool),
}

impl State {
    fn admission(&self) -> Verdict {
        match self.writer.admission() {
            _ if self.gate.refusal.is_some() => Verdict::Refuse,
            Verdict::Go if self.gate.holds > 0 => Verdict::Wait,
            admission => admission,
        }
    }
}

/// The [`Writer`], shared between threads. Its lock is never held across a system call.
pub struct Log {
    state: Mutex<State>,
    disk_is_free: Condvar,
    released: AtomicU64,
    admission: AtomicU8,
    is_strict: AtomicBool,
    is_left_to_callers: AtomicBool,
    /// Rises with each caller that waits, awake, for the driver's write.
    waiting_callers: AtomicU64,
    /// Records wait that the driver has not been woken for.
    is_unsubmitted: AtomicBool,
    tap: OnceLock<Arc<dyn Tap>>,
    origin: Instant,
}

impl Log {
    /// Shares a writer.
    pub fn new(writer: Writer) -> Self {
        let state = State {
            writer,
            files: OpenFiles::default(),
            gate: Gate::default(),
            sleepers: Vec::new(),
            durability_waits: VecDeque::new(),
            sync_waits: Vec::new(),
            driver: Waker::noop().clone(),
            is_driver_awake: false,
            driver_due_at: None,
            is_driver_owed: false,
            busy_callers: 0,
            followers: 0,
            watchdog: None,
            keeper: Waker::noop().clone(),
            news: (None, false),
        };
        let log = Self {
            state: Mutex::new(state),
            disk_is_free: Condvar::new(),
            released: AtomicU64::default(),
            admission: AtomicU8::default(),
            is_strict: AtomicBool::default(),
            is_left_to_callers: AtomicBool::default(),
            waiting_callers: Default::default(),
            is_unsubmitted: AtomicBool::default(),
            tap: OnceLock::new(),
            origin: Instant::now(),
        };
        log.update(|_| ());
        log
    }

    /// The time that real threads tell it.
    pub fn now(&self) -> Duration {
        self.origin.elapsed()
    }

    /// Shows `tap` every sequence from now on. Only the first one counts.
    pub fn attach_tap(&self, tap: Arc<dyn Tap>) {
        self.state.lock().writer.tap = Some(self.tap.get_or_init(|| tap).clone());
    }

    /// Syncs up to `sequence` without waiting for the policy, then calls back.
    pub fn when_durable(&self, sequence: u64, then: OnDurable) {
        let mut state = self.state.lock();
        state.writer.want_durable(sequence);
        let position = state.durability_waits.partition_point(|(other, _)| *other <= sequence);
        state.durability_waits.insert(position, (sequence, then));
        let is_full = state.durability_waits.len() > MAX_DURABILITY_WAITS;
        let oldest = state.durability_waits.pop_front_if(|_| is_full);
        self.publish(state, true);
        oldest.into_iter().for_each(|(_, then)| then(false));
    }

    /// Like `when_durable`, but calls back with false as soon as the log is off or failing.
    pub fn when_synced(&self, sequence: u64, then: OnDurable) {
        let mut state = self.state.lock();
        state.writer.want_durable(sequence);
        state.sync_waits.push((sequence, then));
        self.publish(state, true);
    }

    /// Stops logging, and tells those who wait for a sync that there will be none.
    pub fn turn_off(&self) {
        let mut state = self.state.lock();
        state.writer.turn_off();
        let waits = std::mem::take(&mut state.durability_waits);
        self.publish(state, true);
        waits.into_iter().for_each(|(_, then)| then(false));
    }

    /// Looks at the writer.
    pub fn inspect<T>(&self, look: impl FnOnce(&Writer) -> T) -> T {
        look(&self.state.lock().writer)
    }

    /// Changes the writer, and wakes whoever that concerns.
    pub fn update<T>(&self, change: impl FnOnce(&mut Writer) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state.writer);
        self.publish(state, true);
        result
    }

    /// Adds or takes away one reason for writers to wait.
    pub fn hold_writers(&self, holds: bool) {
        let mut state = self.state.lock();
        state.gate.holds = if holds { state.gate.holds + 1 } else { state.gate.holds - 1 };
        self.publish(state, false);
    }

    /// Sets why writers are refused, if they are.
    pub fn refuse_writers(&self, cause: Option<String>) {
        let mut state = self.state.lock();
        state.gate.refusal = cause;
        self.publish(state, false);
    }

    /// Sets whom to wake when a new segment is durable or a sync fails.
    pub fn set_keeper(&self, keeper: Waker) {
        self.state.lock().keeper = keeper;
    }

    /// Shows the state to the shards, unlocks it, and only then wakes anybody.
    fn publish(&self, mut state: MutexGuard<'_, State>, has_work: bool) {
        let (released, admission) = (state.writer.released(), state.admission());
        // Only the lock's holder stores these.
        let (was_released, was_admitted) =
            (self.released.load(Relaxed), self.admission.load(Relaxed));
        self.released.store(released.max(was_released), Release);
        self.admission.store(admission as u8, Release);
        self.is_left_to_callers.store(state.writer.is_left_to_callers(), Release);
        self.is_strict.store(state.writer.is_strict(), Release);

        let news = (state.writer.newest_durable_segment(), state.writer.is_broken());
        let alerts = Alerts {
            sleepers: !state.sleepers.is_empty()
                && (released > was_released || admission as u8 != was_admitted),
            driver: has_work && !std::mem::replace(&mut state.is_driver_awake, true),
            watchdog: state.watchdog.is_some() && state.writer.is_busy(),
            keeper: std::mem::replace(&mut state.news, news) != news,
        };
        let has_waits = !state.durability_waits.is_empty() || !state.sync_waits.is_empty();
        if alerts != Alerts::default() || has_waits {
            alerts.send(state);
        }
    }
}

/// Who must be woken.
#[derive(Default, PartialEq)]
struct Alerts {
    sleepers: bool,
    driver: bool,
    watchdog: bool,
    keeper: bool,
}

impl Alerts {
    /// Also answers the waits for durability that are decided.
    #[inline(never)]
    fn send(self, mut state: MutexGuard<'_, State>) {
        let mut wakers = SmallVec::<[Waker; 8]>::new();
        if self.sleepers {
            wakers.extend(state.sleepers.drain(..));
        }
        wakers.extend(self.driver.then(|| state.driver.clone()));
        wakers.extend(state.watchdog.take_if(|_| self.watchdog));
        wakers.extend(self.keeper.then(|| state.keeper.clone()));
        let State { writer, durability_waits, sync_waits, .. } = &mut *state;
        let is_durable = |(sequence, _): &mut (u64, _)| writer.will_hold(*sequence) == Some(true);
        let durable: Vec<_> =
            std::iter::from_fn(|| durability_waits.pop_front_if(is_durable)).collect();
        let is_decided = |(sequence, _): &mut (u64, _)| writer.will_hold(*sequence).is_some();
        let outcome = |(sequence, then)| (writer.will_hold(sequence) == Some(true), then);
        let decided: Vec<_> = sync_waits.extract_if(.., is_decided).map(outcome).collect();
        drop(state);

        wakers.into_iter().for_each(Waker::wake);
        durable.into_iter().for_each(|(_, then)| then(true));
        decided.into_iter().for_each(|(holds, then)| then(holds));
    }
}
