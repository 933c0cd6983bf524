//! Life at the memory limit.

use anyhow::Result;

use crate::client::{Client, Reply};
use crate::compare::probe::KEY_BYTES;
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::server::{Entrant, Server};
use crate::compare::session::Session;
use crate::shape::SET;
use crate::usage;
use crate::workload::{Data, Order, Workload};

pub fn limit_bytes(session: &Session, full_mib: u64) -> u64 {
    let default_mib = if session.options.quick { 32 } else { full_mib };
    session.options.memory_mib.unwrap_or(default_mib) << 20
}

pub fn size_shift(session: &Session) -> Result<()> {
    let limit = limit_bytes(session, 256);
    let mut fleet = session
        .empty_fleet()
        .with("maxmemory", &limit.to_string())
        .with("maxmemory-policy", "allkeys-lru");
    let rows = [
        Row::new("peak growth, of the limit", Unit::Percent, Goal::AtMost(110.0)),
        Row::new("refused", Unit::Refusals, Goal::AtMost(0.0)),
        Row::new("held at the end", Unit::KeysHeld, Goal::Ratio(1.0)),
    ];
    fleet.measure_once(rows, |server| {
        let before = server.settled_resident_bytes()?;
        let mut refused = 0;
        for (phase, value_bytes) in [40, 1000, 9000, 100].into_iter().enumerate() {
            // New keys, whose names and values alone come to a quarter more than the limit.
            let keys = limit * 5 / 4 / (KEY_BYTES + value_bytes) as u64;
            let data = Data { value_bytes, ..session.options.shape.data(keys) };
            let template = format!("SET ph{phase}:{{key}} {{value}} => ok");
            refused += server.load(1)?.fill(&template, data, keys)?.errors;
        }
        let growth = usage::peak_resident_bytes(server.pid())? - before;
        Ok([100.0 * growth / limit as f64, refused as f64, server.client.key_count()? as f64])
    })
}

pub fn misses(session: &Session) -> Result<()> {
    let resident = limit_bytes(session, 64);
    let order = Order::Zipf(session.options.shape.zipf.unwrap_or(0.99));
    let data = Data { order, ..session.data(5_000_000) };
    // More than any server can hold.
    let overfill = Data { keys: resident / (KEY_BYTES + data.value_bytes) as u64, ..data };
    let rows = [
        Row::new("steady", Unit::Percent, Goal::Ratio(1.0)),
        Row::new("beside a scan", Unit::Percent, Goal::Ratio(1.0)),
        Row::new("resident", Unit::Megabytes, Goal::None),
    ];
    session.empty_fleet().with("maxmemory-policy", "allkeys-lru").measure_once(rows, |server| {
        *server = start_at_resident_size(&server.entrant, resident, overfill)?;
        let mut hot = LookAside::new("key", data)?;
        let mut scan = LookAside::new("row", Data { order: Order::Sequential, ..data })?;
        let batches = (2 * overfill.keys).div_ceil(LookAside::BATCH);
        let mut miss_percent = |batches: u64, scanning: bool| -> Result<f64> {
            let mut misses = 0;
            for batch in 0..batches {
                misses += hot.read_batch(&mut server.client)?;
                if scanning && batch % 2 == 0 {
                    scan.read_batch(&mut server.client)?;
                }
            }
            Ok(100.0 * misses as f64 / (batches * LookAside::BATCH) as f64)
        };
        // The first stretch only warms the cache.
        miss_percent(3 * batches, false)?;
        let (steady, scanned) = (miss_percent(batches, false)?, miss_percent(batches, true)?);
        Ok([steady, scanned, server.settled_resident_bytes()? / 1e6])
    })
}

/// Servers count `maxmemory` differently, so a trial finds what each one needs beyond it.
fn start_at_resident_size(
    entrant: &Entrant,
    resident_bytes: u64,
    overfill: Data,
) -> Result<Server> {
    let trial_limit = resident_bytes * 3 / 4;
    let trial = entrant.clone().with("maxmemory", trial_limit).start()?;
    trial.fill(SET, overfill, overfill.keys)?;
    let beyond_limit = trial.settled_resident_bytes()? - trial_limit as f64;
    let limit = resident_bytes as f64 - beyond_limit;
    anyhow::ensure!(limit > 0.0, "the server needs more than --memory-mib before it holds a key");
    entrant.clone().with("maxmemory", limit as u64).start()
}

/// An application that reads keys, and writes those that it misses.
struct LookAside {
    /// Equal seeds keep the two on the same keys.
    reads: Workload,
    writes: Workload,
}

impl LookAside {
    const BATCH: u64 = 200;

    fn new(prefix: &str, data: Data) -> Result<Self> {
        Ok(Self {
            reads: Workload::single(&format!("GET {prefix}:{{key}}"), data)?,
            writes: Workload::single(&format!("SET {prefix}:{{key}} {{value}}"), data)?,
        })
    }

    /// Returns the number of misses.
    fn read_batch(&mut self, client: &mut Client) -> Result<u64> {
        let mut requests = Vec::new();
        (0..Self::BATCH).for_each(|_| self.reads.render(&mut requests, drop));
        client.send(&requests)?;
        requests.clear();
        let mut misses = 0;
        for _ in 0..Self::BATCH {
            let before = requests.len();
            self.writes.render(&mut requests, drop);
            match client.receive()? {
                Reply::Null => misses += 1,
                _ => requests.truncate(before),
            }
        }
        client.send(&requests)?;
        (0..misses).try_for_each(|_| client.receive().map(drop))?;
        Ok(misses)
    }
}
