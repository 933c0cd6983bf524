//! The ordered log: shards append, a driver writes and syncs, and replies wait for it.

pub mod driver;
pub mod folder;
pub mod format;
mod merge;
pub mod reader;
pub mod scan;
pub mod settle;
#[cfg(test)]
mod tests;
pub mod watchdog;
pub mod writer;

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::task::Waker;

use parking_lot::{Mutex, MutexGuard};

use super::Admission;
use writer::Writer;

/// What a sleeping thread waits for.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// Replies up to this sequence may go out.
    Released(u64),
    /// Writers need wait no longer.
    Admitted,
}

/// Called with whether the sequence became durable. It did not if the log was turned off first.
pub type OnDurable = Box<dyn FnOnce(bool) + Send>;

/// Reasons outside the log to keep writers back.
#[derive(Default)]
pub struct Gate {
    /// Writers wait while this is above zero.
    pub holds: usize,
    /// Writers are refused, for this reason.
    pub refusal: Option<String>,
}

struct State {
    writer: Writer,
    gate: Gate,
    sleepers: Vec<(Goal, Waker)>,
    durability_waits: Vec<(u64, OnDurable)>,
    driver: Waker,
    is_driver_awake: bool,
    /// Set while the watchdog sleeps.
    watchdog: Option<Waker>,
    keeper: Waker,
    /// What the keeper has been woken for.
    news: (Option<u64>, bool),
}

impl State {
    fn admission(&self) -> Admission {
        match self.writer.admission() {
            _ if self.gate.refusal.is_some() => Admission::Refuse,
            Admission::Go if self.gate.holds > 0 => Admission::Wait,
            admission => admission,
        }
    }
}

/// The [`Writer`], shared between threads. Its lock is never held across a system call.
pub struct Log {
    state: Mutex<State>,
    released: AtomicU64,
    admission: AtomicU8,
    is_strict: AtomicBool,
}

impl Log {
    /// Shares a writer.
    pub fn new(writer: Writer) -> Self {
        let state = State {
            writer,
            gate: Gate::default(),
            sleepers: Vec::new(),
            durability_waits: Vec::new(),
            driver: Waker::noop().clone(),
            is_driver_awake: false,
            watchdog: None,
            keeper: Waker::noop().clone(),
            news: (None, false),
        };
        let (released, admission, is_strict) = Default::default();
        let log = Self { state: Mutex::new(state), released, admission, is_strict };
        log.update(|_| ());
        log
    }

    /// Takes one of the pieces of a sequence.
    pub fn append(&self, sequence: u64, pieces: usize, records: &[u8]) {
        let mut state = self.state.lock();
        state.writer.append(sequence, pieces, records);
        let has_work = state.writer.has_unwritten();
        self.publish(state, has_work);
    }

    /// The last sequence whose replies may go out.
    pub fn released(&self) -> u64 {
        self.released.load(Acquire)
    }

    /// Whether a new write may begin.
    pub fn admission(&self) -> Admission {
        [Admission::Go, Admission::Wait, Admission::Refuse]
            [usize::from(self.admission.load(Acquire))]
    }

    /// Whether replies to reads wait for the writes before them.
    pub fn is_strict(&self) -> bool {
        self.is_strict.load(Acquire)
    }

    /// Why writes are refused.
    pub fn refusal(&self) -> Option<String> {
        let state = self.state.lock();
        let failure = state.writer.failure().filter(|_| state.writer.is_logging());
        failure
            .map(|cause| format!("the log cannot be written: {cause}"))
            .or(state.gate.refusal.clone())
    }

    /// Calls `waker` once the goal is reached, which may be at once. Replaces its goal of that kind.
    pub fn wake_at(&self, goal: Goal, waker: &Waker) {
        let mut state = self.state.lock();
        let is_same_kind =
            |old: &Goal| std::mem::discriminant(old) == std::mem::discriminant(&goal);
        state.sleepers.retain(|(old, sleeper)| !(is_same_kind(old) && sleeper.will_wake(waker)));
        state.sleepers.push((goal, waker.clone()));
        self.publish(state, false);
    }

    /// Syncs up to `sequence` without waiting for the policy, then calls back.
    pub fn when_durable(&self, sequence: u64, then: OnDurable) {
        let mut state = self.state.lock();
        state.writer.want_durable(sequence);
        state.durability_waits.push((sequence, then));
        self.publish(state, true);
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

    /// Changes the gate.
    pub fn update_gate(&self, change: impl FnOnce(&mut Gate)) {
        let mut state = self.state.lock();
        change(&mut state.gate);
        self.publish(state, false);
    }

    /// Sets whom to wake when a new segment is durable or a sync fails.
    pub fn set_keeper(&self, keeper: Waker) {
        self.state.lock().keeper = keeper;
    }

    /// Shows the state to the shards, unlocks it, and only then wakes anybody.
    fn publish(&self, mut state: MutexGuard<'_, State>, has_work: bool) {
        let (released, admission) = (state.writer.released(), state.admission());
        let released = self.released.fetch_max(released, Release).max(released);
        self.admission.store(admission as u8, Release);
        self.is_strict.store(state.writer.is_strict(), Release);

        let is_reached = |(goal, _): &mut (Goal, Waker)| match *goal {
            Goal::Released(sequence) => sequence <= released,
            Goal::Admitted => admission != Admission::Wait,
        };
        let sleepers: Vec<_> = state.sleepers.extract_if(.., is_reached).collect();
        let driver = (has_work && !state.is_driver_awake).then(|| state.driver.clone());
        state.is_driver_awake |= has_work;
        let is_busy = state.writer.is_busy();
        let watchdog = state.watchdog.take_if(|_| is_busy);
        let news = (state.writer.newest_durable_segment(), state.writer.is_broken());
        let keeper =
            (std::mem::replace(&mut state.news, news) != news).then(|| state.keeper.clone());
        let (durable, is_off) = (state.writer.durable(), !state.writer.is_logging());
        let is_decided = |(sequence, _): &mut (u64, OnDurable)| is_off || *sequence <= durable;
        let decided: Vec<_> = state.durability_waits.extract_if(.., is_decided).collect();
        drop(state);

        sleepers.into_iter().for_each(|(_, sleeper)| sleeper.wake());
        [driver, watchdog, keeper].into_iter().flatten().for_each(Waker::wake);
        decided.into_iter().for_each(|(sequence, then)| then(sequence <= durable));
    }
}
