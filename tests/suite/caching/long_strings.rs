//! Long strings go out without a copy, and must still arrive whole and in order.

use evenkeel_tests::{Value, split};

use super::builder;

#[test]
fn they_arrive_in_order_and_as_they_were_when_read() {
    let server = builder().in_memory().start();
    let mut client = server.client();
    let [a, b] =
        [251, 241].map(|period| Vec::from_iter((0..3_000_000).map(|at| (at % period) as u8)));
    client.call(&[b"MSET", &b"a"[..], &a, b"b", &b, b"{a}twin", &b, b"short", b"s"]);
    let (long_a, long_b, short) = (Value::bulk(&a), Value::bulk(&b), Value::bulk("s"));
    let error = Value::Error("ERR invalid expire time in 'getex' command".into());
    let steps = [
        ("GET short", short.clone()),
        ("MGET a short b", Value::Array(vec![long_a.clone(), short.clone(), long_b.clone()])),
        ("MGET a {a}twin", Value::Array(vec![long_a.clone(), long_b.clone()])),
        ("GETEX a EX 0", error),
        ("GET a", long_a),
        ("SETRANGE a 0 changed", Value::Int(3_000_000)),
        ("GETDEL b", long_b),
        ("GET short", short),
    ];
    client.send_all(&steps.each_ref().map(|(line, _)| split(line)));
    steps.iter().for_each(|(line, reply)| assert!(client.read() == *reply, "{line}"));
    client.send_all(&["CLIENT REPLY SKIP", "GET a", "GET short"].map(split));
    client.check_next("\"s\"");
}

#[test]
fn readers_that_stall_share_one_copy() {
    let server = builder().in_memory().start();
    server.client().run("SETRANGE long 40000000 x");
    let before_bytes = server.resident_bytes();
    let mut readers: Vec<_> = (0..8).map(|_| server.client()).collect();
    for reader in &mut readers {
        reader.send("GET long");
        reader.socket().peek(&mut [0]).unwrap();
    }
    assert!(server.resident_bytes() < before_bytes + 40_000_000);
    assert_eq!(readers[0].read().bytes().len(), 40_000_001);
}

#[test]
fn they_are_stored_whole_however_they_arrive() {
    let mut server = builder().start();
    let mut client = server.client();
    let lengths = [
        12_289, 16_383, 16_384, 26_000, 32_767, 32_768, 40_000, 70_001, 524_288, 600_000, 5_000_000,
    ];
    let values = lengths.map(|length| Vec::from_iter((0..length).map(|at| (at % 251) as u8)));
    let with = |before: &str, value: &[u8], after: &str| {
        [split(before), vec![value.to_vec()], split(after)].concat()
    };
    let (mut commands, mut expected) = (Vec::new(), Vec::new());
    for (number, value) in values.iter().enumerate() {
        commands.extend([
            with(&format!("SET plain{number}"), value, ""),
            with(&format!("SET timed{number}"), value, "EX 1000"),
            with(&format!("SET edited{number}"), value, ""),
            split(&format!("APPEND edited{number} !")),
            split("MULTI"),
            with(&format!("MSET queued{number}"), value, &format!("short{number} s")),
            with(&format!("RPUSH list{number}"), value, ""),
            split("EXEC"),
        ]);
        let reads = ["GET plain#", "GET timed#", "GET queued#", "LINDEX list# 0"];
        expected.extend(reads.map(|read| (read, number, value.clone())));
        expected.push(("GET edited#", number, [&value[..], b"!"].concat()));
        expected.push(("GET short#", number, b"s".to_vec()));
    }
    assert!(!client.pipeline(&commands).iter().any(|reply| matches!(reply, Value::Error(_))));
    for _ in 0..2 {
        let mut client = server.client();
        for (read, number, value) in &expected {
            let line = read.replace('#', &number.to_string());
            assert!(client.run(&line) == Value::bulk(value), "{line}");
            // WATCH makes the transaction borrow its shards.
            let replies = client.pipeline(&["WATCH other", "MULTI", &line, "EXEC"].map(split));
            assert!(replies[3] == Value::Array(vec![Value::bulk(value)]), "{line}");
        }
        super::crash(&mut server);
    }
}

#[test]
fn one_that_arrives_is_not_copied() {
    let server = builder().in_memory().start();
    let peak_bytes = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() << 10
    };
    let (before_bytes, value) = (peak_bytes(), vec![b'x'; 60_000_000]);
    server.client().call(&[b"SET", &b"long"[..], &value]);
    assert!((50_000_000..80_000_000).contains(&(peak_bytes() - before_bytes)));
}

#[test]
fn replies_behind_a_logged_one_keep_their_order_and_their_promise() {
    let mut server = builder().start();
    let value = vec![b'x'; 20_000_000];
    let set = |key: &str| vec![b"SET".to_vec(), key.into(), value.clone()];
    let mut client = server.client();
    let [incr, get, off, on] =
        ["INCR n", "GET a", "CLIENT REPLY OFF", "CLIENT REPLY ON"].map(split);
    client.send_all(&[incr.clone(), set("a"), incr]);
    ["1", "OK", "2"].into_iter().for_each(|reply| client.check_next(reply));
    client.send_all(&[off, set("b"), on, get]);
    client.check_next("OK");
    assert!(client.read() == Value::bulk(&value));
    // Only a stalled disk lets a reply overtake the log.
    if client.info("aof_stalls") == "0" {
        server.kill();
        server.start_again();
        server.client().check("STRLEN b", "20000000");
    }
}
