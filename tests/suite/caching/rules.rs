//! DBCONFIG, the five rules, and jitter.

use std::collections::BTreeSet;
use std::fs;

use evenkeel_tests::{Client, Contents, Value, wait_until};

use super::{builder, client_in, crash, repeat};

fn rule(client: &mut Client, db: usize, name: &str) -> String {
    client.run(&format!("DBCONFIG GET {db}")).field(name).text()
}

#[test]
fn a_bad_setting_is_named_and_changes_nothing() {
    let server = builder().start();
    let mut client = server.client();
    let before = client.run("DBCONFIG GET 1");
    for (rest, named) in [
        ("maxmemory lots", "'maxmemory'"),
        ("maxmemory-policy lru", "'maxmemory-policy'"),
        ("default-ttl -1", "'default-ttl'"),
        ("ttl-jitter 101%", "'ttl-jitter'"),
        ("ttl-jitter 10", "'ttl-jitter'"),
        ("colour red", "'colour' is not one of maxmemory,"),
        ("maxmemory", "'maxmemory' needs a value"),
    ] {
        let reply = client.run(&format!("DBCONFIG SET 1 persist no {rest}")).to_string();
        assert!(reply.starts_with("-ERR") && reply.contains(named), "{reply}");
        let log = builder().config(&format!("dbconfig 1 {rest}")).try_start().err().unwrap();
        assert!(log.contains("line 1") && log.contains(named), "{log}");
    }
    client.check("DBCONFIG SET 16 persist no", "-ERR DB index is out of range");
    let log = builder().config("dbconfig 16 persist no").try_start().err().unwrap();
    assert!(log.contains("database 16"), "{log}");

    fs::create_dir(server.dir().join("evenkeel-dbconfig.conf")).unwrap();
    assert!(client.run("DBCONFIG SET 1 persist no").to_string().contains("cannot save"));
    assert_eq!(client.run("DBCONFIG GET 1"), before);
}

#[test]
fn saved_rules_outlast_a_kill_and_override_the_file_until_reset() {
    let file = "dbconfig 1 maxmemory 5mb\nDBCONFIG 1 Default-TTL 10m\n";
    let mut server = builder().in_memory().config(file).start();
    server.client().check("DBCONFIG SET 1 default-ttl 1500ms", "OK");
    server.client().check("DBCONFIG SET 2 ttl-jitter 5%", "OK");
    server.kill();
    server.start_again();
    let mut client = server.client();
    let rules = [(1, "maxmemory"), (1, "default-ttl"), (2, "ttl-jitter")];
    assert_eq!(rules.map(|(db, name)| rule(&mut client, db, name)), ["5242880", "1500ms", "5%"]);
    client.check("DBCONFIG RESET 1", "OK");
    assert_eq!(rules.map(|(db, name)| rule(&mut client, db, name)), ["5242880", "600", "5%"]);
}

#[test]
fn a_full_database_evicts_or_refuses_only_its_own() {
    let file = "dbconfig 1 maxmemory 2mb maxmemory-policy allkeys-lru\ndbconfig 2 maxmemory 1mb";
    let mut server = builder().config(file).start();
    let [mut queue, mut cache, mut strict] = [0, 1, 2].map(|db| client_in(&server, db));
    let write = format!("SET k# {}", "v".repeat(1000));
    repeat(&mut queue, 3000, &write);
    assert!(!repeat(&mut cache, 8000, &write).iter().any(Value::is_error));
    wait_until("it is within its limit", || cache.run("DBSIZE").int() < 2100);
    assert!(cache.run("DBSIZE").int() > 1000);
    repeat(&mut strict, 3000, &write);
    assert!(strict.run("SET more v").to_string().starts_with("-OOM"));
    assert!(queue.run("COPY k1 more DB 2").to_string().starts_with("-OOM"));
    queue.check("SET more v", "OK");
    queue.check("DBSIZE", "3001");
    queue.check("DBCONFIG SET 2 maxmemory 0", "OK");
    strict.check("SET more v", "OK");

    queue.check("DBCONFIG SET 1 maxmemory 0", "OK");
    let before = Contents::of(&server);
    crash(&mut server);
    Contents::of(&server).assert_same(&before, "after evictions and a kill");
}

#[test]
fn at_the_server_s_limit_each_database_follows_its_own_policy() {
    let file =
        "maxmemory 4mb\nmaxmemory-policy allkeys-lru\ndbconfig 0 maxmemory-policy noeviction";
    let server = builder().in_memory().config(file).start();
    let write = format!("SET k# {}", "v".repeat(1000));
    repeat(&mut server.client(), 1000, &write);
    assert!(!repeat(&mut client_in(&server, 1), 8000, &write).iter().any(Value::is_error));
    server.client().check("DBSIZE", "1000");
    assert_ne!(server.client().info("evicted_keys"), "0");
}

#[test]
fn a_default_ttl_goes_to_new_and_replaced_keys_and_is_logged() {
    let mut server = builder().config("dbconfig 0 default-ttl 1h").start();
    let mut client = server.client();
    client_in(&server, 1).check("MSET moved v other v", "OK");
    client_in(&server, 1).check("MOVE moved 0", "1");
    let script = "EVAL \"redis.call('set', 'scripted', 'v')\" 0";
    let writes =
        ["SET a v", "MSET b v c v", "INCR n", "HSET h f v", "RPUSH l v", "COPY a d", script];
    writes.iter().for_each(|line| assert!(!client.run(line).is_error()));
    for line in ["SET own v EX 90000", "SET kept 1", "PERSIST kept", "INCR kept", "RENAME kept k"] {
        client.run(line);
    }
    for key in ["a", "b", "c", "d", "n", "h", "l", "moved", "scripted"] {
        assert!((3000..=3600).contains(&client.run(&format!("TTL {key}")).int()), "{key}");
    }
    assert!(client.run("TTL own").int() > 80_000);
    client.check("TTL k", "-1");
    client_in(&server, 1).check("TTL other", "-1");
    let before = Contents::of(&server);
    crash(&mut server);
    Contents::of(&server).assert_same(&before, "after a kill");
}

#[test]
fn jitter_spreads_deadlines_spares_locks_and_is_logged() {
    const SLACK_S: i64 = 300;
    let mut server = builder().config("dbconfig 1 ttl-jitter 10%").start();
    for (db, key, line, spread_s) in [
        (0, "a", "SET a# v EX 100000 JITTER 10000", 10_000),
        (0, "a", "PEXPIRE a# 100000000 JITTER 20000000", 20_000),
        (0, "b", "MSETEX 1 b# v EX 100000 JITTER 10000", 10_000),
        (0, "b", "GETEX b# EX 100000 JITTER 20000", 20_000),
        (0, "c", "SET c# v EX 100000", 0),
        (1, "a", "SETEX a# 100000 v", 10_000),
        (1, "a", "EXPIRE a# 100000", 10_000),
        (1, "b", "SET b# v NX EX 100000", 0),
        (1, "c", "SET c# v EX 100000 JITTER 0", 0),
    ] {
        let mut client = client_in(&server, db);
        repeat(&mut client, 200, line);
        let ttls = repeat(&mut client, 200, &format!("TTL {key}#"));
        let added: BTreeSet<_> = ttls.iter().map(|ttl| ttl.int() - 100_000).collect();
        let (least, most) = (*added.first().unwrap(), *added.last().unwrap());
        assert!((-SLACK_S..=spread_s / 4).contains(&least), "{line}: {least}");
        assert!((spread_s * 3 / 4 - SLACK_S..=spread_s).contains(&most), "{line}: {most}");
    }
    let before = Contents::of(&server);
    crash(&mut server);
    Contents::of(&server).assert_same(&before, "after a kill");
}

#[test]
fn a_database_that_does_not_persist_writes_nothing_and_starts_empty() {
    let mut server = builder().start();
    client_in(&server, 1).check("SET old v", "OK");
    server.client().check("SET kept v", "OK");
    server.restart();
    server.set_option("dbconfig", "1 persist no");
    server.restart();
    let mut cache = client_in(&server, 1);
    cache.check("DBSIZE", "0");
    repeat(&mut cache, 100, "SET k# unwritten");
    server.client().check("SET also v", "OK");
    let search = |dir| {
        let files =
            fs::read_dir(dir).unwrap().filter_map(|file| fs::read(file.unwrap().path()).ok());
        files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect::<String>()
    };
    server.client().run("WAITAOF 1 0 0");
    let log = search(server.dir().join("evenkeel-log"));
    assert!(log.contains("also") && !log.contains("unwritten"));
    cache.check("SAVE", "OK");
    assert!(!search(server.dir().to_owned()).contains("unwritten"));

    server.set_option("dbconfig", "");
    crash(&mut server);
    client_in(&server, 1).check("DBSIZE", "0");
    server.client().check("DBSIZE", "2");
}

#[test]
fn what_crosses_into_or_out_of_the_log_survives_a_kill() {
    let mut server = builder().config("dbconfig 1 persist no 2 persist no").start();
    let refusal = "-ERR cannot swap a database that persists with one that does not";
    let rounds: [&[(usize, &str, &str)]; 5] = [
        &[
            (0, "MSET out v copied v stays v", "OK"),
            (0, "MOVE out 1", "1"),
            (0, "COPY copied copied DB 1", "1"),
            (1, "HSET in f v", "1"),
            (1, "EXPIRE in 9000", "1"),
            (1, "MOVE in 0", "1"),
            (1, "RPUSH list a b", "2"),
            (1, "COPY list stays DB 0 REPLACE", "1"),
        ],
        &[(1, "SWAPDB 0 1", refusal), (0, "SWAPDB 1 2", "OK"), (1, "SWAPDB 0 3", "OK")],
        &[(1, "FLUSHDB", "OK"), (1, "SET a v", "OK"), (1, "DELMATCH *", "1")],
        &[(1, "FLUSHALL", "OK"), (0, "SET last v", "OK")],
        &[
            (1, "SADD early m", "1"),
            (1, "DBCONFIG SET 1 persist yes", "OK"),
            (1, "SADD early n", "1"),
            (0, "DBCONFIG SET 0 persist no", "OK"),
            (0, "DBCONFIG SET 0 persist yes", "OK"),
        ],
    ];
    for (round, steps) in rounds.iter().enumerate() {
        steps.iter().for_each(|(db, line, reply)| client_in(&server, *db).check(line, reply));
        if round < 4 {
            client_in(&server, 1).check("FLUSHDB", "OK");
        }
        let before = Contents::of(&server);
        client_in(&server, 2).check("SET lost v", "OK");
        crash(&mut server);
        Contents::of(&server).assert_same(&before, &format!("after round {round}"));
        assert!(!server.log().contains("failed"), "{}", server.log());
    }
    client_in(&server, 1).check("SCARD early", "2");
}
