//! What clients see on either end.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use evenkeel_tests::{Value, split};

use super::*;

#[track_caller]
fn assert_refused(client: &mut Client, line: &str, code: &str) {
    let reply = client.run(line);
    assert!(matches!(&reply, Value::Error(text) if text.starts_with(code)), "{line}: {reply}");
}

#[test]
fn a_replica_only_reads() {
    let (primary, replica) = (evenkeel(2).start(), evenkeel(3).start());
    let mut blocked = replica.client();
    blocked.send("BLPOP queue 0");
    let mut client = replica.client();
    client.wait_for_info("blocked_clients", "1");
    let library = "#!lua name=lib\nredis.register_function{function_name='one', \
                   callback=function() return 1 end, flags={'no-writes'}}";
    assert!(!primary.client().call(&["FUNCTION", "LOAD", library]).is_error());
    follow(&replica, &primary);
    assert!(blocked.is_closed());
    primary.client().check("RPUSH queue a", "1");
    primary.client().check("WAIT 1 0", "1");

    client.check("EVAL \"return redis.call('LLEN', 'queue')\" 0", "1");
    client.check("FCALL one 0", "1");
    for line in ["SET a 1", "FLUSHALL", "LPOP queue", "EVAL \"redis.call('DEL', 'queue')\" 0"] {
        assert_refused(&mut client, line, "READONLY");
    }
    assert_refused(&mut client, "WAIT 1 0", "ERR WAIT cannot be used with replica");
    let role = client.run("ROLE");
    assert_eq!([0, 3].map(|at| role.items()[at].text()), ["slave", "connected"]);
    let listed = primary.client().run("ROLE").items()[2].items()[0].clone();
    assert_eq!(listed.items()[1].text(), replica.port().to_string());
}

#[test]
fn a_replica_neither_expires_nor_evicts_until_it_is_promoted() {
    let replica = evenkeel(2).option("maxmemory-policy", "allkeys-lru");
    let (mut primary, replica) = pair(evenkeel(2), replica);
    let (mut writer, mut client) = (primary.client(), replica.client());
    client.check("CONFIG SET maxmemory 1", "OK");
    writer.check("MSET a 1 b 2 c 3", "OK");
    writer.check("SET brief 1 PX 20", "OK");
    wait_until("the primary deletes it", || writer.run("DBSIZE").int() == 3);
    assert_equal(&replica, &primary, "over the replica's memory limit");
    client.check("DBSIZE", "3");
    primary.kill();
    client.check("REPLICAOF NO ONE", "OK");
    wait_until("it evicts", || client.run("DBSIZE").int() == 0);
}

#[test]
fn expired_fields_are_absent_on_both_ends_before_they_are_removed() {
    let (mut primary, replica) = pair(evenkeel(2), evenkeel(3));
    let (mut writer, mut client) = (primary.client(), replica.client());
    let pairs: String = (0..50_000).map(|number| format!(" f{number} 7")).collect();
    writer.check("HSET hash lasting 1", "1");
    writer.check(&format!("HSETEX hash PX 50 FIELDS 50000{pairs}"), "1");
    wait_until("they expire", || writer.run("HLEN hash").int() == 1);
    // The sweep comes to these names last.
    writer.check("HINCRBY hash f9999 1", "1");
    writer.check("HSETNX hash f9998 1", "1");
    writer.check("HDEL hash f9997", "0");
    assert_eq!(writer.run("HPERSIST hash FIELDS 1 f9996").items()[0].int(), -2);
    assert_eq!(writer.run("HKEYS hash").items().len(), 3);
    assert_equal(&replica, &primary, "after writes to expired fields");

    writer.check("HSETEX hash PX 500 FIELDS 1 brief 1", "1");
    writer.check("HSETEX other PX 500 FIELDS 1 brief 1", "1");
    catch_up(&replica, &primary);
    primary.kill();
    wait_until("the replica hides them", || client.run("EXISTS other").int() == 0);
    client.check("HEXISTS hash brief", "0");
    client.check("HLEN hash", "3");
}

#[test]
fn writes_across_shards_reach_readers_whole() {
    let (primary, replica) = pair(evenkeel(4).in_memory(), evenkeel(3).in_memory());
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut client = replica.client();
            while !is_done.load(Relaxed) {
                let values = client.run("MGET a b c d e f");
                assert!(values.items().iter().all(|it| *it == values.items()[0]), "{values}");
            }
        });
        let mut client = primary.client();
        for n in (0..1000).take_while(|_| !reader.is_finished()) {
            client.pipeline(&[split(&format!("MSET a {n} b {n} c {n} d {n} e {n} f {n}"))]);
        }
        is_done.store(true, Relaxed);
    });
    assert_equal(&replica, &primary, "at the end");
}

#[test]
fn messages_reach_replicas_and_stay_out_of_the_log() {
    let (primary, replica) = pair(evenkeel(2), evenkeel(2));
    let (mut client, mut listener) = (primary.client(), replica.client());
    listener.run("SUBSCRIBE news");
    client.check("PUBLISH news hello", "0");
    assert_eq!(listener.read().items()[2].text(), "hello");
    client.run("WAITAOF 1 0 0");
    for file in std::fs::read_dir(primary.dir().join("evenkeel-log")).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!bytes.windows(5).any(|window| window == b"hello"));
    }
}

#[test]
fn writes_need_enough_replicas_and_wait_counts_them() {
    let primary = evenkeel(2).option("min-replicas-to-write", 1).start();
    let (mut client, mut replica) = (primary.client(), evenkeel(1).in_memory().start());
    assert_refused(&mut client, "SET a 1", "NOREPLICAS");
    follow(&replica, &primary);
    client.check("WAIT 1 0", "1");
    client.check("SET a 1", "OK");
    client.check("WAIT 1 0", "1");
    client.check("WAIT 2 20", "1");
    assert_eq!(client.run("WAITAOF 0 1 20").items()[1].int(), 0);
    replica.kill();
    wait_until("writes are refused", || client.run("SET a 2").is_error());
    client.check("EXISTS a", "1");
}

#[test]
fn a_password_and_stale_reads() {
    let primary = evenkeel(2).option("requirepass", "secret").start();
    let replica = evenkeel(2).option("replicaof", format!("127.0.0.1 {}", primary.port()));
    let replica = replica.option("replica-serve-stale-data", "no").start();
    let mut client = replica.client();
    wait_until("it is refused", || client.run("INFO replication").text().contains("NOAUTH"));
    assert_refused(&mut client, "GET a", "MASTERDOWN");
    client.check("CONFIG SET masteruser default masterauth secret", "OK");
    wait_until("it reads", || client.run("GET a").is_null());
}

#[test]
fn redis_cli_takes_a_backup() {
    let server = evenkeel(3).start();
    server.client().check("MSET a 1 b 2 c 3", "OK");
    let dir = tempfile::tempdir().unwrap();
    let mut cli = std::process::Command::new(Peer::Redis.program("cli"));
    cli.args(["-h", "127.0.0.1", "-p", &server.port().to_string(), "--rdb"]);
    let output = cli.arg(dir.path().join("dump.rdb")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let restored = Peer::Redis.builder().dir(dir.path()).start();
    Contents::of(&restored).assert_same(&Contents::of(&server), "in the backup");
    assert_eq!(server.client().info("repl_backlog_active"), "0");
}
