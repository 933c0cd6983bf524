//! Replication, with real primaries, replicas, Sentinels and a proxy on loopback.

mod behaviour;
mod faults;
mod pairings;
mod recipes;

use evenkeel_tests::{Builder, Client, Contents, Peer, Server, wait_until};

fn evenkeel(shards: usize) -> Builder {
    Server::builder().shards(shards)
}

fn peer(peer: Peer) -> Builder {
    peer.builder().option("repl-diskless-sync-delay", 0).option("hz", 100)
}

fn start_following(replica: &Server, primary: &Server) {
    replica.client().check(&format!("REPLICAOF 127.0.0.1 {}", primary.port()), "OK");
}

fn follow(replica: &Server, primary: &Server) {
    start_following(replica, primary);
    catch_up(replica, primary);
}

fn number(client: &mut Client, field: &str) -> u64 {
    client.info(field).parse().unwrap()
}

/// Waits until the replica has all that the primary has now.
#[track_caller]
fn catch_up(replica: &Server, primary: &Server) {
    let (mut replica, mut primary) = (replica.client(), primary.client());
    wait_until("the replica has caught up", || {
        let info = replica.run("INFO replication").text();
        assert!(!info.contains("master_link_stopped:1"), "{info}");
        info.contains("master_link_status:up")
            && replica.info("master_replid") == primary.info("master_replid")
            && number(&mut replica, "slave_repl_offset")
                == number(&mut primary, "master_repl_offset")
    });
}

#[track_caller]
fn assert_equal(replica: &Server, primary: &Server, when: &str) {
    catch_up(replica, primary);
    Contents::of(replica).without_lag().assert_same(&Contents::of(primary).without_lag(), when);
}

/// How many full and partial syncs a server has given.
fn syncs(primary: &Server) -> [u64; 2] {
    ["sync_full", "sync_partial_ok"].map(|field| number(&mut primary.client(), field))
}

/// A primary, and a replica that has caught up.
fn pair(primary: Builder, replica: Builder) -> (Server, Server) {
    let (primary, replica) = (primary.start(), replica.start());
    follow(&replica, &primary);
    (primary, replica)
}
