//! MONITOR.

use std::time::Duration;

use evenkeel_tests::{Peer, Server, wait_until};

use super::start;

fn lines(server: &Server) -> Vec<String> {
    let (mut monitor, mut client) = (server.client(), server.client());
    monitor.check("MONITOR", "OK");
    let script = "SET k 'a\\x00\\x07\"b\\xff\\r\\n'|MGET a b c d e|SELECT 2|CONFIG GET port|NOSUCH|\
        AUTH nobody hush|MULTI|INCR n|PING|EXEC|EVAL 'return redis.call(\"get\", \"n\")' 0|ECHO end";
    script.split('|').for_each(|line| drop(client.run(line)));
    let address = client.socket().local_addr().unwrap().to_string();
    let all = std::iter::repeat_with(|| monitor.read().to_string());
    let untimed = |line: String| line.split_once(' ').unwrap().1.replace(&address, "client");
    all.take_while(|line| !line.contains("ECHO")).map(untimed).collect()
}

#[test]
fn a_monitor_sees_what_it_would_in_redis() {
    assert_eq!(lines(&start()), lines(&Peer::Redis.builder().start()));
}

#[test]
fn reset_ends_monitoring() {
    let server = start();
    let (mut monitor, mut client) = (server.client(), server.client());
    monitor.check("MONITOR", "OK");
    assert!(client.run("CLIENT LIST").text().contains("flags=O"));
    monitor.check("RESET", "RESET");
    client.check("SET k v", "OK");
    assert!(monitor.is_silent_for(Duration::from_millis(100)));
}

#[test]
fn a_monitor_that_does_not_read_is_closed() {
    let server = start();
    let (mut monitor, mut client) = (server.client(), server.client());
    monitor.check("MONITOR", "OK");
    // Each zero byte is shown as four.
    let value = vec![0; 1 << 20];
    wait_until("the monitor is closed", || {
        client.call(&[b"SET", &b"k"[..], &value]);
        client.info("client_output_buffer_limit_disconnections") == "1"
    });
}
