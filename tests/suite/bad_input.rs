//! Malformed frames, oversized requests, clients that do not read, and wrong options.

use std::fs;
use std::io::Read;
use std::net::Shutdown;
use std::thread::sleep;
use std::time::Duration;

use evenkeel_tests::{
    Builder, Client, Peer, Server, Value, encode, split, testing_a_peer, wait_until,
};

const MIB: usize = 1 << 20;

fn builder() -> Builder {
    Server::builder().shards(2).in_memory()
}

/// Sends `bytes` between two good commands, and collects the replies up to the hang-up.
fn replies_around(server: &Server, bytes: &[u8]) -> Vec<Value> {
    let mut client = server.client();
    // The server may hang up before it has taken everything.
    client.try_send_raw(&[b"ECHO before\r\n", bytes, b"QUIT\r\n"].concat()).ok();
    std::iter::from_fn(|| client.try_read().ok()).collect()
}

#[track_caller]
fn assert_answers_like_redis(server: &Server, redis: &Server, inputs: &[&[u8]]) {
    let faults = inputs.iter().filter_map(|input| {
        let (found, expected) = (replies_around(server, input), replies_around(redis, input));
        let input = input.escape_ascii().to_string();
        (found != expected).then(|| format!("{input:.80}: {found:?}, not {expected:?}"))
    });
    assert_eq!(faults.collect::<Vec<_>>(), Vec::<String>::new());
}

#[test]
fn a_malformed_frame_gets_an_error_and_closes_that_connection_only() {
    let (server, redis) = (builder().start(), Peer::Redis.builder().start());
    let mut bystander = server.client();
    let frames: [&[u8]; 12] = [
        b"*x\r\n",
        b"*\r\n",
        b"*01\r\n$4\r\nPING\r\n",
        b"*2147483648\r\n",
        b"*99999999999999999999\r\n",
        b"*1\r\n:1\r\n",
        b"*1\r\n*1\r\n",
        b"*1\r\n$-1\r\n",
        b"*1\r\n$x\r\n",
        b"*1\r\n$536870913\r\n",
        b"SET k \"open\r\n",
        b"SET k 'a'b\r\n",
    ];
    assert_answers_like_redis(&server, &redis, &frames);
    let replies = replies_around(&server, frames[0]);
    assert_eq!(
        format!("{replies:?}"),
        r#"["before", -ERR Protocol error: invalid multibulk length]"#
    );
    bystander.check("PING", "PONG");
}

#[test]
fn a_line_without_end_is_cut_off() {
    let server = builder().start();
    let lines =
        [("", "inline request"), ("*", "mbulk count string"), ("*1\r\n$", "bulk count string")];
    // Redis 8.8 waits for the end of the last; Valkey does not.
    for (start, fault) in &lines[..if testing_a_peer() { 2 } else { 3 }] {
        let mut client = server.client();
        client.try_send_raw(format!("{start}{}", "1".repeat(66_000)).as_bytes()).ok();
        client.check_next(&format!("-ERR Protocol error: too big {fault}"));
        assert!(client.is_closed());
    }
}

#[test]
fn inline_commands_and_empty_frames_work_as_in_redis() {
    let inputs: [&[u8]; 8] = [
        b"\r\n\n  \r\n",
        b"*0\r\n*-1\r\n",
        b"PING\n",
        b"  ECHO \t spaced  \r\n",
        b"ECHO \"a b\\x41\\n\\\"\"\r\n",
        b"ECHO 'it\\'s \\n'\r\n",
        b"ECHO \"\"\r\n",
        b"*2\r\n$6\r\nNO\r\nPE\r\n$4\r\na\r\nb\r\n",
    ];
    assert_answers_like_redis(&builder().start(), &Peer::Redis.builder().start(), &inputs);
}

#[test]
fn frames_are_small_before_auth() {
    let server = builder().option("requirepass", "secret").start();
    let redis = Peer::Redis.builder().option("requirepass", "secret").start();
    assert_answers_like_redis(&server, &redis, &[b"*11\r\n", b"*2\r\n$16385\r\n", b"GET k\r\n"]);
    let mut client = server.client();
    let large = split(&format!("MSET a 1 b 2 c 3 d 4 e 5 f {}", "v".repeat(20_000)));
    assert_eq!(format!("{:?}", client.pipeline(&[split("AUTH secret"), large])), "[OK, OK]");
}

#[test]
fn a_frame_may_arrive_a_byte_at_a_time() {
    let server = builder().start();
    let mut client = server.client();
    for byte in b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\na\r\nb\r\nGET k\r\n" {
        client.send_raw(&[*byte]);
        sleep(Duration::from_millis(1));
    }
    client.check_next("OK");
    client.check_next(r#""a\r\nb""#);
}

#[test]
fn an_unfinished_frame_is_not_run() {
    let server = builder().start();
    let mut client = server.client();
    client.send_raw(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$5\r\nval");
    client.socket().shutdown(Shutdown::Write).unwrap();
    assert!(client.is_closed());
    server.client().check("EXISTS k", "0");
}

fn reserved_bytes(server: &Server) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmSize:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() * 1024
}

#[test]
fn a_length_alone_reserves_no_memory() {
    let server = builder().start();
    let before = reserved_bytes(&server);
    let claims: [&[u8]; 2] =
        [b"PING\r\n*2\r\n$4\r\nECHO\r\n$536870912\r\nabc", b"PING\r\n*2147483647\r\n$1\r\na\r\n"];
    let clients = claims.repeat(10).into_iter().map(|claim| {
        let mut client = server.client();
        client.send_raw(claim);
        client.check_next("PONG");
        client
    });
    let _waiting: Vec<Client> = clients.collect();
    server.client().check("PING", "PONG");
    let growth = reserved_bytes(&server).saturating_sub(before);
    assert!(growth < 1024 * MIB || testing_a_peer(), "the address space grew by {growth} bytes");
}

#[test]
fn a_request_past_the_query_buffer_limit_closes_its_connection() {
    let server = builder().option("client-query-buffer-limit", "1mb").start();
    let reply = server.client().try_call(&[&b"SET"[..], b"k", &vec![b'v'; 8 * MIB]]);
    assert!(reply.as_ref().map_or(true, Value::is_error), "{reply:?}");
    server.client().check("EXISTS k", "0");
}

#[test]
fn a_reply_past_the_output_buffer_limit_closes_its_connection() {
    let server = builder().start();
    let (mut greedy, mut other) = (server.client(), server.client());
    other.call(&[&b"SET"[..], b"k", &vec![b'v'; MIB / 2]]);
    other.check("CONFIG SET client-output-buffer-limit 'normal 1mb 0 0'", "OK");
    greedy.check("PING", "PONG");
    greedy.send(&format!("MGET{}", " k".repeat(128)));
    other.wait_for_info("connected_clients", "1");
    assert!(greedy.try_read().is_err(), "the whole reply arrived");
}

#[test]
fn a_client_past_maxclients_is_told_so() {
    let server = builder().start();
    let mut first = server.client();
    first.wait_for_info("connected_clients", "1");
    first.check("CONFIG SET maxclients 2", "OK");
    let mut second = server.client();
    second.check("PING", "PONG");
    let mut third = server.client();
    third.check_next("-ERR max number of clients reached");
    assert!(third.is_closed());
    drop(second);
    first.wait_for_info("connected_clients", "1");
    server.client().check("PING", "PONG");
}

#[test]
fn a_client_that_does_not_read_is_paused_and_loses_nothing() {
    const READS: usize = 600;
    let server = builder().start();
    let (mut idle, mut other) = (server.client(), server.client());
    other.call(&[&b"SET"[..], b"large", &vec![b'v'; MIB]]);
    let before = server.resident_bytes();
    idle.send_all(&vec![split("GET large"); READS]);
    let mut last = 0;
    wait_until("the server's memory settles", || {
        sleep(Duration::from_millis(200));
        other.check("PING", "PONG");
        std::mem::replace(&mut last, server.resident_bytes()) + MIB as u64 > last
    });
    let growth = last.saturating_sub(before) as usize;
    assert!(growth < READS * MIB / 3 || testing_a_peer(), "the process grew by {growth} bytes");
    for _ in 0..READS {
        assert_eq!(idle.read().bytes().len(), MIB);
    }
}

#[test]
fn a_million_commands_written_before_any_read_complete() {
    const COMMANDS: usize = 1_000_000;
    const VALUE: &str = "twenty bytes of text";
    let server = builder().start();
    let mut client = server.client();
    client.call(&["SET", "k", VALUE]);
    let mut frame = Vec::new();
    encode(&["GET", "k"], &mut frame);
    client.send_raw(&frame.repeat(COMMANDS));
    let expected = format!("${}\r\n{VALUE}\r\n", VALUE.len()).repeat(COMMANDS);
    let mut replies = vec![0; expected.len()];
    client.socket().read_exact(&mut replies).unwrap();
    assert!(replies == expected.as_bytes(), "a reply is wrong");
    client.check("PING", "PONG");
}

#[test]
fn a_bad_option_stops_the_start_with_its_name_and_what_is_accepted() {
    let options = [
        ("appendfsync", "sometimes", "everysec"),
        ("appendonly", "maybe", "yes"),
        ("maxmemory-policy", "oldest", "allkeys-lru"),
        ("maxmemory", "lots", "lots"),
        ("port", "70000", "65535"),
        ("no-such-option", "1", "no-such-option"),
    ];
    for (name, value, accepted) in options {
        let output = builder().option(name, value).try_start().err().expect(name);
        assert!(output.contains(name) && output.contains(accepted), "--{name} {value}:\n{output}");
    }
}

#[test]
fn a_second_server_on_the_same_directory_is_refused() {
    let first = Server::builder().shards(1).start();
    first.client().check("SET k v", "OK");
    let second = Server::builder().shards(1).dir(first.dir()).try_start();
    assert!(second.is_err() || testing_a_peer(), "both servers run");
    first.client().check("GET k", r#""v""#);
}

#[test]
fn a_condition_on_a_digest_is_refused_by_name() {
    let server = builder().start();
    let mut client = server.client();
    client.check("SET k v", "OK");
    for command in ["SET k w IFDEQ 0000000000000000", "DELEX k IFDNE 0000000000000000"] {
        let reply = client.run(command).to_string();
        assert!(reply.contains("digests are not supported") || testing_a_peer(), "{reply}");
    }
}
