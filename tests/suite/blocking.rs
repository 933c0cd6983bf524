//! Commands that wait: who is served, by what, and what happens to those who leave.

use std::thread::scope;
use std::time::{Duration, Instant};

use evenkeel_tests::{Client, Server, split};

/// Runs `test` on one shard and on several, with a client that does not block.
fn on_each_layout(test: impl Fn(&Server, &mut Client)) {
    for shards in [1, 5] {
        let server = Server::builder().shards(shards).start();
        test(&server, &mut server.client());
    }
}

/// Sends each line on a connection of its own, once the one before it is waiting.
fn block<const N: usize>(server: &Server, lines: [&str; N]) -> [Client; N] {
    let mut observer = server.client();
    observer.wait_for_info("blocked_clients", "0");
    std::array::from_fn(|index| {
        let mut client = server.client();
        client.send(lines[index]);
        observer.wait_for_info("blocked_clients", &(index + 1).to_string());
        client
    })
}

#[test]
fn every_blocking_command_is_woken_and_times_out() {
    let cases = [
        ("BLPOP a b k {}", "RPUSH k x y", r#"["k", "x"]"#),
        ("BRPOP k {}", "RPUSH k x y", r#"["k", "y"]"#),
        ("BLMPOP {} 2 a k LEFT COUNT 5", "RPUSH k x y", r#"["k", ["x", "y"]]"#),
        ("BRPOPLPUSH k to {}", "RPUSH k x y", r#""y""#),
        ("BLMOVE k to LEFT LEFT {}", "RPUSH k x y", r#""x""#),
        ("BZPOPMIN a k {}", "ZADD k 1 x 2 y", r#"["k", "x", "1"]"#),
        ("BZPOPMAX k {}", "ZADD k 1 x 2 y", r#"["k", "y", "2"]"#),
        ("BZMPOP {} 2 a k MAX", "ZADD k 1 x 2 y", r#"["k", [["y", "2"]]]"#),
        ("XREAD BLOCK {} STREAMS a s $ $", "XADD s 2-1 f v", r#"[["s", [["2-1", ["f", "v"]]]]]"#),
        (
            "XREADGROUP GROUP g ann BLOCK {} STREAMS s >",
            "XADD s 2-1 f v",
            r#"[["s", [["2-1", ["f", "v"]]]]]"#,
        ),
    ];
    on_each_layout(|server, feeder| {
        for (waiting, feeding, expected) in cases {
            feeder.pipeline(&["FLUSHALL", "XADD s 1-1 old v", "XGROUP CREATE s g $"].map(split));
            let start = Instant::now();
            feeder.check(
                &waiting.replace("{}", if waiting.starts_with('X') { "30" } else { "0.03" }),
                "*-1",
            );
            assert!(start.elapsed() >= Duration::from_millis(28), "{waiting} gave up early");

            let [mut waiter] = block(server, [&waiting.replace("{}", "0")]);
            assert!(!feeder.run(feeding).is_error());
            waiter.check_next(expected);
        }
    });
}

#[test]
fn every_way_of_making_a_list_wakes_its_waiter() {
    let feeds: [&[&str]; 10] = [
        &["LPUSH k x"],
        &["RPUSH from x", "LMOVE from k LEFT LEFT"],
        &["RPUSH from x", "RENAME from k"],
        &["RPUSH from x", "RENAMENX from k"],
        &["RPUSH from x", "COPY from k"],
        &["SADD from x", "SORT from ALPHA STORE k"],
        &["SELECT 1", "RPUSH k x", "MOVE k 0", "SELECT 0"],
        &["SELECT 1", "RPUSH k x", "SWAPDB 0 1", "SELECT 0"],
        &["MULTI", "RPUSH k early", "DEL k", "RPUSH k x", "EXEC"],
        &["SET k text", "FLUSHALL", "RPUSH k x"],
    ];
    on_each_layout(|server, feeder| {
        for (feed, waiting) in feeds.iter().flat_map(|f| [(f, "BLPOP k 0"), (f, "BLPOP a b c k 0")])
        {
            feeder.check("FLUSHALL", "OK");
            let [mut waiter] = block(server, [waiting]);
            feed.iter().for_each(|line| assert!(!feeder.run(line).is_error(), "{line}"));
            assert_eq!(feeder.run("EXISTS k").int(), 0, "{waiting} was not served by {feed:?}");
            waiter.check_next(r#"["k", "x"]"#);
        }
    });
}

#[test]
fn waiters_are_served_in_arrival_order() {
    on_each_layout(|server, feeder| {
        let waiters = block(server, ["BLPOP k 0", "BLPOP k 0", "BLPOP k 0", "BLPOP k 0"]);
        feeder.check("RPUSH k 0 1 2 3 4", "5");
        for (index, mut waiter) in waiters.into_iter().enumerate() {
            waiter.check_next(&format!(r#"["k", "{index}"]"#));
        }
        let [mut first, mut second, mut third] =
            block(server, ["BLPOP a b c q 0", "BLMOVE q to LEFT LEFT 0", "BLPOP q 0"]);
        feeder.check("RPUSH q 0 1 2", "3");
        first.check_next(r#"["q", "0"]"#);
        second.check_next(r#""1""#);
        third.check_next(r#"["q", "2"]"#);
    });
}

#[test]
fn a_client_that_has_gone_takes_no_element() {
    on_each_layout(|server, feeder| {
        drop(block(server, ["BLPOP k 0", "BLPOP a b c k 0", "BLMOVE k to LEFT LEFT 0"]));
        feeder.wait_for_info("blocked_clients", "0");
        feeder.check("RPUSH k x y z", "3");
        feeder.check("LLEN k", "3");
    });
}

#[test]
fn a_waiter_on_several_keys_takes_one_element() {
    on_each_layout(|server, feeder| {
        let [mut waiter] = block(server, ["BLPOP a b c d a 0"]);
        let pushes = ["MULTI", "RPUSH a x", "RPUSH b x", "RPUSH c x", "RPUSH d x", "EXEC"];
        feeder.pipeline(&pushes.map(split));
        waiter.check_next(r#"["a", "x"]"#);
        feeder.check("EXISTS a b c d", "3");
    });
}

#[test]
fn commands_behind_a_waiter_run_after_it() {
    on_each_layout(|server, feeder| {
        let [mut waiter] = block(server, ["BLPOP k 0"]);
        waiter.send_all(&["SET after 1", "LLEN k"].map(split));
        assert!(waiter.is_silent_for(Duration::from_millis(30)));
        feeder.check("EXISTS after", "0");
        feeder.check("RPUSH k x y", "2");
        [r#"["k", "x"]"#, "OK", "1"].iter().for_each(|reply| waiter.check_next(reply));
    });
}

#[test]
fn a_move_onto_another_type_fails_and_keeps_the_element() {
    on_each_layout(|server, feeder| {
        let [mut mover] = block(server, ["BLMOVE k to LEFT LEFT 0"]);
        feeder.check("SET to text", "OK");
        feeder.check("RPUSH k x", "1");
        mover.check_next("-WRONGTYPE Operation against a key holding the wrong kind of value");
        feeder.check("LRANGE k 0 -1", r#"["x"]"#);
    });
}

#[test]
fn what_a_waiter_took_stays_taken_after_a_restart() {
    let mut server = Server::builder().shards(5).option("save", "").start();
    let waiters = block(&server, ["BLPOP k 0", "BLPOP a b c k 0", "BLMOVE k to LEFT LEFT 0"]);
    server.client().check("RPUSH k 0 1 2 3", "4");
    waiters.into_iter().for_each(|mut waiter| assert!(!waiter.read().is_null()));
    server.restart();
    server.client().check("LRANGE k 0 -1", r#"["3"]"#);
    server.client().check("LRANGE to 0 -1", r#"["2"]"#);
}

#[test]
fn racing_timeouts_and_pushes_deliver_each_job_once() {
    const JOBS: i64 = 900;
    on_each_layout(|server, feeder| {
        let consume = |mut client: Client| {
            let replies = std::iter::repeat_with(|| client.run("BLPOP q0 q1 q2 stop 0.002"));
            let served = replies.filter(|reply| !reply.is_null());
            served
                .map(|reply| reply.items()[1].int())
                .take_while(|job| *job >= 0)
                .collect::<Vec<_>>()
        };
        let mut taken: Vec<_> = scope(|threads| {
            let consumers =
                [(); 4].map(|()| server.client()).map(|c| threads.spawn(move || consume(c)));
            (0..JOBS).for_each(|job| {
                assert!(feeder.run(&format!("RPUSH q{} {job}", job % 3)).int() > 0)
            });
            feeder.check("RPUSH stop -1 -1 -1 -1", "4");
            consumers.into_iter().flat_map(|consumer| consumer.join().unwrap()).collect()
        });
        taken.sort_unstable();
        assert_eq!(taken, Vec::from_iter(0..JOBS));
    });
}
