//! Random picks and scans, of which the differential test can compare only the shape.

use std::collections::BTreeSet;

use evenkeel_tests::{Client, Server, Value, split};

/// Small and large encodings.
const SIZES: [usize; 2] = [8, 700];

/// How to add the member `{}` to each kind of collection, how to pick from it, and how to scan it.
const KINDS: [(&str, &str, &str); 3] = [
    ("SADD k {}", "SRANDMEMBER k", "SSCAN k"),
    ("HSET k {} 1", "HRANDFIELD k", "HSCAN k"),
    ("ZADD k 1 {}", "ZRANDMEMBER k", "ZSCAN k"),
];

fn add(client: &mut Client, template: &str, prefix: &str, count: usize) -> BTreeSet<Value> {
    let names: Vec<_> = (0..count).map(|index| format!("{prefix}{index}")).collect();
    client.pipeline(
        &names.iter().map(|name| split(&template.replace("{}", name))).collect::<Vec<_>>(),
    );
    names.iter().map(Value::bulk).collect()
}

fn distinct(values: &[Value]) -> BTreeSet<Value> {
    values.iter().cloned().collect()
}

#[test]
fn picks_are_members_and_reach_every_member() {
    let server = Server::builder().shards(3).in_memory().start();
    let mut client = server.client();
    for ((adding, picking, _), size) in KINDS.iter().flat_map(|kind| SIZES.map(|size| (kind, size)))
    {
        client.check("FLUSHALL", "OK");
        let members = add(&mut client, adding, "m", size);
        for count in [1, size / 4, size - 1, size + 1] {
            let picked = distinct(client.run(&format!("{picking} {count}")).items());
            assert!(
                picked.len() == count.min(size) && picked.is_subset(&members),
                "{picking} {count}"
            );
        }
        let with_repeats = client.run(&format!("{picking} -{}", size * 100));
        assert!(distinct(with_repeats.items()) == members, "{picking} misses some of {size}");
    }
}

#[test]
fn spop_removes_what_it_returns() {
    let server = Server::builder().shards(3).in_memory().start();
    let mut client = server.client();
    for size in SIZES {
        let mut members = add(&mut client, "SADD k {}", "m", size);
        assert!(members.remove(&client.run("SPOP k")));
        for count in [2, size / 2, size] {
            let popped = client.run(&format!("SPOP k {count}"));
            assert!(popped.items().iter().all(|member| members.remove(member)));
            assert_eq!(distinct(client.run("SMEMBERS k").items()), members);
        }
    }
}

#[test]
fn randomkey_reaches_every_shard() {
    let server = Server::builder().shards(5).in_memory().start();
    let mut client = server.client();
    let keys = add(&mut client, "SET {} v", "key", 10);
    assert_eq!(distinct(&client.pipeline(&vec![split("RANDOMKEY"); 2000])), keys);
}

#[test]
fn a_scan_returns_every_lasting_member_while_others_are_added() {
    let server = Server::builder().shards(5).in_memory().start();
    let mut client = server.client();
    let scans = KINDS.map(|(adding, _, scanning)| (adding, scanning));
    for (adding, scanning) in scans.into_iter().chain([("SET {} v", "SCAN")]) {
        client.check("FLUSHALL", "OK");
        let mut unseen = add(&mut client, adding, "lasting", 700);
        let mut cursor = "0".to_owned();
        for page in 0.. {
            let reply = client.run(&format!("{scanning} {cursor} COUNT 20"));
            unseen = &unseen - &distinct(reply.items()[1].items());
            cursor = reply.items()[0].text();
            if cursor == "0" {
                break;
            }
            assert!(page < 10_000, "{scanning} does not end");
            if page < 10 {
                add(&mut client, adding, &format!("new{page}:"), 300);
            }
        }
        assert_eq!(unseen, BTreeSet::new(), "{scanning} skipped these");
    }
}
