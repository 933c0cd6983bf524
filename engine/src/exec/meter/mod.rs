//! Counting and timing commands, for a host that asks for it.
//!
//! Reading a clock twice costs a fifth of a `GET`. So a command that cannot take long is only
//! counted, and timed now and then on behalf of the calls in between.

mod histogram;
mod hub;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use histogram::Histogram;
pub use hub::{Meters, Statistics, Totals, Witness};

use crate::args::Args;
use crate::commands::spec::{Command, Flag, MAX_COMMANDS};
use crate::sys::ticks;

/// One brief call in this many is timed. It is prime, so as not to fall in step with batches.
const SAMPLE_PERIOD: u64 = 127;
/// A request that is longer than this may take long, whatever its command.
const BRIEF_REQUEST_BYTES: usize = 2048;

/// A count with one writer at a time, which so needs no locked instruction.
#[derive(Default)]
struct Count(AtomicU64);

impl Count {
    #[inline(always)]
    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    fn add(&self, amount: u64) -> u64 {
        let sum = self.get().wrapping_add(amount);
        self.0.store(sum, Relaxed);
        sum
    }
}

/// One executor's figures for one command.
#[derive(Default)]
struct Tally {
    /// The calls that were candidates for a sample.
    brief_calls: Count,
    other_calls: Count,
    total_ns: Count,
    buckets: OnceLock<Box<[Count; histogram::BUCKETS]>>,
}

type Tallies = [Tally; MAX_COMMANDS];

/// The counts of one executor. Only one thread at a time may use it.
pub struct Meter {
    tallies: Arc<Tallies>,
    hub: Arc<Meters>,
}

/// A call that is being timed.
#[derive(Clone, Copy)]
pub struct Lap {
    started_ticks: u64,
    /// How many calls it stands for.
    weight: u64,
}

impl Meter {
    /// Where the figures of all executors meet.
    pub fn hub(&self) -> &Arc<Meters> {
        &self.hub
    }

    /// Counts a call that is about to run. If it is to be timed, [`Self::end`] must follow.
    #[inline(always)]
    pub fn begin<H>(&self, command: &Command<H>, args: Args<'_>) -> Option<Lap> {
        self.begin_at(command, args, ticks::now)
    }

    /// The same for a call that began when `now` says.
    #[inline(always)]
    pub(super) fn begin_at<H>(
        &self,
        command: &Command<H>,
        args: Args<'_>,
        now: impl FnOnce() -> u64,
    ) -> Option<Lap> {
        let tally = &self.tallies[command.number()];
        let weight = if command.is(Flag::Brief) && args.extent_bytes() <= BRIEF_REQUEST_BYTES {
            match tally.brief_calls.add(1) {
                1 => 1,
                calls if calls % SAMPLE_PERIOD == 1 => SAMPLE_PERIOD,
                _ => return None,
            }
        } else {
            tally.other_calls.add(1);
            1
        };
        Some(Lap { started_ticks: now(), weight })
    }

    /// Like `begin`, but the call is timed whatever it is.
    pub fn begin_timed<H>(&self, command: &Command<H>) -> Lap {
        self.tallies[command.number()].other_calls.add(1);
        Lap { started_ticks: ticks::now(), weight: 1 }
    }

    /// Notes how long a call took, and tells the witness if that was too long. Returns the clock's reading.
    #[inline(never)]
    pub fn end<H>(&self, lap: Lap, command: &Command<H>, args: Args<'_>, client_id: u64) -> u64 {
        let (now, tally) = (ticks::now(), &self.tallies[command.number()]);
        let ns = self.hub.tick.ns(now.saturating_sub(lap.started_ticks));
        tally.total_ns.add(ns.saturating_mul(lap.weight));
        let buckets =
            tally.buckets.get_or_init(|| std::array::from_fn(|_| Count::default()).into());
        buckets[histogram::bucket_of(ns)].add(lap.weight);
        if ns >= self.hub.slow_ns.load(Relaxed) {
            return self.report_slow(client_id, command, args, ns);
        }
        now
    }

    #[cold]
    fn report_slow<H>(&self, client_id: u64, command: &Command<H>, args: Args<'_>, ns: u64) -> u64 {
        let time = Duration::from_nanos(ns);
        self.hub.witness.was_slow(client_id, &command.description(), args, time);
        ticks::now()
    }
}
