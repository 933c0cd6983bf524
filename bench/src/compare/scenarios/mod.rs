//! The scenarios. Each states its rows, their goals, and how one server's turn is measured.

mod collections;
mod disk;
mod eviction;
mod families;
mod log;
mod memory;
mod replication;
mod snapshot;
mod stalls;
mod throughput;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser};

use super::session::Session;
use crate::shape::{GET, SET};
use crate::workload::{Data, Workload};

pub struct Scenario {
    pub name: &'static str,
    pub about: &'static str,
    pub run: fn(&Session) -> Result<()>,
}

macro_rules! scenarios {
    ($($name:literal => $run:path, $about:literal;)*) => {
        pub static ALL: &[Scenario] = &[$(Scenario { name: $name, about: $about, run: $run }),*];
    };
}

scenarios! {
    "throughput" => throughput::pipelines, "GET and SET without a log";
    "shards" => throughput::shards, "Evenkeel on two shards against one";
    "memory" => memory::strings, "Resident bytes per key, beyond key and value";
    "size-shift" => eviction::size_shift, "Under maxmemory, values of 40, 1,000, 9,000 and 100 bytes in turn";
    "misses" => eviction::misses, "A look-aside cache under Zipf load, at equal resident memory";
    "log" => log::writes, "SET with the log on";
    "replay" => log::replay, "A start from a log of SETs";
    "freeze" => disk::freeze, "20,000 requests a second, half writes, while the disk freezes for 1 s";
    "flood" => disk::flood, "30,000 requests a second, half writes, while another process floods the disk";
    "snapshot" => snapshot::snapshot, "30,000 requests a second, half writes, during a snapshot; then a save and a load";
    "strings" => families::strings, "String, key and transaction commands at pipeline 32";
    "hashes" => families::hashes, "Hash commands at pipeline 32";
    "lists" => families::lists, "List commands at pipeline 32";
    "sets" => families::sets, "Set commands at pipeline 32";
    "sorted-sets" => families::sorted_sets, "Sorted set commands at pipeline 32";
    "streams" => families::streams, "Stream commands at pipeline 32";
    "bitmaps" => families::bitmaps, "Bitmap commands at pipeline 32";
    "hyperloglog" => families::hyperloglog, "HyperLogLog commands at pipeline 32";
    "geo" => families::geo, "Geo commands at pipeline 32";
    "element-memory" => memory::elements, "Resident bytes per element of a collection";
    "big-keys" => stalls::big_keys, "The longest wait of a reader while a huge collection goes away";
    "keys-flush" => stalls::keys_and_flush, "A reader's latency during KEYS and FLUSHALL";
    "mass-expiry" => stalls::mass_expiry, "A reader's latency while half of the keys expire in one second";
    "scripts" => throughput::scripts, "Short Lua scripts at pipeline 16";
    "idle-connections" => memory::idle_connections, "The cost of connections that say nothing";
    "replication" => replication::replication, "A full sync, then SET at pipeline 16 with one replica";
}

const EVERY: &str = "all";

pub fn parser() -> PossibleValuesParser {
    let each = ALL.iter().map(|scenario| PossibleValue::new(scenario.name).help(scenario.about));
    each.chain([PossibleValue::new(EVERY).help("Every scenario")]).into()
}

/// The scenarios with these names, or all of them for no name.
pub fn named(names: &[String]) -> Vec<&'static Scenario> {
    let is_named =
        |scenario: &&Scenario| names.iter().any(|name| name == scenario.name || name == EVERY);
    ALL.iter().filter(|scenario| names.is_empty() || is_named(scenario)).collect()
}

/// Reads, then writes, in equal parts.
fn half_writes(data: Data) -> Result<Workload> {
    Workload::new(&[(GET, 1), (SET, 1)], data)
}

/// By how many percent `after` falls short of `before`.
fn loss_percent(before: f64, after: f64) -> f64 {
    100.0 * (1.0 - after / before)
}
