//! The promises of docs/durability.md, on the real binary and a real file system.

mod damage;
mod disk;
mod fixture;
mod kills;
mod mount;
mod settings;
mod snapshots;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use evenkeel_tests::{Builder, Contents, Server, Value, split};

/// A server that writes no snapshot unless it is told to.
fn logged() -> Builder {
    Server::builder().shards(2).option("save", "")
}

/// Sets so many keys with this prefix, one frame for each, and gives all that the server holds.
fn write_keys(server: &Server, prefix: &str, count: usize) -> Contents {
    let mut client = server.client();
    for number in 0..count {
        client.check(&format!("SET {prefix}:{number} value-of-{prefix}-{number}"), "OK");
    }
    Contents::of(server)
}

/// Sets so many keys of about 100 bytes, quickly.
fn fill(server: &Server, count: usize) {
    let sets: Vec<_> = (0..count).map(|n| split(&format!("SET filler:{n} {n:0100}"))).collect();
    assert!(!server.client().pipeline(&sets).iter().any(Value::is_error));
}

#[track_caller]
fn kill_and_expect(server: &mut Server, expected: &Contents) {
    server.kill();
    server.start_again();
    Contents::of(server).assert_same(expected, "after kill -9");
}

fn segments(log_dir: &Path) -> Vec<PathBuf> {
    let is_segment = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "log");
    let paths = fs::read_dir(log_dir).unwrap().map(|entry| entry.unwrap().path());
    let mut segments: Vec<_> = paths.filter(is_segment).collect();
    segments.sort();
    segments
}

fn log_dir(server: &Server) -> PathBuf {
    server.dir().join("evenkeel-log")
}

/// Every file under `dir`, by its path from there.
fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            found.extend(
                files(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)),
            );
        } else {
            found.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    found
}

/// Asserts that a start fails, says all these words, and changes no file.
#[track_caller]
fn expect_refusal(server: &mut Server, words: &[&str]) {
    let before = files(server.dir());
    let output = server.try_start_again().expect_err("the start is refused");
    assert!(words.iter().all(|word| output.contains(word)), "{words:?} in {output}");
    assert!(files(server.dir()) == before, "a refused start changes no file");
}
