//! Replicas that fall behind, and primaries that send what cannot be used.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use evenkeel_tests::{Value, encode, split};

use super::*;

fn write_mebibytes(server: &Server, count: usize) {
    let (mut client, value) = (server.client(), vec![b'x'; 1 << 20]);
    for _ in 0..count {
        assert!(!client.call(&[&b"SET"[..], b"large", &value]).is_error());
    }
}

#[test]
fn a_backlog_overrun_takes_a_full_sync() {
    let (primary, replica) = pair(evenkeel(2).option("repl-backlog-size", "16kb"), evenkeel(2));
    let mut client = replica.client();
    client.check("CONFIG SET masterauth wrong", "OK");
    client.check("CLIENT KILL TYPE master", "1");
    wait_until("the link is gone", || primary.client().info("connected_slaves") == "0");
    write_mebibytes(&primary, 2);
    client.check("CONFIG SET masterauth \"\"", "OK");
    assert_equal(&replica, &primary, "after an overrun");
    assert_eq!(syncs(&primary), [2, 0]);
}

#[test]
fn a_stalled_replica_is_dropped_and_holds_nobody_up() {
    let limit = ("client-output-buffer-limit", "replica 2mb 0 0");
    let primary = evenkeel(2).in_memory().option(limit.0, limit.1);
    let (primary, replica) =
        pair(primary.option("repl-backlog-size", "1mb"), evenkeel(1).in_memory());
    let mut stalled = primary.client();
    stalled.send("PSYNC ? -1");
    wait_until("it is online", || primary.client().run("ROLE").items()[2].items().len() == 2);
    wait_until("it is dropped", || {
        write_mebibytes(&primary, 1);
        catch_up(&replica, &primary);
        primary.client().info("connected_slaves") == "1"
    });
    wait_until("the log says why", || primary.log().contains("client-output-buffer-limit"));
    assert!(number(&mut primary.client(), "repl_backlog_histlen") < 4 << 20);
    assert_eq!(syncs(&primary), [2, 0]);
}

#[test]
fn a_replica_persists_a_full_sync_and_what_follows() {
    let (primary, mut replica) = (evenkeel(2).start(), evenkeel(3).start());
    replica.client().check("MSET old 1 counter 100", "OK");
    primary.client().check("SET counter 1", "OK");
    follow(&replica, &primary);
    let mut client = primary.client();
    client.check("INCR counter", "2");
    assert_eq!(client.run("WAITAOF 1 1 0").items(), [Value::Int(1), Value::Int(1)]);
    replica.kill();
    replica.start_again();
    Contents::of(&replica).assert_same(&Contents::of(&primary), "after kill -9");
}

/// Accepts a replica, and answers its handshake and PSYNC.
fn play_primary(listener: &TcpListener, dump: &[u8], sent_bytes: usize) -> TcpStream {
    let mut socket = listener.accept().unwrap().0;
    let (id, length) = ("a".repeat(40), dump.len());
    write!(socket, "+OK\r\n+OK\r\n+OK\r\n\n+FULLRESYNC {id} 0\r\n\n${length}\r\n").unwrap();
    socket.write_all(&dump[..sent_bytes]).unwrap();
    socket
}

/// The snapshot of a server that has run `command`.
fn dump_after(command: &str) -> Vec<u8> {
    let source = evenkeel(1).start();
    source.client().check(command, "OK");
    source.client().check("SAVE", "OK");
    std::fs::read(source.dir().join("dump.rdb")).unwrap()
}

/// A server that has the key `old`, and then follows the listener.
fn replica_of_listener(replica: Builder) -> (Server, TcpListener) {
    let (replica, listener) = (replica.start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (mut client, port) = (replica.client(), listener.local_addr().unwrap().port());
    client.check("SET old 1", "OK");
    client.check(&format!("REPLICAOF 127.0.0.1 {port}"), "OK");
    (replica, listener)
}

fn spooling() -> Builder {
    evenkeel(2).option("repl-diskless-load", "disabled")
}

#[test]
fn a_spooled_dump_that_is_cut_off_or_damaged_leaves_the_old_data() {
    let mut dump = dump_after("SET new 1");
    *dump.last_mut().unwrap() ^= 1;
    for (sent_bytes, state) in
        [(dump.len() - 3, "master_sync_in_progress"), (dump.len(), "master_link_stopped")]
    {
        let (replica, listener) = replica_of_listener(spooling());
        let mut client = replica.client();
        drop(play_primary(&listener, &dump, dump.len() / 2));
        let _socket = play_primary(&listener, &dump, sent_bytes);
        client.wait_for_info(state, "1");
        client.check("KEYS *", r#"["old"]"#);
        client.check("REPLICAOF NO ONE", "OK");
        client.check("KEYS *", r#"["old"]"#);
    }
}

#[test]
fn a_replica_that_is_promoted_or_killed_while_it_loads_has_one_whole_set_of_data() {
    let dump =
        dump_after("EVAL \"for n = 1, 100000 do redis.call('SET', n, n) end return {ok='OK'}\" 0");
    for is_killed in [false, true] {
        let (mut replica, listener) = replica_of_listener(spooling());
        let _socket = play_primary(&listener, &dump, dump.len());
        let mut client = replica.client();
        wait_until("the old data is dropped", || client.run("EXISTS old") != Value::Int(1));
        if is_killed {
            replica.kill();
            replica.start_again();
            assert!([1, 100_000].contains(&replica.client().run("DBSIZE").int()));
        } else {
            client.check("REPLICAOF NO ONE", "OK");
            client.check("DBSIZE", "100000");
        }
    }
}

#[test]
fn either_end_gives_a_silent_link_up() {
    let dump = dump_after("SET new 1");
    let (replica, listener) = replica_of_listener(evenkeel(1).option("repl-timeout", 1));
    // Each further connection is accepted only if the replica has left the one before.
    let _sockets = [1, dump.len()].map(|sent_bytes| play_primary(&listener, &dump, sent_bytes));
    listener.accept().unwrap();
    replica.client().check("KEYS *", r#"["new"]"#);

    let primary = evenkeel(1).option("repl-timeout", 1).start();
    let mut silent = primary.client();
    silent.send("PSYNC ? -1");
    wait_until("it is dropped", || primary.log().contains("silent for repl-timeout"));
    assert_eq!(primary.client().info("connected_slaves"), "0");
}

#[test]
fn a_primary_without_replicas_lets_its_backlog_go() {
    let (primary, replica) = pair(evenkeel(2).option("repl-backlog-ttl", 1), evenkeel(1));
    let (mut client, mut follower) = (primary.client(), replica.client());
    assert_eq!(client.info("repl_backlog_active"), "1");
    follower.check("CONFIG SET masterauth wrong", "OK");
    follower.check("CLIENT KILL TYPE master", "1");
    client.wait_for_info("repl_backlog_active", "0");
    client.check("SET unstreamed 1", "OK");
    follower.check("CONFIG SET masterauth \"\"", "OK");
    assert_equal(&replica, &primary, "after the backlog has gone");
    assert_eq!(syncs(&primary), [2, 0]);
}

#[test]
fn half_a_dump_changes_nothing_and_a_bad_command_stops_replication() {
    let dump = dump_after("SET new 1");
    for (bad, named) in [("FROB a", "FROB"), ("LPUSH new x", "WRONGTYPE")] {
        let (replica, listener) = replica_of_listener(evenkeel(2));
        let mut client = replica.client();
        let socket = play_primary(&listener, &dump, dump.len() - 3);
        client.wait_for_info("master_sync_in_progress", "1");
        drop(socket);
        let mut socket = play_primary(&listener, &dump, 0);
        assert_eq!(client.run("KEYS *").items(), [Value::bulk("old")]);

        socket.write_all(&dump).unwrap();
        let mut stream = |line| {
            let mut bytes = Vec::new();
            encode(&split(line), &mut bytes);
            socket.write_all(&bytes).unwrap();
        };
        ["SET past 1 PXAT 1", "SET mark 1", "MULTI", "SET half 1"]
            .into_iter()
            .for_each(&mut stream);
        wait_until("the stream is applied", || client.run("EXISTS mark").int() == 1);
        client.check("EXISTS old past half", "0");
        client.check("DBSIZE", "3");
        ["PERSIST past", "EXEC"].into_iter().for_each(&mut stream);
        wait_until("the transaction is applied", || client.run("EXISTS past half").int() == 2);

        stream(bad);
        client.wait_for_info("master_link_stopped", "1");
        assert_eq!(client.info("master_link_status"), "down");
        assert!(client.info("master_link_error").contains(named));
        wait_until("the log says so", || replica.log().contains("STOPPED"));
    }
}
