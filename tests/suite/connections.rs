//! A connection's own commands, control of other connections, and ways to connect and leave.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use evenkeel_tests::{Builder, Client, Peer, Server, split, wait_until};

fn builder() -> Builder {
    Server::builder().shards(3).in_memory()
}

/// Lines whose replies, or lack of one, are the same as in Redis.
const CONVERSATION: &str = r#"
    nothing | nothing a b | client | client nothing | get | ping a b | ping '' | echo x
    select x | select 16 | select -1 | select 99999999999 | select 3 | set k 3 | auth x | auth a b c
    hello 4 | hello x | hello 2 x | hello 2 auth a | hello 2 setname 'a b' | auth default x
    client getname | client setname 'a b' | client setname me | client getname
    client setinfo lib-name 'a b' | client setinfo x y | client setinfo LIB-VER 1
    client list type x | client list id x | client list id 0 | client list x | client list type master
    client kill 127.0.0.1:1 | client kill id 0 | client kill type x | client kill user x
    client kill skipme x | client kill maxage x | client kill maxage 0 | client kill id 5 x
    client kill id 99999 | client kill type pubsub | client unblock x | client unblock 99999
    client unblock 5 x | client no-evict x | client no-evict on | client no-touch on | client reply x
    client reply skip | incr k | incr k | client reply off | incr k | nothing | ping | client reply skip
    client reply on | get k | client reply skip | client reply on | client reply skip | nothing | ping
    reset | get k | client getname | shutdown x | shutdown save nosave | shutdown abort
    cluster info | readonly | readwrite | asking
    config get | config set a | config set x 1 | config set timeout 1 timeout 2 | config set timeout x
    config set timeout 1 x | config set dir x | config set dbfilename x
    config rewrite | config set maxmemory 1gb TIMEOUT 70 | config get MaxMemory
    config set timeout 5 protected-mode x | config get timeout timeo* | config get databases
    config set save '1 2 3' | config set appendonly x | config set hash-max-ziplist-value 1kb
    config get hash-max-listpack-value | config set client-output-buffer-limit 'pubsub 1 2 3'
    config get client-output-buffer-limit | config set client-output-buffer-limit 'x 1 2 3'
    config set notify-keyspace-events KEgnm | config get notify-keyspace-events
    command getkeys x | command getkeys get | command getkeys ping a | command getkeys mset a 1 b 2
    command getkeys watch a b | command getkeys zunionstore d 2 a b weights 1 2 | command info x
    exec | discard | multi | multi | watch a | exec | multi | nothing | exec | multi | shutdown | exec
    multi | exec a | exec | multi | select 3 | get k | config get timeout | ping | unwatch | exec | get k
    multi | set k 0 | reset | exec | multi | quit | ping
"#;

fn transcript(server: &Server) -> Vec<String> {
    let lines = CONVERSATION.split(['|', '\n']).map(str::trim).filter(|line| !line.is_empty());
    let mut client = server.client();
    client.send_all(&lines.map(split).collect::<Vec<_>>());
    std::iter::from_fn(|| client.try_read().ok()).map(|reply| reply.to_string()).collect()
}

#[test]
fn a_conversation_goes_as_with_redis() {
    let expected = transcript(&Peer::Redis.builder().start());
    let found = transcript(&builder().start());
    for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
        assert_eq!(found, expected, "reply {index}");
    }
    assert_eq!(found.len(), expected.len());
}

#[test]
fn command_gives_the_arity_and_key_positions_that_redis_does() {
    let (server, redis) = (builder().start(), Peer::Redis.builder().start());
    let (mut client, mut peer) = (server.client(), redis.client());
    let mut faults = Vec::new();
    for name in client.run("COMMAND LIST").items() {
        let describe = |client: &mut Client| {
            let reply = client.run(&format!("COMMAND INFO {}", name.text()));
            let info = Some(&reply.items()[0]).filter(|info| !info.is_null())?.items();
            let has = |flag| info[2].items().iter().any(|found| found.text() == flag);
            Some((format!("{:?} {:?}", info[1], &info[3..6]), has("write"), has("readonly")))
        };
        let (found, expected) = (describe(&mut client), describe(&mut peer));
        // Redis calls shard channels keys, so that a cluster can route them.
        let is_sharded = ["spublish", "ssubscribe", "sunsubscribe"].contains(&&*name.text());
        if expected.is_some() && found != expected && !is_sharded {
            faults.push(format!("{name}: {found:?}, not {expected:?}"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_password_guards_everything_from_the_moment_that_it_is_set() {
    let server = builder().start();
    let mut operator = server.client();
    operator.check("CONFIG SET requirepass 'open sesame'", "OK");
    for mut stranger in [(); 3].map(|()| server.client()) {
        stranger.check("GET k", "-NOAUTH Authentication required.");
        for guess in ["open", "'open sesameopen sesame'", "''", "other 'open sesame'"] {
            assert!(stranger.run(&format!("AUTH {guess}")).to_string().starts_with("-WRONGPASS"));
        }
        assert!(stranger.run("HELLO 3").to_string().starts_with("-NOAUTH"));
        assert_eq!(stranger.run("HELLO 3 AUTH default 'open sesame'").field("proto").int(), 3);
        stranger.check("RESET", "RESET");
        stranger.check("PING", "-NOAUTH Authentication required.");
    }
    operator.check("PING", "PONG");
}

#[test]
fn clients_of_every_thread_are_listed_unblocked_and_killed() {
    let server = builder().start();
    let mut operator = server.client();
    let mut others = [(); 4].map(|()| server.client());
    let ids = others.each_mut().map(|client| client.run("CLIENT ID").int());
    others.iter_mut().for_each(|client| client.send("BLPOP jobs 0"));
    operator.wait_for_info("blocked_clients", "4");
    let list = operator.run("CLIENT LIST").text();
    assert_eq!((list.matches("flags=b ").count(), list.matches("cmd=blpop ").count()), (4, 4));

    operator.check(&format!("CLIENT UNBLOCK {}", ids[0]), "1");
    assert!(others[0].read().is_null());
    operator.check(&format!("CLIENT UNBLOCK {}", ids[0]), "0");
    operator.check(&format!("CLIENT UNBLOCK {} ERROR", ids[1]), "1");
    others[1].check_next("-UNBLOCKED client unblocked via CLIENT UNBLOCK");
    operator.check("CLIENT KILL TYPE normal", "4");
    operator.check("RPUSH jobs one", "1");
    assert_eq!(operator.run("CLIENT LIST").text().lines().count(), 1);
    assert!(others.iter_mut().all(Client::is_closed));
    operator.check("LLEN jobs", "1");
}

#[test]
fn no_touch_hides_reads_from_eviction() {
    let server = builder().option("maxmemory-policy", "allkeys-lfu").start();
    let mut client = server.client();
    client.check("SET k v", "OK");
    let before = client.run("OBJECT FREQ k").int();
    client.pipeline(&["CLIENT NO-TOUCH ON", "GET k", "MULTI", "GET k", "EXEC"].map(split));
    assert_eq!(client.run("OBJECT FREQ k").int(), before);
    client.pipeline(&["CLIENT NO-TOUCH OFF", "GET k"].map(split));
    assert!(client.run("OBJECT FREQ k").int() > before);
}

#[test]
fn an_idle_client_times_out_unless_it_waits_for_something() {
    let server = builder().option("timeout", 1).start();
    let (mut blocked, mut subscriber) = (server.client(), server.client());
    blocked.send("BLPOP jobs 0");
    subscriber.run("SUBSCRIBE news");
    assert!(server.client().is_closed());
    let replies = server.client().pipeline(&["RPUSH jobs one", "PUBLISH news x"].map(split));
    assert_eq!(format!("{replies:?}"), "[1, 1]");
    blocked.check_next(r#"["jobs", "one"]"#);
}

#[test]
fn a_subscriber_that_stays_over_its_soft_limit_is_closed() {
    let server = builder().option("client-output-buffer-limit", "pubsub 0 1mb 1").start();
    let (mut slow, mut publisher) = (server.client(), server.client());
    slow.run("SUBSCRIBE news");
    (0..30).for_each(|_| drop(publisher.call(&["PUBLISH", "news", &"m".repeat(1 << 20)])));
    publisher.wait_for_info("client_output_buffer_limit_disconnections", "1");
}

#[test]
fn commands_sent_before_a_hang_up_still_run() {
    let server = builder().start();
    let mut half_closed = server.client();
    half_closed.send_raw(&[&b"INCR a\r\n".repeat(2000)[..], b"KEYS *\r\n"].concat());
    half_closed.socket().shutdown(Shutdown::Write).unwrap();
    (1..=2000).for_each(|count| assert_eq!(half_closed.read().int(), count));
    half_closed.check_next(r#"["a"]"#);
    assert!(half_closed.is_closed());

    server.client().send_raw(&b"INCR b\r\n".repeat(1000));
    let mut client = server.client();
    wait_until("all of them have run", || client.run("GET b").to_string() == r#""1000""#);
}

#[test]
fn an_http_request_is_dropped_unexecuted() {
    let server = builder().start();
    for head in ["POST / HTTP/1.1\r\n", "PUT / HTTP/1.1\r\nHost: localhost\r\n"] {
        let mut client = server.client();
        client.send_raw(format!("{head}\r\nSET k v\r\n").as_bytes());
        while client.try_read().is_ok() {}
        server.client().check("EXISTS k", "0");
    }
}

#[test]
fn a_unix_socket_serves_and_is_replaced_after_a_kill() {
    let mut server = builder().option("unixsocket", "socket").option("unixsocketperm", 600).start();
    server.kill();
    server.start_again();
    let path = server.dir().join("socket");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let (mut stream, mut replies) = (UnixStream::connect(&path).unwrap(), String::new());
    stream.write_all(b"CLIENT INFO\r\nQUIT\r\n").unwrap();
    stream.read_to_string(&mut replies).unwrap();
    assert!(replies.contains(" flags=U ") && replies.ends_with("+OK\r\n"), "{replies}");
    server.terminate();
    assert!(!path.exists());
}

#[test]
fn idle_connections_cost_under_4_kib_each() {
    const CLIENTS: u64 = 800;
    let server = builder().shards(1).start();
    let commands =
        ["MULTI".into(), format!("SET k {}", "v".repeat(9000)), "EXEC".into(), "GET k".into()];
    let used_client = |_| {
        let mut client = server.client();
        client.pipeline(&commands.each_ref().map(|line| split(line)));
        client
    };
    // These go once round the receive buffers, which all connections share.
    (0..300).map(used_client).for_each(drop);
    let before = server.resident_bytes();
    let _clients: Vec<_> = (0..CLIENTS).map(used_client).collect();
    let each_bytes = server.resident_bytes().saturating_sub(before) / CLIENTS;
    assert!(each_bytes < 4096, "{each_bytes} bytes each");
}
