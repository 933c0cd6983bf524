//! GETLEASE, and SET with LEASE.

use evenkeel_tests::{Client, Value, wait_until};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::{builder, crash};

fn token(reply: &Value) -> i64 {
    assert!(reply.items()[0].is_null(), "{reply}");
    reply.items()[1].int()
}

fn lease(client: &mut Client) -> i64 {
    token(&client.run("GETLEASE k 600000"))
}

#[test]
fn a_thousand_clients_that_miss_together_compute_once() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    let server = builder().start();
    let mut clients: Vec<_> = (0..1000).map(|_| server.client()).collect();
    clients.iter_mut().for_each(|client| client.send("GETLEASE k 600000"));
    server.client().wait_for_info("blocked_clients", "999");
    let has_reply = |client: &Client| {
        client.socket().set_nonblocking(true).unwrap();
        let peeked = client.socket().peek(&mut [0]);
        client.socket().set_nonblocking(false).unwrap();
        peeked.is_ok()
    };
    wait_until("one has a token", || clients.iter().any(has_reply));
    let mut holder = clients.swap_remove(clients.iter().position(has_reply).unwrap());
    let token = token(&holder.read());
    holder.check(&format!("SET k computed LEASE {token}"), "OK");
    clients.iter_mut().for_each(|client| client.check_next("[\"computed\", $-1]"));
    assert_eq!(holder.info("keyspace_misses"), "1");
}

#[test]
fn whatever_changes_the_key_voids_its_lease_and_wakes_the_waiters() {
    let server = builder().start();
    let (mut holder, mut waiter) = (server.client(), server.client());
    for (change, value) in [
        ("SET k new", Some("[\"new\", $-1]")),
        ("INCR k", Some("[\"1\", $-1]")),
        ("RPUSH k v", Some("-WRONGTYPE Operation against a key holding the wrong kind of value")),
        ("DEL k", None),
        ("UNLINK a b k c", None),
        ("GETDEL k", None),
        ("DELMATCH k", None),
        ("DELMATCH k*", None),
        ("FLUSHDB", None),
        ("FLUSHALL", None),
        ("SWAPDB 0 1", None),
    ] {
        holder.run("DEL k");
        let old = lease(&mut holder);
        waiter.send("GETLEASE k 600000");
        holder.wait_for_info("blocked_clients", "1");
        assert!(!holder.run(change).is_error());
        let reply = waiter.read();
        holder.check(&format!("SET k stale LEASE {old}"), "$-1");
        match value {
            Some(value) => assert_eq!(reply.to_string(), value),
            None => waiter.check(&format!("SET k fresh LEASE {}", token(&reply)), "OK"),
        }
        holder.wait_for_info("blocked_clients", "0");
    }
    holder.run("DEL k");
    let kept = lease(&mut holder);
    ["DELMATCH other*", "SWAPDB 1 2", "SET j v"].iter().for_each(|line| _ = holder.run(line));
    holder.check(&format!("SET k v LEASE {kept}"), "OK");
    holder.check(&format!("SET k again LEASE {kept}"), "$-1");
}

#[test]
fn at_its_end_a_lease_passes_to_one_waiter_after_another() {
    let server = builder().start();
    let mut first = server.client();
    lease(&mut first);
    let mut waiters = [(1, 50), (2, 50), (3, 600_000), (4, 50)].map(|(count, lease_ms)| {
        let mut waiter = server.client();
        waiter.send(&format!("GETLEASE k {lease_ms}"));
        first.wait_for_info("blocked_clients", &count.to_string());
        waiter
    });
    first.check("DEL k", "0");
    let tokens: Vec<_> = waiters[..3].iter_mut().map(|waiter| token(&waiter.read())).collect();
    first.check(&format!("SET k late LEASE {}", tokens[1]), "$-1");
    first.check(&format!("SET k v LEASE {}", tokens[2]), "OK");
    waiters[3].check_next("[\"v\", $-1]");
}

#[test]
fn only_the_fill_is_logged_and_a_transaction_does_not_wait() {
    let mut server = builder().start();
    let mut client = server.client();
    let filled = token(&client.run("GETLEASE filled 600000"));
    client.check(&format!("SET filled v EX 9000 LEASE {filled}"), "OK");
    let old = lease(&mut client);
    client.check("MULTI", "OK");
    client.check("GETLEASE k 10", "QUEUED");
    client.check("EXEC", "[[$-1, $-1]]");
    client.check("GETLEASE k 0", "-ERR the lease must last 1 ms or more");
    client.check("SET k v NX LEASE 1", "-ERR syntax error");
    crash(&mut server);
    let mut client = server.client();
    client.check("GET filled", "\"v\"");
    assert_ne!(lease(&mut client), old);
    client.check(&format!("SET k stale LEASE {old}"), "$-1");
}
