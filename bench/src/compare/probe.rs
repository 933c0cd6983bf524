//! The loads and measurements that scenarios are made of.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::priority::RealTime;
use super::record::Sample;
use super::server::Server;
use crate::client::Client;
use crate::load::{Load, Outcome, Pace, Until};
use crate::usage::{self, CpuTime, Meter};
use crate::workload::{Data, Workload};

/// The keys that `key:{key}` names are this long.
pub const KEY_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub struct Throughput {
    pub per_second: f64,
    pub per_cpu_second: f64,
    kernel_percent: f64,
    /// With those of the warm-up.
    pub requests: f64,
}

impl Throughput {
    pub fn new(requests: u64, elapsed: Duration, cpu: CpuTime) -> Self {
        let requests = requests as f64;
        Self {
            per_second: requests / elapsed.as_secs_f64(),
            per_cpu_second: requests / cpu.seconds,
            kernel_percent: cpu.kernel_percent,
            requests,
        }
    }

    /// Requests per CPU-second, with the kernel's share.
    pub fn efficiency(self) -> Sample {
        Sample { kernel_percent: Some(self.kernel_percent), ..self.per_cpu_second.into() }
    }
}

/// A latency of an open loop, with the share of its time that was left out.
pub fn with_pauses(outcome: &Outcome, latency_ms: f64) -> Sample {
    let share = outcome.paused.div_duration_f64(outcome.paused + outcome.elapsed);
    Sample { paused_percent: Some(100.0 * share), ..latency_ms.into() }
}

pub fn percentile(outcome: &Outcome, percentile: f64) -> Result<Sample> {
    Ok(with_pauses(outcome, outcome.latencies()?.percentile_ms(percentile)))
}

/// The longest waits in a calm run, before second zero, and in the run that followed.
pub fn timeline(calm: &Outcome, disturbed: &Outcome) -> Vec<(f64, f64)> {
    let before = calm.longest_waits().map(|(at, ms)| (at - calm.elapsed.as_secs_f64(), ms));
    before.chain(disturbed.longest_waits()).collect()
}

impl Server {
    pub fn load(&self, connections: u32) -> Result<Load> {
        Load::connect(&self.endpoint, connections, &self.entrant.name)
    }

    /// Two connections keep the server busy. The buffers of more would pass for the data's memory.
    pub fn fill(&self, template: &str, data: Data, requests: u64) -> Result<Outcome> {
        self.load(2)?.fill(template, data, requests)?.without_errors()
    }

    /// Gives every key a value.
    pub fn fill_strings(&mut self, data: Data) -> Result<()> {
        // One MSET for many keys is quicker, unless they are large.
        let pairs = if data.value_bytes < 4096 { 16 } else { 1 };
        let template = format!("MSET{} => ok", " key:{key} {value}".repeat(pairs));
        self.fill(&template, data, data.keys.div_ceil(pairs as u64))?;
        self.expect_keys(data.keys)
    }

    pub fn expect_keys(&mut self, expected: u64) -> Result<()> {
        let count = self.client.key_count()?;
        ensure!(count == expected, "the server has {count} keys instead of {expected}");
        Ok(())
    }

    /// A closed loop, after a short one that warms the connections and the CPU's caches.
    pub fn throughput(
        &self,
        workload: &mut Workload,
        pipeline: u32,
        turn: Duration,
    ) -> Result<Throughput> {
        let mut load = self.load(self.entrant.shape.connections)?;
        let mut run =
            |length| load.run(workload, Pace::Closed { pipeline }, Until::Elapsed(length));
        let warm_up = run(turn / 10)?.without_errors()?;
        let meter = Meter::start(self.pid())?;
        let outcome = run(turn)?.without_errors()?;
        let measured = Throughput::new(outcome.requests(), outcome.elapsed, meter.read()?);
        ensure!(
            outcome.misses == 0,
            "{} replies were null, though the data was loaded",
            outcome.misses
        );
        Ok(Throughput { requests: measured.requests + warm_up.requests() as f64, ..measured })
    }

    /// An open loop with nothing else going on.
    pub fn undisturbed(
        &self,
        workload: &mut Workload,
        per_second: f64,
        turn: Duration,
    ) -> Result<Outcome> {
        Ok(self.during(workload, per_second, turn, |_| Ok(()))?.0)
    }

    /// An open loop that lasts as long as `disturbance` does, and `at_least` that long.
    pub fn during<T: Send>(
        &self,
        workload: &mut Workload,
        per_second: f64,
        at_least: Duration,
        disturbance: impl FnOnce(&mut Client) -> Result<T> + Send,
    ) -> Result<(Outcome, T)> {
        const HEAD_START: Duration = Duration::from_millis(20);
        let mut load = self.load(self.entrant.shape.connections)?;
        let mut client = self.endpoint.connect()?;
        let priority = RealTime::enter();
        let skips_pauses = priority.is_granted && self.entrant.skips_pauses;
        let pace = Pace::Open { per_second, skips_pauses };
        load.run(workload, pace, Until::Elapsed(HEAD_START))?.without_errors()?;
        let done = AtomicBool::new(false);
        thread::scope(|scope| {
            let disturber = scope.spawn(|| {
                thread::sleep(HEAD_START);
                let result = disturbance(&mut client);
                done.store(true, Ordering::Relaxed);
                result
            });
            let outcome = load.run(workload, pace, Until::ElapsedAnd(at_least, &done));
            let result = disturber.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Ok((outcome?.without_errors()?, result?))
        })
    }

    /// Waits for the end of any work in the background, which would disturb the next turn.
    pub fn await_idle(&self) -> Result<()> {
        const PAUSE: Duration = Duration::from_millis(100);
        const MAX_PAUSES: usize = 100;
        for _ in 0..MAX_PAUSES {
            let meter = Meter::start(self.pid())?;
            thread::sleep(PAUSE);
            if meter.read()?.seconds < PAUSE.as_secs_f64() / 50.0 {
                break;
            }
        }
        Ok(())
    }

    /// How much resident memory `fill` adds.
    pub fn growth_bytes(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<f64> {
        let before = self.settled_resident_bytes()?;
        fill(self)?;
        Ok(self.settled_resident_bytes()? - before)
    }

    /// Resident memory, once a table's rehashing or a buffer's release has had time to end.
    pub fn settled_resident_bytes(&self) -> Result<f64> {
        const PAUSE: Duration = Duration::from_millis(250);
        const MAX_PAUSES: usize = 12;
        let mut bytes = usage::resident_bytes(self.pid())?;
        for _ in 0..MAX_PAUSES {
            thread::sleep(PAUSE);
            let earlier = std::mem::replace(&mut bytes, usage::resident_bytes(self.pid())?);
            if (bytes - earlier).abs() < bytes / 1000.0 {
                break;
            }
        }
        Ok(bytes)
    }
}
