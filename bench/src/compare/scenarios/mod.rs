//! The scenarios. Each states its rows, their goals, and how one server's turn is measured.

mod big_value;
mod cases;
mod catalogue;
mod collections;
mod cross_shard;
mod disk;
mod eviction;
mod families;
mod growth;
mod latency;
mod log;
mod memory;
mod replication;
mod scaling;
mod snapshot;
mod soak;
mod stalls;
mod stock;
mod sweep;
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
    ($($name:literal => $run:expr, $about:literal;)*) => {
        pub static ALL: &[Scenario] = &[$(Scenario { name: $name, about: $about, run: $run }),*];
    };
}

scenarios! {
    "throughput" => throughput::pipelines, "GET and SET without a log";
    "shards" => throughput::shards, "Evenkeel on two shards against one";
    "scaling" => scaling::scaling, "Requests per second for each shard, as shards and their load are added";
    "growth" => growth::growth, "Evenkeel with many keys against a tenth of them";
    "latency" => latency::latency, "GET and SET at 30,000 requests a second";
    "tls" => throughput::tls, "GET and SET through TLS";
    "cross-shard" => cross_shard::cross_shard, "Commands that span two shards, at pipeline 32";
    "sweep" => sweep::sweep, "Every family of commands at pipeline 32, on shapes drawn from the seed";
    "redis-benchmark" => stock::redis_benchmark, "The same servers under Redis's own load generator, at pipeline 32";
    "memory" => memory::strings, "Resident bytes per key, beyond key and value";
    "size-shift" => eviction::size_shift, "Under maxmemory, values of 40, 1,000, 9,000 and 100 bytes in turn";
    "misses" => eviction::misses, "A look-aside cache under Zipf load, at equal resident memory";
    "log" => log::writes, "SET with the log on";
    "replay" => log::replay, "A start from a log of SETs";
    "freeze" => disk::freeze, "20,000 requests a second, half writes, while the disk freezes for 1 s";
    "flood" => disk::flood, "30,000 requests a second, half writes, while another process floods the disk";
    "snapshot" => snapshot::snapshot, "A save and a load; then 30,000 requests a second, half writes, during snapshots";
    "strings" => families::strings, "String, key and transaction commands at pipeline 32";
    "hashes" => |session| families::collections(session, &catalogue::HASHES), "Hash commands at pipeline 32";
    "lists" => |session| families::collections(session, &catalogue::LISTS), "List commands at pipeline 32";
    "sets" => |session| families::collections(session, &catalogue::SETS), "Set commands at pipeline 32";
    "sorted-sets" => |session| families::collections(session, &catalogue::SORTED_SETS), "Sorted set commands at pipeline 32";
    "streams" => |session| families::collections(session, &catalogue::STREAMS), "Stream commands at pipeline 32";
    "bitmaps" => |session| families::collections(session, &catalogue::BITMAPS), "Bitmap commands at pipeline 32";
    "hyperloglog" => |session| families::collections(session, &catalogue::HYPERLOGLOG), "HyperLogLog commands at pipeline 32";
    "geo" => |session| families::collections(session, &catalogue::GEO), "Geo commands at pipeline 32";
    "element-memory" => memory::elements, "Resident bytes per element of a collection";
    "big-keys" => stalls::big_keys, "The longest wait of a reader while a huge collection goes away";
    "big-value" => big_value::big_value, "A reader's latency while another client sends or fetches a huge value";
    "keys-flush" => stalls::keys_and_flush, "A reader's latency during KEYS and FLUSHALL";
    "mass-expiry" => stalls::mass_expiry, "A reader's latency while half of the keys expire in one second";
    "scripts" => throughput::scripts, "Short Lua scripts at pipeline 16";
    "idle-connections" => memory::idle_connections, "The cost of connections that say nothing";
    "replication" => replication::replication, "A full sync, then SET at pipeline 16 with one replica";
    "soak" => soak::soak, "30,000 requests a second on all types, with deadlines, eviction, the log and snapshots";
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
