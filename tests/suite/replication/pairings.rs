//! Random commands of all types, with each product at each end.

use std::thread;

use evenkeel_tests::{Builder, Command, Peer, Value};

use super::*;
use crate::differential::traffic::random_runs;

const STEPS: usize = 500;

/// Peers do not replicate all of their own consumer groups' bookkeeping, nor count it alike: the
/// deliveries of an entry that is read again, consumers that hold nothing, and the entries read.
/// Nor do they replicate a BITFIELD that only pads a string with zeros.
fn portable(server: &Server) -> Contents {
    let mut contents = Contents::of(server).without_lag();
    contents.0.retain(|_, entry| {
        let Value::Bulk(bytes) = &mut entry.value else { return true };
        while bytes.pop_if(|byte| *byte == 0).is_some() {}
        !bytes.is_empty()
    });
    // Valkey keeps later deadlines for fields than Redis and Evenkeel can.
    let of_fields = contents.0.values_mut().flat_map(|entry| &mut entry.deadlines_ms[1..]);
    of_fields.for_each(|deadline_ms| *deadline_ms = (*deadline_ms).min((1 << 46) - 1));
    for entry in contents.0.values_mut().filter(|entry| entry.kind == "stream") {
        entry.value.visit(&mut |value| {
            let Value::Array(fields) = value else { return };
            for [name, value] in fields.as_chunks_mut().0 {
                let is = |wanted| *name == Value::bulk(wanted);
                match value {
                    Value::Bulk(_) => {}
                    Value::Array(all) if is("consumers") => {
                        all.retain(|consumer| consumer.field("pel-count").int() > 0);
                    }
                    Value::Array(all) if is("pending") => {
                        let counts = all.iter_mut().filter_map(|it| it.children_mut().pop());
                        counts.for_each(|count| *count = Value::Null);
                    }
                    _ if is("entries-read") => *value = Value::Null,
                    _ => {}
                }
            }
        });
    }
    contents
}

/// Whether a command meets a fault of the peer's, which docs/scaling.md describes.
fn trips(peer: Peer, command: &Command) -> bool {
    let is = |word: &[u8], wanted: &str| word.eq_ignore_ascii_case(wanted.as_bytes());
    let is_relative = |word: &&Vec<u8>| is(word, "EX") || is(word, "PX");
    let is_negative =
        |[option, offset]: &[Vec<u8>; 2]| is(option, "LIMIT") && offset.starts_with(b"-");
    match peer {
        Peer::Redis => is(&command[0], "MSETEX") && command.iter().filter(is_relative).count() > 1,
        Peer::Valkey => is(&command[0], "ZRANGESTORE") && command.array_windows().any(is_negative),
    }
}

fn endure(primary: Builder, replica: Builder, peer: Option<Peer>) {
    let contents = if peer.is_some() { portable } else { Contents::of };
    let assert_equal = |replica: &Server, primary: &Server, when: &str| {
        catch_up(replica, primary);
        contents(replica).assert_same(&contents(primary), when);
    };
    let payloads = peer.unwrap_or(Peer::Redis);
    let (mut primary, mut replica) = (primary.start(), replica.start());
    let mut runs = random_runs(&[&primary, &replica], payloads, 7, STEPS).into_iter();
    let mut write = |server: &Server| {
        let mut client = server.client();
        // Valkey 9.1 can leave the rest of a pipeline unread after a command that has blocked.
        let may_block = |command: &Command| {
            command[0].starts_with(b"B") || command.iter().any(|word| word == b"BLOCK")
        };
        let mut commands = runs.next().unwrap();
        commands.retain(|command| !peer.is_some_and(|peer| trips(peer, command)));
        commands.split_inclusive(may_block).for_each(|run| drop(client.pipeline(run)));
    };

    replica.client().check("SET stale 1", "OK");
    write(&primary);
    thread::scope(|scope| {
        scope.spawn(|| start_following(&replica, &primary));
        write(&primary);
    });
    assert_equal(&replica, &primary, "after a full sync under load");

    write(&primary);
    assert_equal(&replica, &primary, "after the stream");
    primary.client().check("CLIENT KILL TYPE replica", "1");
    write(&primary);
    assert_equal(&replica, &primary, "after a cut link");
    assert_eq!(syncs(&primary), [1, 1]);

    replica.kill();
    write(&primary);
    replica.start_again();
    follow(&replica, &primary);
    write(&primary);
    assert_equal(&replica, &primary, "after a killed replica");

    let expected = contents(&primary);
    primary.kill();
    replica.client().check("REPLICAOF NO ONE", "OK");
    contents(&replica).assert_same(&expected, "after a promotion");
    primary.start_again();
    follow(&primary, &replica);
    write(&replica);
    assert_equal(&primary, &replica, "after the roles were exchanged");
}

#[test]
fn evenkeel_to_evenkeel() {
    endure(evenkeel(4), evenkeel(3), None);
}

#[test]
fn evenkeel_to_evenkeel_without_a_log() {
    endure(evenkeel(2).in_memory(), evenkeel(5).in_memory(), None);
}

#[test]
fn redis_to_evenkeel() {
    endure(peer(Peer::Redis), evenkeel(3), Some(Peer::Redis));
}

#[test]
fn evenkeel_to_redis() {
    endure(evenkeel(3), peer(Peer::Redis).option("repl-diskless-sync", "no"), Some(Peer::Redis));
}

#[test]
fn valkey_to_evenkeel() {
    endure(peer(Peer::Valkey), evenkeel(3), Some(Peer::Valkey));
}

#[test]
fn evenkeel_to_valkey() {
    endure(evenkeel(3), peer(Peer::Valkey), Some(Peer::Valkey));
}

#[test]
fn a_chain_goes_on_across_a_promotion() {
    let (first, second) = pair(evenkeel(2), evenkeel(3));
    let third = peer(Peer::Redis).start();
    let mut client = first.client();
    client.check("SELECT 5", "OK");
    client.check("SET a 1", "OK");
    catch_up(&second, &first);
    follow(&third, &second);
    client.check("INCR a", "2");
    catch_up(&second, &first);
    assert_equal(&third, &first, "at the end of a chain");

    second.client().check("REPLICAOF NO ONE", "OK");
    second.client().check("SET b 1", "OK");
    follow(&first, &second);
    assert_equal(&first, &second, "on the old primary");
    assert_equal(&third, &second, "on the old chain");
    assert_eq!(syncs(&second), [1, 2]);
}
