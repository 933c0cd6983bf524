//! Client-side caching.

use std::collections::HashMap;
use std::thread::scope;

use evenkeel_tests::{Client, Peer, Server, Value, split, wait_until};

use super::{drain, start};

/// Lines for the caching client, and after `>` for another.
const CONVERSATION: &str = "CLIENT TRACKINGINFO|CLIENT GETREDIR|CLIENT CACHING yes|\
    CLIENT TRACKING on PREFIX a|CLIENT TRACKING on REDIRECT 99999|CLIENT TRACKING on BCAST OPTIN|\
    CLIENT TRACKING on|CLIENT GETREDIR|CLIENT TRACKING on BCAST|CLIENT CACHING yes|\
    MGET a b c d|> SET a 1|> SET a 2|> LPUSH b x|SET c own|> DEL d|GET a|> RENAME a d|\
    EVAL 'return redis.call(\"GET\", \"s\")' 0|> SET s 1|GET a|> FLUSHALL|> SET a 1|\
    CLIENT TRACKING on NOLOOP|GET a|SET a own|GET a|> SET a 2|CLIENT TRACKING off|\
    CLIENT TRACKING on OPTIN|GET e|CLIENT CACHING no|CLIENT CACHING yes|CLIENT TRACKING off|\
    CLIENT TRACKING on OPTIN|CLIENT CACHING yes;GET f;GET g|\
    CLIENT CACHING yes;MULTI;GET h;GET i;EXEC;GET j|> SET e 1|> SET f 1|> SET g 1|> SET h 1|\
    > SET i 1|> SET j 1|CLIENT TRACKING on OPTOUT|CLIENT TRACKINGINFO|CLIENT TRACKING off|\
    CLIENT TRACKING on OPTOUT|CLIENT CACHING no;GET k;GET l|> MSET k 1 l 1|CLIENT TRACKING off|\
    CLIENT TRACKING on BCAST PREFIX p PREFIX pq|CLIENT TRACKING on BCAST PREFIX p: PREFIX q: NOLOOP|\
    CLIENT TRACKING on BCAST PREFIX p|CLIENT TRACKINGINFO|> SET p:1 1|> SET r:1 1|SET q:1 own|\
    > HSET q:2 f v";

fn transcript(server: &Server) -> Vec<String> {
    let (mut cache, mut other) = (server.client().resp3(), server.client());
    let exchange = |line: &str| {
        match line.strip_prefix("> ") {
            Some(line) => drop(other.run(line)),
            None => cache.send_all(&Vec::from_iter(line.split(';').map(split))),
        }
        format!("{line}: {:?}", [drain(&mut cache), drain(&mut cache)].concat())
    };
    CONVERSATION.split('|').map(exchange).collect()
}

#[test]
fn a_conversation_goes_as_with_redis() {
    let (found, expected) = (transcript(&start()), transcript(&Peer::Redis.builder().start()));
    let differences = Vec::from_iter(found.iter().zip(&expected).filter(|(a, b)| a != b));
    assert!(differences.is_empty(), "{differences:#?}");
}

fn caching(server: &Server, options: &str) -> Client {
    let mut client = server.client().resp3();
    client.check(&format!("CLIENT TRACKING on {options}"), "OK");
    client
}

#[test]
fn invalidations_are_redirected_until_the_listener_goes() {
    let server = start();
    let (mut listener, mut other) = (server.client(), server.client());
    let id = listener.run("CLIENT ID").int();
    listener.run("SUBSCRIBE __redis__:invalidate");
    let mut cache = caching(&server, &format!("REDIRECT {id}"));
    cache.run("MGET a b");
    other.check("SET a 1", "OK");
    listener.check_next(r#"["message", "__redis__:invalidate", ["a"]]"#);
    drop(listener);
    wait_until("it has gone", || cache.run("CLIENT TRACKINGINFO").to_string().contains("broken"));
    other.check("SET b 1", "OK");
    cache.check_next(&format!(r#">["tracking-redir-broken", {id}]"#));
}

#[test]
fn changes_that_name_no_key_invalidate_too() {
    let server = start();
    let mut cache = caching(&server, "NOLOOP");
    cache.pipeline(&["MULTI", "SET brief v PX 20", "GET brief", "EXEC"].map(split));
    cache.check_next(r#">["invalidate", ["brief"]]"#);
    server.client().check("SWAPDB 0 1", "OK");
    cache.check_next(r#">["invalidate", _]"#);
}

#[test]
fn a_full_table_invalidates_what_it_forgets() {
    let server = start();
    server.client().check("CONFIG SET tracking-table-max-keys 10", "OK");
    let mut cache = caching(&server, "");
    cache.send_all(&Vec::from_iter((0..100).map(|n| split(&format!("GET k{n}")))));
    let pushes = (0..190).filter(|_| matches!(cache.read(), Value::Push(_))).count();
    assert_eq!((pushes, cache.info("tracking_total_keys").as_str()), (90, "10"));
    drop(cache);
    server.client().wait_for_info("tracking_total_keys", "0");
}

#[test]
fn nothing_stale_stays_cached_under_concurrent_writes() {
    let server = start();
    let keys = Vec::from_iter((0..16).map(|n| format!("k{n}")));
    let increments = Vec::from_iter(keys.iter().map(|key| split(&format!("INCR {key}"))));
    let (mut cache, mut writers) = (caching(&server, ""), [server.client(), server.client()]);
    let mut copies = HashMap::new();
    let void = |copies: &mut HashMap<String, Value>, push: Value| {
        push.items()[1].items().iter().for_each(|key| drop(copies.remove(&key.text())));
    };
    for _ in 0..100 {
        scope(|scope| {
            for writer in &mut writers {
                scope.spawn(|| writer.pipeline(&increments));
            }
            cache.send_all(&Vec::from_iter(keys.iter().map(|key| split(&format!("GET {key}")))));
            for key in &keys {
                loop {
                    match cache.read() {
                        push @ Value::Push(_) => void(&mut copies, push),
                        value => break drop(copies.insert(key.clone(), value)),
                    }
                }
            }
        });
        [drain(&mut cache), drain(&mut cache)]
            .concat()
            .into_iter()
            .for_each(|it| void(&mut copies, it));
        for (key, copy) in &copies {
            assert_eq!(*copy, writers[0].call(&["GET", key]), "the copy of {key}");
        }
    }
}

#[test]
fn a_reply_follows_the_invalidations_of_earlier_writes() {
    let server = start();
    let (mut cache, mut writer) = (caching(&server, ""), server.client());
    let keys = Vec::from_iter((0..1500).map(|n| format!("k{n}")));
    let mut writes = Vec::from_iter(keys.iter().map(|key| split(&format!("INCR {key}"))));
    writes.push(split("LPUSH done 1"));
    for ask in ["BLPOP done 0", "LPOP done"].repeat(10) {
        cache.run(&format!("MGET {}", keys.join(" ")));
        cache.send(ask);
        let mut voided = 0;
        scope(|scope| {
            scope.spawn(|| writer.pipeline(&writes));
            loop {
                match cache.read() {
                    Value::Push(_) => voided += 1,
                    reply if reply.to_string() == "_" => cache.send(ask),
                    _ => break,
                }
            }
        });
        assert_eq!(voided, keys.len(), "{ask}");
    }
}

#[test]
fn the_invalidation_of_an_own_write_follows_its_reply_at_once() {
    let server = start();
    let mut cache = caching(&server, "");
    cache.send_all(&["GET k", "SET k v", "PING", "FLUSHALL", "PING"].map(split));
    let (key, all) = (r#">["invalidate", ["k"]]"#, r#">["invalidate", _]"#);
    for expected in ["_", "OK", key, "PONG", "OK", all, "PONG"] {
        cache.check_next(expected);
    }
}
