//! What the differential test does not reach of lists and streams.

use evenkeel_tests::{Client, Command, Peer, Server, split, wait_until};

fn adds(key: &str, count: usize) -> Vec<Command> {
    (1..=count).map(|ms| split(&format!("XADD {key} {ms}-0 f v"))).collect()
}

#[test]
fn approximate_trims_of_short_entries_remove_what_redis_removes() {
    let mut commands = adds("s", 1234);
    commands.extend(
        [
            "XDEL s 5-0 150-0 1230-0",
            "XTRIM s MAXLEN ~ 1200",
            "XTRIM s MAXLEN ~ 0 LIMIT 98",
            "XTRIM s MAXLEN ~ 0 LIMIT 250",
            "XTRIM s MINID ~ 450",
            "XTRIM s MINID 450",
            "XADD s MAXLEN ~ 300 2000-0 f v",
            "XLEN s",
            "XTRIM s MINID ~ 9999 LIMIT 0",
        ]
        .map(split),
    );
    let servers = [Server::builder().start(), Peer::Redis.builder().start()];
    let [ours, theirs] = servers.each_ref().map(|server| server.client().pipeline(&commands));
    assert_eq!(ours[1234..], theirs[1234..]);
}

#[test]
fn entries_given_back_in_redis_can_be_claimed_here() {
    let (redis, server) = (Peer::Redis.builder().start(), Server::builder().start());
    let (mut theirs, mut ours) = (redis.client(), server.client());
    theirs.pipeline(&adds("s", 2));
    theirs.check("XGROUP CREATE s g 0", "OK");
    theirs.run("XREADGROUP GROUP g ann STREAMS s >");
    theirs.check("XNACK s g FAIL IDS 1 1-0", "1");
    assert!(!theirs.run("XADD s IDMP producer message * f v").is_error());
    let payload = theirs.run("DUMP s");
    assert!(!ours.call(&[b"RESTORE", &b"s"[..], b"0", payload.bytes()]).is_error());
    for line in ["XRANGE s - +", "XAUTOCLAIM s g bob 3600000 0", "XPENDING s g"] {
        assert_eq!(ours.run(line), theirs.run(line), "{line}");
    }
}

#[test]
fn the_work_of_groups_does_not_trip_a_watch() {
    let server = Server::builder().start();
    let (mut watcher, mut worker) = (server.client(), server.client());
    worker.pipeline(&adds("s", 2));
    for (line, trips) in [
        ("XGROUP CREATE s g 0", false),
        ("XREADGROUP GROUP g ann STREAMS s >", false),
        ("XCLAIM s g bob 0 1-0", false),
        ("XACK s g 1-0", false),
        ("XDEL s 1-0", true),
    ] {
        watcher.check("WATCH s", "OK");
        assert!(!worker.run(line).is_error());
        watcher.check("MULTI", "OK");
        assert_eq!(watcher.run("EXEC").is_null(), trips, "{line}");
    }
}

#[test]
fn long_trims_give_their_memory_back() {
    let server = Server::builder().in_memory().start();
    let mut client = server.client();
    let used_bytes = |client: &mut Client| client.info("used_memory").parse::<u64>().unwrap();
    let text = "x".repeat(2000);
    for (add, trim) in [("RPUSH l", "LTRIM l 2000 2001"), ("XADD s * f", "XTRIM s MAXLEN 2")] {
        client.pipeline(&vec![split(&format!("{add} {text}")); 5000]);
        let full_bytes = used_bytes(&mut client);
        assert!(!client.run(trim).is_error());
        wait_until("the trimmed memory is free", || {
            used_bytes(&mut client) + 9_000_000 < full_bytes
        });
    }
    client.check("LLEN l", "2");
    client.check("XLEN s", "2");
}
