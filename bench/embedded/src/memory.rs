//! Resident bytes per entry, and hit ratios at equal resident memory. Each figure is taken in a
//! process of its own, since an allocator keeps what was freed.

use std::process::Command;

use evenkeel_embedded_bench::caches::{Cache, DashMap, Moka, QuickCache, evenkeel_within};
use evenkeel_embedded_bench::{KEY_BYTES, VALUE, key};
use evenkeel_engine::{Db, Eviction};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::Zipf;

const ENTRIES: u64 = 10_000_000;
const REQUESTS: u64 = 10_000_000;
const BUDGET_BYTES: f64 = (64 << 20) as f64;
const MIB: f64 = (1 << 20) as f64;

fn resident_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this is Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"));
    line.and_then(|kib| kib.trim().parse::<f64>().ok()).expect("a size") * 1024.0
}

fn overhead_bytes<C: Cache>() -> Vec<f64> {
    let (before, _cache) = (resident_bytes(), C::filled(ENTRIES));
    vec![(resident_bytes() - before) / ENTRIES as f64 - (KEY_BYTES + VALUE.len()) as f64]
}

/// Cache-aside on a Zipf distribution. The first half of the requests only warms the cache.
fn hit_ratio<C: Cache>(open: impl FnOnce() -> C) -> Vec<f64> {
    let (before, cache) = (resident_bytes(), open());
    let popularity = Zipf::new(ENTRIES as f64, 0.99).expect("valid parameters");
    let (mut rng, mut hits) = (SmallRng::seed_from_u64(1), 0);
    for request in 0..REQUESTS {
        let key = key(rng.sample(popularity) as u64);
        match cache.read(&key) {
            Some(_) => hits += u64::from(request >= REQUESTS / 2),
            None => cache.write(&key, VALUE),
        }
    }
    vec![hits as f64 / (REQUESTS / 2) as f64, resident_bytes() - before]
}

fn measure(what: &str, name: &str, size: f64) -> Vec<f64> {
    match (what, name) {
        ("overhead", Db::NAME) => overhead_bytes::<Db>(),
        ("overhead", Moka::NAME) => overhead_bytes::<Moka>(),
        ("overhead", QuickCache::NAME) => overhead_bytes::<QuickCache>(),
        ("overhead", DashMap::NAME) => overhead_bytes::<DashMap>(),
        ("hits", Db::NAME) => hit_ratio(|| evenkeel_within(size as usize, Eviction::AllKeysLfu)),
        ("hits", Moka::NAME) => hit_ratio(|| Moka::holding(size as u64)),
        ("hits", QuickCache::NAME) => hit_ratio(|| QuickCache::holding(size as u64)),
        _ => panic!("there is no figure {what:?} for {name:?}"),
    }
}

fn in_child(what: &str, name: &str, size: f64) -> Vec<f64> {
    let mut child = Command::new(std::env::current_exe().expect("this program's path"));
    let output = child.args([CHILD, what, name, &size.to_string()]).output().expect("it runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).lines().flat_map(str::parse).collect()
}

/// The first argument of a child, which prints the figures that the others ask for.
pub const CHILD: &str = "--child";

pub fn run_as_child(what: &str, name: &str, size: &str) {
    let figures = measure(what, name, size.parse().expect("a size"));
    figures.iter().for_each(|figure| println!("{figure}"));
}

/// Resident bytes for each entry, beyond its key and value.
pub fn overhead(name: &str) -> f64 {
    in_child("overhead", name, 0.0)[0]
}

/// The percentage of hits, and the MiB that it took. None for a map, which evicts nothing.
pub fn hits(name: &str) -> Option<(f64, f64)> {
    let guess = match name {
        Db::NAME => BUDGET_BYTES,
        QuickCache::NAME => 3e5,
        Moka::NAME => 2e5,
        _ => return None,
    };
    // The first run finds the size that fills the budget.
    let figures = in_child("hits", name, guess * BUDGET_BYTES / in_child("hits", name, guess)[1]);
    Some((figures[0] * 100.0, figures[1] / MIB))
}
