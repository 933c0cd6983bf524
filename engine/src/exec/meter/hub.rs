//! The sum of all executors' counts, and the errors.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;

use super::histogram::BUCKETS;
use super::{Histogram, Meter, Tallies};
use crate::args::Args;
use crate::commands::spec::Command;
use crate::reply::Reply;
use crate::sys::ticks;
use crate::tx::Origin;

/// Scripts can make up error codes. Those past these limits count towards the total alone.
const MAX_ERROR_CODES: usize = 128;
const MAX_ERROR_CODE_BYTES: usize = 32;

/// Hears of commands, on the thread that ran them and while it holds their shards.
pub trait Witness: Send + Sync {
    /// A command took at least the time given to [`Meters::set_slow`].
    fn was_slow(&self, client_id: u64, command: &Command<()>, args: Args<'_>, time: Duration);

    /// A command whose origin is audited has run, under the token.
    fn ran(&self, origin: Origin, db: usize, command: &Command, args: Args<'_>);

    /// How many invalidations wait to be sent to a client.
    fn untold(&self, client_id: u64) -> usize;

    /// Writes the oldest of those, up to `count`.
    fn tell(&self, client_id: u64, count: usize, out: &mut Reply);
}

/// One command's figures.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// How often it ran.
    pub calls: u64,
    /// How often it ran and answered with an error.
    pub failed_calls: u64,
    /// How often it was refused without running.
    pub rejected_calls: u64,
    /// The time that it took: for brief commands, an estimate from samples.
    pub total_ns: u64,
    /// How that time is spread.
    pub times: Histogram,
}

/// All figures since the last reset.
#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// By [`Command::number`], for the commands that have been used.
    pub commands: BTreeMap<usize, Totals>,
    /// Error replies by their first word.
    pub error_codes: BTreeMap<String, u64>,
    /// All error replies.
    pub errors: u64,
}

/// Where the figures of all executors meet. Reading them holds no command up.
pub struct Meters {
    pub(crate) witness: Box<dyn Witness>,
    pub(super) tick: ticks::Tick,
    pub(super) slow_ns: AtomicU64,
    all: Mutex<Vec<Arc<Tallies>>>,
    /// What the tallies held at the last reset: only their writers could zero them.
    baseline: Mutex<BTreeMap<usize, Totals>>,
    faults: Mutex<Statistics>,
}

impl Meters {
    /// Meters that report to `witness`. Nothing is slow yet.
    pub fn new(witness: impl Witness + 'static) -> Arc<Self> {
        let (all, baseline, faults) = Default::default();
        let (tick, slow_ns) = (ticks::Tick::measure(), u64::MAX.into());
        Arc::new(Self { witness: Box::new(witness), tick, slow_ns, all, baseline, faults })
    }

    /// A meter for one more executor.
    pub fn add_meter(self: &Arc<Self>) -> Meter {
        let tallies = Arc::new(std::array::from_fn(|_| Default::default()));
        self.all.lock().push(Arc::clone(&tallies));
        Meter { tallies, hub: Arc::clone(self) }
    }

    /// Sets the time from which the witness hears of a command.
    pub fn set_slow(&self, time: Duration) {
        self.slow_ns.store(time.as_nanos().try_into().unwrap_or(u64::MAX), Relaxed);
    }

    /// Counts the error of a command that ran. `text` starts with the error's code.
    #[cold]
    pub fn count_failure(&self, number: usize, text: &[u8]) {
        let mut faults = self.faults.lock();
        faults.commands.entry(number).or_default().failed_calls += 1;
        faults.count_error(text);
    }

    /// Counts the error of a request that did not run, and may have named no command.
    #[cold]
    pub fn count_rejection(&self, number: Option<usize>, text: &[u8]) {
        let mut faults = self.faults.lock();
        if let Some(number) = number {
            faults.commands.entry(number).or_default().rejected_calls += 1;
        }
        faults.count_error(text);
    }

    /// The errors alone, which is quicker than [`Self::statistics`].
    pub fn errors(&self) -> Statistics {
        self.faults.lock().clone()
    }

    /// All figures since the last reset.
    pub fn statistics(&self) -> Statistics {
        let (baseline, mut statistics) = (self.baseline.lock(), self.errors());
        self.add_tallies(&mut statistics.commands);
        for (number, before) in baseline.iter() {
            let totals = statistics.commands.entry(*number).or_default();
            totals.calls -= before.calls;
            totals.total_ns = totals.total_ns.wrapping_sub(before.total_ns);
            totals.times.0.iter_mut().zip(&before.times.0).for_each(|(now, then)| *now -= then);
        }
        statistics.commands.retain(|_, totals| totals.calls + totals.rejected_calls > 0);
        statistics
    }

    /// Starts again from zero.
    pub fn reset(&self) {
        let mut baseline = self.baseline.lock();
        baseline.clear();
        self.add_tallies(&mut baseline);
        *self.faults.lock() = Statistics::default();
    }

    fn add_tallies(&self, commands: &mut BTreeMap<usize, Totals>) {
        let all = self.all.lock();
        for (number, tally) in all.iter().flat_map(|tallies| tallies.iter().enumerate()) {
            let calls @ 1.. = tally.brief_calls.get() + tally.other_calls.get() else { continue };
            let totals = commands.entry(number).or_default();
            totals.calls += calls;
            totals.total_ns = totals.total_ns.wrapping_add(tally.total_ns.get());
            totals.times.0.resize(BUCKETS, 0);
            let buckets = tally.buckets.get().into_iter().flat_map(|buckets| buckets.iter());
            totals.times.0.iter_mut().zip(buckets).for_each(|(sum, count)| *sum += count.get());
        }
    }
}

impl Statistics {
    fn count_error(&mut self, text: &[u8]) {
        self.errors += 1;
        let word = text.split(u8::is_ascii_whitespace).next().unwrap_or_default();
        let is_code = (1..=MAX_ERROR_CODE_BYTES).contains(&word.len())
            && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
        let code = str::from_utf8(word).ok().filter(|_| is_code).unwrap_or("ERR");
        if let Some(count) = self.error_codes.get_mut(code) {
            *count += 1;
        } else if self.error_codes.len() < MAX_ERROR_CODES {
            self.error_codes.insert(code.into(), 1);
        }
    }
}
