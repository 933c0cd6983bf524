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

#[test]
fn half_a_dump_changes_nothing_and_a_bad_command_stops_replication() {
    let source = evenkeel(1).start();
    source.client().check("SET new 1", "OK");
    source.client().check("SAVE", "OK");
    let dump = std::fs::read(source.dir().join("dump.rdb")).unwrap();

    for (bad, named) in [("FROB a", "FROB"), ("LPUSH new x", "WRONGTYPE")] {
        let (listener, replica) = (TcpListener::bind("127.0.0.1:0").unwrap(), evenkeel(2).start());
        let (mut client, port) = (replica.client(), listener.local_addr().unwrap().port());
        client.check("SET old 1", "OK");
        client.check(&format!("REPLICAOF 127.0.0.1 {port}"), "OK");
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
