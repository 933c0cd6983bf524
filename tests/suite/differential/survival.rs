//! The data that a run leaves must survive the log, a snapshot, and DUMP with RESTORE.

use std::fs;

use evenkeel_tests::{Builder, Contents, Peer, Server, Value, split, testing_a_peer};

use super::report::Report;

/// What a peer dumps for each type, for RESTORE's rules.
pub fn sample_payloads(peer: Peer) -> Vec<Vec<u8>> {
    let long = "long".repeat(30);
    let server = peer.builder().start();
    let mut client = server.client();
    let samples = [
        "SET k text",
        "SET k 1234",
        &format!("SET k {long}"),
        "RPUSH k a 7 b",
        "SADD k 1 2 70000",
        "SADD k a b",
        &format!("SADD k a {long}"),
        "HSET k f1 v f2 5",
        &format!("HSET k f1 {long}"),
        "HSETEX k EXAT 4000000000 FIELDS 1 f1 v",
        "ZADD k 1.5 a -2 b",
        &format!("ZADD k inf {long}"),
        "XADD k 1-1 f v",
    ];
    let dump = |sample| {
        let replies = client.pipeline(&["DEL k", sample, "DUMP k"].map(split));
        replies[2].bytes().to_vec()
    };
    samples.map(dump).into()
}

/// Each server restores what the other dumps.
pub fn check_payloads(subject: &Server, reference: &Server, report: &mut Report) {
    transfer(subject, Peer::Redis.builder(), "after Redis restored our payloads", report);
    transfer(reference, Server::builder().shards(3), "after restoring Redis's payloads", report);
}

fn transfer(source: &Server, target: Builder, when: &str, report: &mut Report) {
    let target = target.start();
    let (mut from, mut to) = (source.client(), target.client());
    let contents = Contents::of(source);
    for ((db, key), entry) in &contents.0 {
        from.check(&format!("SELECT {db}"), "OK");
        to.check(&format!("SELECT {db}"), "OK");
        let payload = from.call(&[b"DUMP", &key[..]]);
        let deadline_ms = entry.deadlines_ms[0].max(0).to_string();
        let reply =
            to.call(&[b"RESTORE", &key[..], deadline_ms.as_bytes(), payload.bytes(), b"ABSTTL"]);
        assert_eq!(reply, Value::Simple("OK".into()), "RESTORE of {payload}, a {}", entry.kind);
    }
    compare(Contents::of(&target), &contents, when, report);
}

/// The server must have automatic snapshots off, so that its data is in the log alone.
pub fn check_files(mut server: Server, report: &mut Report) {
    let contents = Contents::of(&server);
    server.terminate();
    server.set_option("shards", 3);
    server.start_again();
    // Redis's own log forgets some details, such as how often a pending entry was read again.
    if !testing_a_peer() {
        compare(Contents::of(&server), &contents, "after replaying the log", report);
    }

    let contents = Contents::of(&server);
    server.client().check("SAVE", "OK");
    let snapshot = fs::read(server.dir().join("dump.rdb")).unwrap();
    let load = |builder: Builder| Contents::of(&builder.file("dump.rdb", snapshot.clone()).start());
    let own = load(Server::builder().shards(2).in_memory());
    compare(own, &contents, "after loading the snapshot", report);
    compare(load(Peer::Redis.builder()), &contents, "after Redis loaded the snapshot", report);

    let mut field_deadlines = contents.0.values().flat_map(|entry| &entry.deadlines_ms[1..]);
    // Valkey reads no version after 11, and none before 12 holds the deadlines of fields.
    if field_deadlines.all(|deadline_ms| *deadline_ms == -1) && !testing_a_peer() {
        let found = load(Peer::Valkey.builder()).without_lag();
        compare(found, &contents.without_lag(), "after Valkey loaded the snapshot", report);
    }
}

fn compare(found: Contents, expected: &Contents, when: &str, report: &mut Report) {
    for difference in found.differences(expected, 0) {
        report.add_contents(when, &difference);
    }
}
