//! What the server counts. The engine counts what happens to keys.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// Something that is counted.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Stat {
    Connections,
    RejectedConnections,
    Commands,
    InputBytes,
    OutputBytes,
    FullSyncs,
    PartialSyncs,
    RefusedPartialSyncs,
    InputLimitClosures,
    OutputLimitClosures,
    DeniedCommands,
    DeniedKeys,
    DeniedChannels,
    DeniedDatabases,
    FailedAuthentications,
}

const STATS: usize = Stat::FailedAuthentications as usize + 1;

/// One thread's counts, in cache lines of their own.
#[derive(Default)]
#[repr(align(128))]
pub struct Counters([AtomicU64; STATS]);

impl Counters {
    /// Counts `amount` more.
    #[inline]
    pub fn add(&self, stat: Stat, amount: usize) {
        self.0[stat as usize].fetch_add(amount as u64, Relaxed);
    }

    /// The count since the last reset.
    pub fn get(&self, stat: Stat) -> u64 {
        self.0[stat as usize].load(Relaxed)
    }

    /// Starts again from zero.
    pub fn reset(&self) {
        self.0.iter().for_each(|count| count.store(0, Relaxed));
    }
}

/// How fast a total grew between its last two samples.
#[derive(Clone, Copy, Default)]
pub struct Rate {
    last: Option<(Instant, u64)>,
    /// The growth a second.
    pub per_second: f64,
}

impl Rate {
    /// Takes a sample.
    pub fn sample(&mut self, total: u64) {
        let now = Instant::now();
        if let Some((then, before)) = self.last.replace((now, total)) {
            self.per_second = total.saturating_sub(before) as f64 / (now - then).as_secs_f64();
        }
    }
}

/// The figures that the main thread samples.
#[derive(Clone, Copy, Default)]
#[allow(missing_docs)]
pub struct Samples {
    pub commands: Rate,
    pub input_bytes: Rate,
    pub output_bytes: Rate,
    pub peak_memory_bytes: usize,
    pub fragmented_bytes: usize,
}
