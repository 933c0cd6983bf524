//! `kill -9` under load, while snapshots come and go.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;

use evenkeel_tests::{Client, Value, split, wait_until};
use tempfile::TempDir;

use super::logged;

const WRITERS: usize = 3;
const PIPELINE: u64 = 8;

/// Step `n` makes a key of its own, then moves three counters at once, on whichever shards.
fn write_until_killed(mut client: Client, writer: usize, acknowledged: &AtomicU64) {
    loop {
        let done = acknowledged.load(SeqCst);
        let step = |n| {
            [
                format!("SET {writer}:step:{n} {n:0200}"),
                format!("MSET {writer}:a {n} {writer}:b {n} {writer}:c {n}"),
            ]
        };
        let steps: Vec<_> =
            (done + 1..=done + PIPELINE).flat_map(step).map(|line| split(&line)).collect();
        let Ok(replies) = client.try_pipeline(&steps) else { return };
        assert!(!replies.iter().any(Value::is_error), "{replies:?}");
        acknowledged.store(done + PIPELINE, SeqCst);
    }
}

/// Asserts that a writer's steps came back as a prefix, and gives its length.
fn recovered_steps(client: &mut Client, writer: usize) -> u64 {
    let counters = client.run(&format!("MGET {writer}:a {writer}:b {writer}:c"));
    let [a, b, c] = counters.items() else { panic!("{counters:?}") };
    assert!(a == b && b == c, "half an MSET came back: {counters:?}");
    let steps: u64 = a.text().parse().unwrap();
    let keys: String = (1..=steps).map(|n| format!(" {writer}:step:{n}")).collect();
    client.check(&format!("EXISTS{keys}"), &steps.to_string());
    client.check(&format!("EXISTS {writer}:step:{}", steps + 2), "0");
    steps
}

fn loses_nothing_acknowledged(fsync: &str) {
    // A stall excuses a loss under `everysec` and `no`, and memory does not stall.
    let dir = TempDir::with_prefix_in("evenkeel-test-", "/dev/shm").unwrap();
    let builder = logged().dir(&dir).option("appendfsync", fsync);
    let mut server = builder.option("auto-aof-rewrite-min-size", "100kb").start();
    let acknowledged: [AtomicU64; WRITERS] = Default::default();
    for round in 0..4 {
        thread::scope(|scope| {
            let goals = acknowledged.each_ref().map(|steps| steps.load(SeqCst) + 200);
            for (writer, steps) in acknowledged.iter().enumerate() {
                let client = server.client();
                scope.spawn(move || write_until_killed(client, writer, steps));
            }
            let is_far =
                || acknowledged.iter().zip(goals).all(|(steps, goal)| steps.load(SeqCst) >= goal);
            wait_until("all writers make progress", is_far);
            match round % 3 {
                0 => {}
                1 => _ = server.client().run("BGSAVE"),
                _ => _ = server.client().run("SAVE"),
            }
            server.kill();
        });
        server.set_option("shards", 1 + round % 4);
        server.start_again();
        for (writer, steps) in acknowledged.iter().enumerate() {
            let recovered = recovered_steps(&mut server.client(), writer);
            assert!(recovered >= steps.swap(recovered, SeqCst), "round {round} lost writes");
        }
    }
}

#[test]
fn under_always() {
    loses_nothing_acknowledged("always");
}

#[test]
fn under_everysec() {
    loses_nothing_acknowledged("everysec");
}

#[test]
fn under_no() {
    loses_nothing_acknowledged("no");
}
