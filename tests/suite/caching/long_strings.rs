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
