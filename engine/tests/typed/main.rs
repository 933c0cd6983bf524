//! The typed API, as an application uses it.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod caching;
mod data;
mod fill;
mod guest;
mod threads;
mod waiting;

use std::path::Path;
use std::time::{Duration, Instant};

use evenkeel_engine::{Db, Fsync};

const HOUR: Duration = Duration::from_secs(3600);

fn in_memory() -> Db {
    Db::builder().shards(4).open().unwrap()
}

fn on_disk(dir: &Path, fsync: Fsync) -> Db {
    Db::builder().shards(4).persist(dir, fsync).open().unwrap()
}

fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Opens a copy of the files as they are now, which is what killing the process would leave.
fn after_crash(dir: &Path) -> (Db, tempfile::TempDir) {
    let copy = tempfile::tempdir().unwrap();
    let mut command = std::process::Command::new("cp");
    assert!(command.arg("-r").arg(dir.join(".")).arg(copy.path()).status().unwrap().success());
    (on_disk(copy.path(), Fsync::No), copy)
}
