//! Moving data in from Redis and Valkey, and out to them.

use std::fs;

use evenkeel_tests::{Builder, Client, Contents, Peer, Server, Value};

const PEERS: [Peer; 2] = [Peer::Redis, Peer::Valkey];
const FAR_FUTURE_MS: u64 = 4_000_000_000_000;

/// Every type on both sides of its packing limits, and strings at the edges of each encoding.
fn fill(client: &mut Client) {
    let mut lines = Vec::new();
    for (name, count) in [("small", 3), ("large", 700)] {
        for n in 0..count {
            let number = (-7_i64).pow(n % 22);
            lines.extend([
                format!("SET string:{name}:{n} {number}"),
                format!("RPUSH list:{name} {number} item-{n}"),
                format!("SADD integers:{name} {number} {n}"),
                format!("SADD set:{name} member-{n} 0{n}"),
                format!("ZADD zset:{name} {number}.25 member-{n} -inf low"),
                format!("HSET hash:{name} field-{n} {number} \"\" \"\""),
                format!("XADD stream:{name} {}-{n} a {number} f{} v", n + 1, n / 50),
            ]);
        }
        lines.extend([
            format!("XGROUP CREATE stream:{name} group 0"),
            format!("XREADGROUP GROUP group reader COUNT 2 STREAMS stream:{name} >"),
            format!("XDEL stream:{name} 2-1"),
            format!("PEXPIREAT list:{name} {FAR_FUTURE_MS}"),
        ]);
    }
    // 16,378 bytes put a listpack entry on the edge between two widths of its back length.
    for length in [20, 21, 63, 64, 4095, 4096, 16_377, 16_378, 16_379, 16_384, 300_000] {
        let noise = (0..length).map(|n: u64| char::from(b'a' + (n.pow(3) % 8191 % 26) as u8));
        for text in [noise.collect(), "z".repeat(length as usize)] {
            lines.push(format!("SET {text} {text}"));
            lines.push(format!("RPUSH list:long {text} after"));
            lines.push(format!("XADD stream:long {}-1 field {text}", lines.len()));
        }
    }
    let others = ["XGROUP CREATE stream:empty g $ MKSTREAM", "PFADD visitors a b c", "SELECT 15"];
    lines.extend(others.into_iter().chain(["SET \"\\x00\\xff\" -0", "SELECT 0"]).map(String::from));
    let commands: Vec<_> = lines.iter().map(|line| evenkeel_tests::split(line)).collect();
    assert_eq!(client.pipeline(&commands).into_iter().find(Value::is_error), None);
}

fn add_field_ttls(client: &mut Client) {
    for (key, field, later_ms) in [("small", 0, 5), ("small", 1, 0), ("large", 9, 1 << 40)] {
        let deadline_ms = FAR_FUTURE_MS + later_ms;
        let line = format!("HPEXPIREAT hash:{key} {deadline_ms} FIELDS 1 field-{field}");
        assert_eq!(client.run(&line).items()[0].int(), 1);
    }
}

fn saved(server: &Server) -> Vec<u8> {
    server.client().check("SAVE", "OK");
    fs::read(server.dir().join("dump.rdb")).unwrap()
}

fn on_dump(builder: Builder, dump: &[u8]) -> Result<Server, String> {
    builder.file("dump.rdb", dump).try_start()
}

fn plain(peer: Peer) -> Builder {
    peer.builder().in_memory()
}

#[test]
fn the_peers_dumps_load_here() {
    for peer in PEERS {
        let source = plain(peer).start();
        fill(&mut source.client());
        add_field_ttls(&mut source.client());
        let mut server = on_dump(Server::builder().shards(3), &saved(&source)).unwrap();
        let expected = Contents::of(&source);
        Contents::of(&server).assert_same(&expected, "after the import");
        server.kill();
        server.start_again();
        Contents::of(&server).assert_same(&expected, "after the import and a kill");
    }
}

#[test]
fn our_snapshots_load_in_the_peers() {
    let server = Server::builder().shards(3).start();
    fill(&mut server.client());
    let check = |magic: &[u8], peers: &[Peer]| {
        let (dump, expected) = (saved(&server), Contents::of(&server));
        assert_eq!(dump[..9].escape_ascii().to_string(), magic.escape_ascii().to_string());
        for &peer in peers {
            let strict = plain(peer).option("sanitize-dump-payload", "yes");
            Contents::of(&on_dump(strict, &dump).unwrap()).assert_same(&expected, "in a peer");
        }
    };
    check(b"REDIS0011", &PEERS);
    add_field_ttls(&mut server.client());
    check(b"REDIS0012", &[Peer::Redis]);
    server.client().run("HPERSIST hash:small FIELDS 2 field-0 field-1");
    server.client().run("HDEL hash:large field-9");
    check(b"REDIS0011", &PEERS);
}

#[test]
fn dump_and_restore_carry_keys_both_ways() {
    let copy = |from: &Server, to: &Server| {
        let (expected, mut source, mut target) = (Contents::of(from), from.client(), to.client());
        target.check("FLUSHALL", "OK");
        for ((db, key), entry) in &expected.0 {
            source.check(&format!("SELECT {db}"), "OK");
            target.check(&format!("SELECT {db}"), "OK");
            let payload = source.call(&[b"DUMP", &key[..]]);
            let deadline = entry.deadlines_ms[0].max(0).to_string();
            let restore = [b"RESTORE", &key[..], deadline.as_bytes(), payload.bytes(), b"ABSTTL"];
            assert_eq!(target.call(&restore).text(), "OK");
        }
        Contents::of(to).assert_same(&expected, "after RESTORE");
    };
    let mut server = Server::builder().shards(2).start();
    for peer in PEERS {
        let other = plain(peer).start();
        fill(&mut other.client());
        copy(&other, &server);
        copy(&server, &other);
        add_field_ttls(&mut other.client());
        copy(&other, &server);
        if matches!(peer, Peer::Redis) {
            copy(&server, &other);
        }
    }
    let expected = Contents::of(&server);
    server.restart();
    Contents::of(&server).assert_same(&expected, "after a restart");
}

#[test]
fn restore_refuses_as_redis_does() {
    let (server, redis) = (Server::builder().in_memory().start(), plain(Peer::Redis).start());
    let (mut ours, mut theirs) = (server.client(), redis.client());
    let sealed = |body: &str| format!(r#""{body}\x0b\x00{}""#, r"\x00".repeat(8));
    let good = sealed(r"\x00\x01v");
    for line in [
        "DUMP k".into(),
        format!("RESTORE k 0 {good} IDLETIME 5"),
        "RESTORE k x bad".into(),
        "RESTORE k 0 bad NONSENSE".into(),
        format!("RESTORE k 1 {good} REPLACE ABSTTL FREQ 255"),
        "EXISTS k".into(),
        "RESTORE k -1 bad".into(),
        "RESTORE k x bad".into(),
        "RESTORE k 0 not-a-payload".into(),
        "RESTORE k 0 bad IDLETIME -1".into(),
        "RESTORE k 0 bad FREQ 256".into(),
        "RESTORE k 0 bad FREQ 1 IDLETIME 1".into(),
        "RESTORE k 0 bad FREQ".into(),
        format!("RESTORE k 0 {}", sealed(r"\x00\x3fv")),
        format!("RESTORE k 0 {}", sealed(r"\x01\x00")),
        format!("RESTORE k 0 {}", sealed(r"\x08\x00")),
        format!("RESTORE k 100400 {good}"),
        "TTL k".into(),
        format!("RESTORE k 0 {} REPLACE", sealed(r"\x00\x3fv")),
        "GET k".into(),
    ] {
        let (reply, expected) = (ours.run(&line), theirs.run(&line));
        let is_close = line == "TTL k" && reply.int().abs_diff(expected.int()) < 60;
        assert!(reply == expected || is_close, "{line}: {reply:?}, not {expected:?}");
    }
}

#[test]
fn restore_keeps_the_old_value_when_the_ttl_overflows() {
    let server = Server::builder().in_memory().option("maxmemory-policy", "allkeys-lfu").start();
    let (mut client, payload) = (server.client(), r#""\x00\x01v\x06\x00\x07\xe5\xa62\xecm\xb6]""#);
    client.check(&format!("RESTORE k 0 {payload} FREQ 2"), "OK");
    client.check("OBJECT FREQ k", "2");
    assert!(client.run(&format!("RESTORE k {} {payload} REPLACE", i64::MAX)).is_error());
    client.check("EXISTS k", "1");
}

#[test]
fn the_peers_logs_win_over_their_older_dumps() {
    for (peer, preamble) in [(Peer::Redis, "yes"), (Peer::Redis, "no"), (Peer::Valkey, "yes")] {
        let builder = plain(peer).option("appendonly", "yes");
        let mut source = builder.option("aof-use-rdb-preamble", preamble).start();
        let mut client = source.client();
        client.check("SET only-in-the-dump 1", "OK");
        client.check("SAVE", "OK");
        client.check("FLUSHDB", "OK");
        fill(&mut client);
        client.rewrite_log();
        add_field_ttls(&mut client);
        for line in ["MULTI", "SPOP set:large 5", "SET last 1 EX 9999", "EXEC"] {
            assert!(!client.run(line).is_error());
        }
        // A base made of commands drops pending entries that were deleted, for the peer too.
        source.restart();
        let expected = Contents::of(&source);
        source.terminate();

        let mut server = Server::builder().shards(2).dir(source.dir()).start();
        Contents::of(&server).assert_same(&expected, "after the import");
        // Redis's log is still there, and must not be imported over what has happened since.
        server.client().check("DEL last", "1");
        let expected = Contents::of(&server);
        server.restart();
        Contents::of(&server).assert_same(&expected, "after a restart");
    }
}

#[test]
fn a_value_that_cannot_be_held_stops_the_start_and_is_named() {
    let redis = plain(Peer::Redis).start();
    redis.client().run("ARSET shelf 0 x");
    let output = on_dump(Server::builder(), &saved(&redis)).err().expect("the start fails");
    assert!(output.contains("\"shelf\"") && output.contains("array"), "{output}");
}
