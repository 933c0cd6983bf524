//! Publishing, subscribing and keyspace events.

use std::thread::scope;

use evenkeel_tests::{Client, Peer, Server, Value, split, wait_until};

fn start() -> Server {
    Server::builder().shards(4).in_memory().start()
}

fn subscriber(server: &Server, line: &str) -> Client {
    let mut client = server.client();
    assert_eq!(client.run(line).items()[2], Value::Int(1));
    client
}

/// Lines for the subscriber, and after `>` for another client.
const CONVERSATION: [&str; 32] = [
    "UNSUBSCRIBE",
    "PUNSUBSCRIBE none",
    "SUBSCRIBE news sport news",
    "PSUBSCRIBE n*",
    "SSUBSCRIBE news",
    "> PUBLISH news 'a\\x00b'",
    "> PUBLISH nobody x",
    "> PUBLISH other x",
    "> SPUBLISH news x",
    "> SELECT 5",
    "> PUBLISH sport ''",
    "> PUBSUB CHANNELS s*",
    "> PUBSUB NUMSUB news none",
    "> PUBSUB NUMPAT",
    "> PUBSUB SHARDCHANNELS",
    "> PUBSUB SHARDNUMSUB news sport",
    "> PUBSUB NOTHING",
    "GET k",
    "PING hello",
    "SUBSCRIBE",
    "UNSUBSCRIBE sport none",
    "UNSUBSCRIBE",
    "PUNSUBSCRIBE",
    "GET k",
    "SUNSUBSCRIBE",
    "GET k",
    "SUBSCRIBE again",
    "> MULTI",
    "> PUBLISH again x",
    "> EXEC",
    "RESET",
    "> PUBLISH again x",
];

/// What both clients receive for each line.
fn transcript(server: &Server, resp3: bool) -> Vec<String> {
    let connect = || if resp3 { server.client().resp3() } else { server.client() };
    let (mut listener, mut other) = (connect(), connect());
    let exchange = |line: &str| {
        let reply = line.strip_prefix("> ").map(|line| other.run(line));
        if reply.is_none() {
            listener.send(line);
        }
        listener.send("PING end");
        let mut received = vec![listener.read()];
        while !received.last().unwrap().to_string().contains("\"end\"") {
            received.push(listener.read());
        }
        format!("{line}: {reply:?}, {received:?}")
    };
    CONVERSATION.map(exchange).into()
}

#[test]
fn a_conversation_goes_as_with_redis() {
    for resp3 in [false, true] {
        let expected = transcript(&Peer::Redis.builder().start(), resp3);
        for (found, expected) in transcript(&start(), resp3).iter().zip(&expected) {
            assert_eq!(found, expected);
        }
    }
}

#[test]
fn all_subscribers_see_one_order_which_keeps_each_publishers() {
    const MESSAGES: i64 = 500;
    let server = start();
    let listeners = [(); 5].map(|()| subscriber(&server, "PSUBSCRIBE *"));
    scope(|threads| {
        for publisher in 0..3 {
            let publish =
                move |n| split(&format!("PUBLISH channel{} {}", n % 7, publisher * MESSAGES + n));
            let mut client = server.client();
            threads.spawn(move || client.pipeline(&(0..MESSAGES).map(publish).collect::<Vec<_>>()));
        }
    });
    let seen = listeners.map(|mut listener| {
        (0..3 * MESSAGES).map(|_| listener.read().items()[3].int()).collect::<Vec<_>>()
    });
    assert!(seen.iter().all(|order| *order == seen[0]), "subscribers saw different orders");
    let mut by_publisher = seen[0].clone();
    by_publisher.sort_by_key(|number| number / MESSAGES);
    assert_eq!(by_publisher, Vec::from_iter(0..3 * MESSAGES));
}

#[test]
fn a_message_never_overtakes_the_write_before_it() {
    let server = start();
    let (mut listener, mut writer, mut reader) =
        (subscriber(&server, "SUBSCRIBE done"), server.client(), server.client());
    let steps = (0..300).flat_map(|n| [format!("SET key:{n} v"), format!("PUBLISH done key:{n}")]);
    writer.send_all(&steps.map(|line| split(&line)).collect::<Vec<_>>());
    for _ in 0..300 {
        reader.check(&format!("EXISTS {}", listener.read().items()[2].text()), "1");
    }
}

#[test]
fn a_subscriber_that_has_gone_is_forgotten() {
    let server = start();
    drop(["SUBSCRIBE c", "PSUBSCRIBE c*", "SSUBSCRIBE c"].map(|line| subscriber(&server, line)));
    let mut client = server.client();
    let counts = ["PUBLISH c x", "SPUBLISH c x", "PUBSUB NUMPAT", "PUBSUB CHANNELS"].map(split);
    wait_until("no subscription is left", || {
        format!("{:?}", client.pipeline(&counts)) == "[0, 0, 0, []]"
    });
}

#[test]
fn a_slow_subscriber_meets_its_limit_and_holds_nobody_up() {
    let server = start();
    let mut publisher = server.client();
    publisher.check("CONFIG SET client-output-buffer-limit 'pubsub 1mb 0 0'", "OK");
    let (_slow, mut quick) =
        (subscriber(&server, "SUBSCRIBE c"), subscriber(&server, "SUBSCRIBE c"));
    let message = "m".repeat(100_000);
    let receivers = (0..1000).map(|_| {
        let receivers = publisher.call(&["PUBLISH", "c", &message]).int();
        assert_eq!(quick.read().items()[2].bytes(), message.as_bytes());
        receivers
    });
    assert!(receivers.into_iter().any(|count| count == 1), "100 MB wait for the slow subscriber");
}

#[test]
fn expiry_is_announced_though_nobody_touches_the_key() {
    let server = start();
    let mut client = server.client();
    client.check("CONFIG SET notify-keyspace-events Exh", "OK");
    let mut listener = subscriber(&server, "PSUBSCRIBE __keyevent@0__:*expired");
    client.check("SET lease v PX 20", "OK");
    assert_eq!(listener.read().items()[2..], ["__keyevent@0__:expired", "lease"].map(Value::bulk));
    client.check("HSET session token v user ada", "2");
    client.check("HPEXPIRE session 20 FIELDS 1 token", "[1]");
    assert_eq!(
        listener.read().items()[2..],
        ["__keyevent@0__:hexpired", "session"].map(Value::bulk)
    );
}
