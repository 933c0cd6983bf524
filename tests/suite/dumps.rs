//! Dumps that other servers wrote, read from `EVENKEEL_TEST_DATA`.

use std::fs;

use evenkeel_tests::{Contents, Peer, Server, Value, test_data, testing_a_peer};

#[test]
fn every_dump_that_a_peer_loads_gives_the_same_contents() {
    let Some(dir) = test_data("rdb") else { return };
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let (mut compared, mut faults) = (0, Vec::new());
    for path in paths.filter(|path| path.extension().is_some_and(|ending| ending == "rdb")) {
        let (name, dump) = (path.file_name().unwrap().display(), fs::read(&path).unwrap());
        let load = |peer: Peer| peer.builder().file("dump.rdb", dump.clone()).try_start().ok();
        let Some(peer) =
            load(Peer::Redis).or_else(|| load(Peer::Valkey).filter(|_| !testing_a_peer()))
        else {
            println!("no peer loads {name}");
            continue;
        };
        compared += 1;
        let found = compare(dump, &with_true_stream_lengths(Contents::of(&peer).without_lag()));
        faults.extend(found.iter().take(3).map(|fault| format!("{name}: {fault}")));
    }
    assert!(compared > 0, "no dumps were found");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    println!("{compared} dumps agree");
}

/// One old dump states a wrong length. Redis refuses it, Valkey repeats it, and Evenkeel counts.
fn with_true_stream_lengths(mut contents: Contents) -> Contents {
    for stream in contents.0.values_mut().filter(|entry| entry.kind == "stream") {
        let length = stream.value.field("entries").items().len() as i64;
        let excess = stream.value.field("length").int() - length;
        for pair in stream.value.children_mut().chunks_mut(2) {
            if matches!(pair[0].bytes(), b"length" | b"entries-added") {
                *pair[1] = Value::Int(pair[1].int() - excess);
            }
        }
    }
    contents
}

/// The dump is loaded under the default options, and must still be there after a restart.
fn compare(dump: Vec<u8>, expected: &Contents) -> Vec<String> {
    let builder = Server::builder().shards(3).file("dump.rdb", dump);
    // With its log on, Redis ignores a dump.
    let builder = if testing_a_peer() { builder.in_memory() } else { builder };
    let mut server = match builder.try_start() {
        Ok(server) => server,
        Err(log) => return vec![format!("refused: {log}")],
    };
    let mut faults = Contents::of(&server).without_lag().differences(expected, 0);
    if faults.is_empty() {
        server.restart();
        let again = Contents::of(&server).without_lag().differences(expected, 0);
        faults.extend(again.iter().map(|fault| format!("after a restart, {fault}")));
    }
    faults
}
