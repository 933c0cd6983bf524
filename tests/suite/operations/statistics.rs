//! INFO's counts, the slow log, LATENCY and MEMORY.

use evenkeel_tests::{Peer, Server, Value, split};

use super::start;

const SLOW_SCRIPT: &str = "EVAL 'local function now() local t = redis.call(\"TIME\") \
    return t[1] * 1e6 + t[2] end local s = now() while now() < s + 30000 do end' 0";

/// The counts of commands and errors after a bit of everything, without the times.
fn counts(server: &Server) -> Vec<String> {
    let mut client = server.client();
    client.check("CONFIG RESETSTAT", "OK");
    client.pipeline(&Vec::from_iter((0..300).map(|n| split(&format!("SET k{n} v")))));
    let lines = "MGET k1 k2 k3 k4 k5 k6|DEL k7 k8 k9 k10|LPUSH k1 x|GET|NOSUCH|PING|SELECT 99|MULTI|\
        GET k1|INCR k1|ECHO x|EXEC|EVAL 'return redis.call(\"STRLEN\", \"k1\")' 0|CONFIG GET";
    lines.split('|').for_each(|line| drop(client.run(line)));
    let mut blocked = server.client();
    blocked.send("BLPOP queue 0");
    client.wait_for_info("blocked_clients", "1");
    client.check("RPUSH queue x", "1");
    blocked.read();
    client.check("CONFIG SET maxmemory 1", "OK");
    assert!(client.run("APPEND k1 x").is_error());
    let text = client.run("INFO commandstats errorstats").text();
    let is_own = |line: &str| line.contains("_info:") || line.contains("|resetstat:");
    let counted = text.lines().filter(|line| line.contains("stat_") && !is_own(line));
    let untimed = |line: &str| {
        let is_count = |part: &&str| part.contains("calls=") || part.contains("count=");
        Vec::from_iter(line.split(',').filter(is_count)).join(",")
    };
    let mut lines = Vec::from_iter(counted.map(untimed));
    lines.sort();
    lines
}

#[test]
fn commands_and_errors_are_counted_as_by_redis() {
    assert_eq!(counts(&start()), counts(&Peer::Redis.builder().start()));
}

#[test]
fn shards_and_databases_add_up() {
    let server = start();
    let mut client = server.client();
    client.check("SELECT 3", "OK");
    client.pipeline(&Vec::from_iter((0..100).map(|n| split(&format!("SET k{n} v")))));
    client.run("MGET k1 k2 none");
    let keys = |line: String| line[5..line.find(',').unwrap()].parse::<u32>().unwrap();
    assert_eq!((0..4).map(|n| keys(client.info(&format!("shard{n}")))).sum::<u32>(), 100);
    assert!(client.info("database3").ends_with("hits=2,misses=1,expired=0,evicted=0"));
    assert!(client.info("latency_percentiles_usec_set").starts_with("p50="));
    let histogram = client.run("LATENCY HISTOGRAM set").field("set");
    assert_eq!(histogram.field("calls"), Value::Int(100));
    assert_eq!(histogram.field("histogram_usec").items().last(), Some(&Value::Int(100)));
    assert!(!client.run("INFO").text().contains("cmdstat_"));
}

fn slow_log(server: &Server) -> Vec<String> {
    let mut client = server.client();
    client.check("CLIENT SETNAME me", "OK");
    client.check("CONFIG SET slowlog-log-slower-than 0 slowlog-max-len 5", "OK");
    client.run("GET forgotten");
    client.run(&format!("SET long {}", "x".repeat(200)));
    client.run(&format!("MGET {}", Vec::from_iter((0..40).map(|n| n.to_string())).join(" ")));
    ["AUTH nobody hush", "HELLO 2 AUTH nobody hush", "CONFIG SET requirepass hush"]
        .into_iter()
        .for_each(|line| drop(client.run(line)));
    let address = Value::bulk(client.socket().local_addr().unwrap().to_string());
    let describe = |entry: &Value| {
        assert_eq!(entry.items()[4], address);
        format!("{} {}", entry.items()[3], entry.items()[5])
    };
    client.run("SLOWLOG GET -1").items().iter().map(describe).collect()
}

#[test]
fn the_slow_log_reads_as_that_of_redis_and_keeps_secrets() {
    let server = start();
    let entries = slow_log(&server);
    assert_eq!(entries, slow_log(&Peer::Redis.builder().start()));
    assert!(!entries.concat().contains("hush") && !server.log().contains("hush"));
}

#[test]
fn a_slow_command_is_logged_and_is_a_spike() {
    let server = start();
    let mut client = server.client();
    client.check("CONFIG SET latency-monitor-threshold 20", "OK");
    assert!(client.run(SLOW_SCRIPT).is_null());
    let log = client.run("SLOWLOG GET -1");
    let entry = log.items().iter().find(|it| it.items()[3].items()[0].text() == "EVAL").unwrap();
    assert!(entry.items()[2].int() >= 29_000, "{entry}");
    assert!(client.run("LATENCY HISTORY command").items()[0].items()[1].int() >= 20);
    assert!(client.run("LATENCY GRAPH command").text().contains('#'));
    client.check("LATENCY RESET command", "1");
}

#[test]
fn memory_is_reported_by_key_and_in_all() {
    let server = start();
    let mut client = server.client();
    client.check("MEMORY USAGE none", "$-1");
    client.check(&format!("SET big {}", "x".repeat(50_000)), "OK");
    assert!((50_000..70_000).contains(&client.run("MEMORY USAGE big SAMPLES 0").int()));
    client.check("MEMORY USAGE big SAMPLES", "-ERR syntax error");
    let stats = client.run("MEMORY STATS");
    assert_eq!(stats.field("keys.count"), Value::Int(1));
    assert!(stats.field("db.0").field("dataset.bytes").int() >= 50_000);
    client.check("MODULE LIST", "[]");
}
