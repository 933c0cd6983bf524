//! The same questions to Evenkeel and to Redis or Valkey.

use std::collections::BTreeSet;

use evenkeel_tests::{Client, Peer, Server, Value};

use super::builder;

/// Each line's reply, and then the log of refusals without what differs from run to run.
fn transcript(server: &Server, mut client: Client, lines: &str) -> Vec<String> {
    let mut replies = Vec::from_iter(lines.lines().map(|it| format!("{it} => {}", client.run(it))));
    let log = server.client().run("ACL LOG 100");
    let show = |entry: &Value| {
        let fields = ["count", "reason", "context", "object", "username"];
        format!("{:?}", fields.map(|name| entry.field(name)))
    };
    replies.extend(log.items().iter().map(show));
    replies
}

fn assert_same(ours: &[String], theirs: &[String]) {
    let differing = Vec::from_iter(ours.iter().zip(theirs).filter(|(a, b)| a != b));
    assert!(differing.is_empty(), "{differing:#?}");
    assert_eq!(ours.len(), theirs.len());
}

#[test]
fn rules_and_refusals_are_those_of_redis() {
    for greeting in ["HELLO 2", "HELLO 3"] {
        let [ours, theirs] = [builder(), Peer::Redis.builder()].map(|builder| {
            let server = builder.start();
            let mut client = server.client();
            client.run(greeting);
            transcript(&server, client, include_str!("rules.txt"))
        });
        assert_same(&ours, &theirs);
    }
}

#[test]
fn rights_per_database_are_those_of_valkey() {
    let lines = "acl setuser x db=a | acl setuser x db= | acl setuser x db=1, | acl setuser x db=-1
        | acl setuser d on nopass +@all ~* &* db=2,1 | auth d x | get k | dbsize | keys * | ping
        | flushdb | publish c m | eval 'return 1' 0 | select 3 | multi | select 1 | set k 1 | exec
        | get k | copy k j db 3 | copy k j db 2 | move k 3 | move k 2 | swapdb 1 3 | swapdb 3 1
        | swapdb 1 2 | flushall | flushdb | multi | select 0 | exec | acl setuser d resetdbs
        | get k | acl setuser d '(db=1 +get ~*)' | get k | set k 1 | acl setuser d alldbs | select 0";
    let [ours, theirs] = [builder(), Peer::Valkey.builder()].map(|builder| {
        let server = builder.start();
        let mut client = server.client();
        let lines = lines.split('|').map(str::trim);
        Vec::from_iter(lines.map(|line| format!("{line} => {}", client.run(line))))
    });
    assert_same(&ours, &theirs);
}

fn members(client: &mut Client, category: &str) -> BTreeSet<String> {
    client.call(&["ACL", "CAT", category]).items().iter().map(Value::text).collect()
}

#[test]
fn commands_are_in_the_categories_that_redis_puts_them_in() {
    let servers = [builder().start(), Peer::Redis.builder().start()];
    let [mut ours, mut theirs] = servers.each_ref().map(Server::client);
    let all = |client: &mut Client| &members(client, "fast") | &members(client, "slow");
    let shared = &all(&mut ours) & &all(&mut theirs);
    assert!(shared.len() > 200);
    let mut differing = Vec::new();
    for category in ours.run("ACL CAT").items().iter().map(Value::text) {
        let (a, b) = (members(&mut ours, &category), members(&mut theirs, &category));
        let sign = |name| if a.contains(name) { "extra" } else { "missing" };
        let odd = a.symmetric_difference(&b).filter(|name| shared.contains(*name));
        differing.extend(odd.map(|name| format!("{name} {} {category}", sign(name))));
    }
    assert!(differing.is_empty(), "{differing:?}");
}

#[test]
fn writes_need_the_rights_that_they_need_in_redis() {
    let servers = [builder().start(), Peer::Redis.builder().start()];
    let mut clients = servers.each_ref().map(Server::client);
    let uses = include_str!("../whole_kind/writes.txt").lines().filter(|it| !it.starts_with('#'));
    let (mut differing, mut compared) = (Vec::new(), 0);
    for (_, command) in uses.filter_map(|line| line.split_once(' ')) {
        for rights in ["%R~*", "%W~*", "%W~* ~[KTRES]", "%R~* ~[KTREN]", "~[KTRES]", "~[KTREN]"] {
            let [ours, theirs] = clients.each_mut().map(|client| {
                client.check(&format!("ACL SETUSER u reset +@all {rights}"), "OK");
                client.run(&format!("ACL DRYRUN u {command}"))
            });
            // They return entries, yet Redis asks for no right to read.
            if rights == "%W~*"
                && ["XCLAIM ", "XAUTOCLAIM "].iter().any(|it| command.starts_with(it))
            {
                assert_ne!(ours.to_string(), "OK");
                continue;
            }
            // It changes the key's encoding, yet Redis asks for no right to write.
            if command.starts_with("PFDEBUG ") {
                continue;
            }
            compared += usize::from(!theirs.is_error());
            if !theirs.is_error() && (ours.to_string() == "OK") != (theirs.to_string() == "OK") {
                differing.push(format!("{command} with {rights}: {ours}"));
            }
        }
    }
    assert!(differing.is_empty(), "{differing:#?}");
    assert!(compared > 500);
}
