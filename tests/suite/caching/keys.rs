//! DELMATCH, KEYS, KEYSTATS, and the warning about big values.

use evenkeel_tests::{Contents, split, wait_until};

use super::{builder, client_in, crash, repeat};

#[test]
fn delmatch_removes_what_matches_in_order_and_for_good() {
    let mut server = builder().start();
    let mut client = server.client();
    repeat(&mut client, 6000, "MSET a:# v b:# v c:# v");
    client_in(&server, 1).check("SET a:1 v", "OK");
    assert_eq!(client.run("KEYS b:*").items().len(), 6000);
    let lines = ["SET a:new v", "DELMATCH a:*", "SET a:later v", "DELMATCH b:7", "DBSIZE"];
    assert_eq!(format!("{:?}", client.pipeline(&lines.map(split))), "[OK, 6001, OK, 1, 12000]");
    let replies = client.pipeline(&["MULTI", "DELMATCH c:*", "DBSIZE", "EXEC"].map(split));
    assert_eq!(replies[3].to_string(), "[6000, 6000]");
    client_in(&server, 1).check("DBSIZE", "1");
    let before = Contents::of(&server);
    crash(&mut server);
    Contents::of(&server).assert_same(&before, "after a kill");
}

#[test]
fn keystats_counts_prefixes_and_finds_big_and_hot_keys() {
    let server = builder().in_memory().start();
    let mut client = server.client();
    repeat(&mut client, 1000, "SET ul:server:# 0123456789 EX 9000");
    repeat(&mut client, 10, "MSET ul:server:x# v user:#:name v plain# v");
    client.check(
        "KEYSTATS PREFIXES",
        "[[\"prefix\", \"ul:server:*\", \"keys\", 1010, \"bytes\", 23020, \"keys-with-ttl\", 1000], \
         [\"prefix\", \"user:*\", \"keys\", 10, \"bytes\", 120, \"keys-with-ttl\", 0], \
         [\"prefix\", \"*\", \"keys\", 10, \"bytes\", 70, \"keys-with-ttl\", 0]]",
    );
    assert_eq!(client.run("KEYSTATS PREFIXES DEPTH 1").items()[0].field("prefix").text(), "ul:*");

    client.run("SETRANGE string 500000 x");
    repeat(&mut client, 2000, "RPUSH list element#");
    let big = client.run("KEYSTATS BIG COUNT 2");
    let names = big.items().iter().map(|row| [row.field("key").text(), row.field("type").text()]);
    assert_eq!(Vec::from_iter(names), [["string"; 2], ["list"; 2]]);
    client.check("KEYSTATS BIG COUNT 0", "-ERR COUNT must be between 1 and 1000");

    wait_until("the busiest key leads", || {
        repeat(&mut client, 5000, "GET plain3");
        let hot = client.run("KEYSTATS HOT COUNT 1");
        hot.items().first().is_some_and(|row| row.field("key").text() == "plain3")
    });
    client_in(&server, 1).check("KEYSTATS HOT", "[]");
}

#[test]
fn past_the_limit_of_prefixes_keys_count_under_a_shorter_one() {
    let server = builder().in_memory().start();
    let mut client = server.client();
    repeat(&mut client, 3000, "SET app:p#:k v");
    let first = client.run("KEYSTATS PREFIXES").items()[0].clone();
    assert_eq!((first.field("prefix").text(), first.field("keys").int()), ("app:*".into(), 1976));
}

#[test]
fn a_big_value_is_logged_with_its_name_escaped_and_not_again_at_once() {
    for (line, count) in
        [("SETRANGE \"a\\x1b\\nb\" 200000 x", 1), ("RPUSH \"a\\x1b\\nb\" #", 60_000)]
    {
        let server = builder().in_memory().option("big-value-threshold", "100kb").start();
        let mut client = server.client();
        client.run("SETRANGE small 50000 x");
        repeat(&mut client, count, line);
        wait_until("it is logged", || {
            server.log().contains(r#"Big value: "a\x1b\nb" in database 0"#)
        });
        assert!(server.log().matches("Big value").count() < 10 && !server.log().contains("small"));
    }
}

#[test]
fn a_user_who_may_not_reach_every_key_cannot_reach_them_in_bulk() {
    let server = builder().in_memory().start();
    let mut client = server.client();
    for (rights, deletes, looks) in [
        ("~app:*", false, false),
        ("%R~*", false, true),
        ("~*", true, true),
        ("~* db=1", false, false),
    ] {
        client.check(&format!("ACL SETUSER u reset +@all {rights}"), "OK");
        let allowed = ["DELMATCH app:*", "KEYSTATS BIG"]
            .map(|line| client.run(&format!("ACL DRYRUN u {line}")).to_string() == "OK");
        assert_eq!(allowed, [deletes, looks], "{rights}");
    }
}
