//! What scripts and libraries leave behind: atomic effects, in the log and in snapshots.

use std::thread;

use evenkeel_tests::{Contents, Peer, Server, Value};

fn load(name: &str) -> String {
    format!(
        r##"FUNCTION LOAD "#!lua name={name}\nredis.register_function('{name}', function() return '{name}' end)""##
    )
}

#[test]
fn undeclared_keys_on_all_shards_change_atomically() {
    let server = Server::builder().shards(4).start();
    let keys = Vec::from_iter((1..=8).map(|number| format!("n{number}"))).join(" ");
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let mut client = server.client();
                for _ in 0..200 {
                    client.run(r#"EVAL "for i = 1, 8 do redis.call('incr', 'n' .. i) end" 0"#);
                    let Value::Array(counts) = client.run(&format!("MGET {keys}")) else {
                        panic!()
                    };
                    assert!(counts.iter().all(|count| *count == counts[0]), "{counts:?}");
                }
            });
        }
    });
    server.client().check("GET n8", r#""600""#);
}

#[test]
fn effects_and_libraries_survive_a_crash() {
    let mut server = Server::builder().shards(4).option("appendonly", "yes").start();
    let mut client = server.client();
    for name in ["saved", "deleted"] {
        client.run(&load(name));
    }
    client.rewrite_log();
    client.run(&load("logged"));
    client.check("FUNCTION DELETE deleted", "OK");
    let script = "redis.call('sadd', 's', 1, 2, 3, 4, 5, 6) redis.call('spop', 's', 3) \
        redis.call('select', 2) redis.call('set', 't', redis.call('time')[2], 'ex', 900) error('late')";
    assert!(matches!(client.call(&["EVAL", script, "0"]), Value::Error(_)));
    let before = Contents::of(&server);
    server.kill();
    server.start_again();
    Contents::of(&server).assert_same(&before, "after kill -9");
    let mut client = server.client();
    client.check("SCARD s", "3");
    client.check("FCALL saved 0", r#""saved""#);
    client.check("FCALL logged 0", r#""logged""#);
    client.check("FCALL deleted 0", "-ERR Function not found");
}

#[test]
fn libraries_travel_to_redis_and_back() {
    let (ours, theirs) = (Server::builder().start(), Peer::Redis.builder().start());
    for (name, from, to) in [("out", &ours, &theirs), ("back", &theirs, &ours)] {
        from.client().run(&load(name));
        let Value::Bulk(dump) = from.client().run("FUNCTION DUMP") else { panic!() };
        let restore =
            |policy: &[u8]| to.client().call(&[b"FUNCTION", &b"RESTORE"[..], &dump, policy]);
        assert_eq!(restore(b"REPLACE").to_string(), "OK");
        assert!(restore(b"APPEND").to_string().contains("already exists"));
        assert_eq!(restore(b"FLUSH").to_string(), "OK");
        to.client().check(&format!("FCALL {name} 0"), &format!("{name:?}"));
    }
}

#[test]
fn libraries_load_from_the_files_of_redis() {
    for has_log in ["no", "yes"] {
        let mut redis = Peer::Redis.builder().option("appendonly", has_log).start();
        redis.client().run(&load("moved"));
        redis.client().check("SAVE", "OK");
        redis.terminate();
        let server = Server::builder().option("dir", redis.dir().display()).start();
        server.client().check("FCALL moved 0", r#""moved""#);
    }
}

#[test]
fn scripts_that_came_by_eval_make_room_for_each_other() {
    let server = Server::builder().start();
    let mut client = server.client();
    let digests = ["SCRIPT LOAD 'return -1'", "EVAL \"return redis.sha1hex('return -2')\" 0"];
    let digests = digests.map(|line| client.run(line));
    client.run("EVAL 'return -2' 0");
    for number in 0..700 {
        client.check(&format!("EVAL 'return {number}' 0"), &number.to_string());
        client.check(&format!("EVALSHA {} 0", digests[1]), "-2");
    }
    client.check(&format!("EVALSHA {} 0", digests[0]), "-1");
    assert_eq!(client.info("number_of_cached_scripts"), "501");
}

#[test]
fn scripts_see_the_version_that_info_gives() {
    let server = Server::builder().shards(1).in_memory().start();
    let mut client = server.client();
    let info = client.run("INFO server").text();
    let from_number = "string.format('%d.%d.%d', struct.unpack('BBB', \
        struct.pack('>I3', redis.REDIS_VERSION_NUM)))";
    for version in ["redis.REDIS_VERSION", from_number] {
        let version = client.run(&format!(r#"EVAL "return {version}" 0"#)).text();
        assert!(info.contains(&format!("redis_version:{version}\r\n")), "{version}");
    }
}
