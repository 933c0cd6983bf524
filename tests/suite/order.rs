//! Clients cannot tell that there are shards: no look, and no crash, shows part of a change.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::scope;

use evenkeel_tests::{Client, Command, Server, Value, split, wait_until};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const SHARD_COUNTS: [usize; 4] = [2, 3, 5, 8];
const KEYS: usize = 12;
const LOOKS: usize = 150;
const TOTAL: i64 = 1200;

/// Changes that keep an invariant, and a look that asserts it.
struct Workload {
    /// Run for each key, with `{}` as its name.
    setup: &'static [&'static str],
    writers: usize,
    /// The commands of one change, given two keys and a number.
    change: fn(&str, &str, u32) -> Vec<String>,
    look: fn(&mut Client),
}

fn keys() -> impl DoubleEndedIterator<Item = String> {
    (0..KEYS).map(|index| format!("key:{index}"))
}

fn for_each_key(template: &str) -> Vec<String> {
    keys().map(|key| template.replace("{}", &key)).collect()
}

fn commands(lines: &[String]) -> Vec<Command> {
    lines.iter().map(|line| split(line)).collect()
}

fn on_all_keys(client: &mut Client, name: &str) -> Value {
    client.run(&format!("{name} {}", for_each_key("{}").join(" ")))
}

fn numbers(replies: &[Value]) -> Vec<i64> {
    replies.iter().map(Value::int).collect()
}

fn atomically(lines: Vec<String>) -> Vec<String> {
    [vec!["MULTI".to_owned()], lines, vec!["EXEC".to_owned()]].concat()
}

fn sum_in_transaction(client: &mut Client, template: &str) -> i64 {
    let replies = client.pipeline(&commands(&atomically(for_each_key(template))));
    numbers(replies.last().unwrap().items()).iter().sum()
}

/// Looks while writers run, kills the server under them, and looks at what comes back.
fn hold(workload: Workload) {
    let mut server = Server::builder().shards(1).option("save", "").start();
    for template in workload.setup {
        let replies = server.client().pipeline(&commands(&for_each_key(template)));
        assert!(!replies.iter().any(Value::is_error), "{template}: {replies:?}");
    }
    server.terminate();
    for shards in SHARD_COUNTS {
        server.set_option("shards", shards);
        server.start_again();
        (workload.look)(&mut server.client());
        server = look_under_load(server, &workload, shards % 2 == 1);
    }
    server.start_again();
    (workload.look)(&mut server.client());
}

fn look_under_load(server: Server, workload: &Workload, with_snapshot: bool) -> Server {
    let batches = &AtomicUsize::new(0);
    scope(|threads| {
        // Owned here, so that a failed look kills the server and with it the writers.
        let mut server = server;
        for seed in 0..workload.writers {
            let client = server.client();
            threads.spawn(move || write_until_killed(client, workload, seed as u64, batches));
        }
        let mut looker = server.client();
        for round in 1..=10 {
            wait_until("the writers make progress", || batches.load(Relaxed) >= round * 3);
            (0..LOOKS / 10).for_each(|_| (workload.look)(&mut looker));
            if with_snapshot && round == 3 {
                assert!(!looker.run("BGREWRITEAOF").is_error());
            }
        }
        server.kill();
        server
    })
}

fn write_until_killed(mut client: Client, workload: &Workload, seed: u64, batches: &AtomicUsize) {
    let mut random = SmallRng::seed_from_u64(seed);
    let names: Vec<_> = keys().collect();
    loop {
        let changes = (0..random.random_range(1..6)).flat_map(|_| {
            let [from, to] = [(); 2].map(|()| &names[random.random_range(0..KEYS)]);
            (workload.change)(from, to, random.random_range(0..100))
        });
        let Ok(replies) = client.try_pipeline(&commands(&changes.collect::<Vec<_>>())) else {
            return;
        };
        let is_fault = |reply: &&Value| reply.is_error() && reply.to_string() != "-ERR no such key";
        assert_eq!(replies.iter().find(is_fault), None);
        batches.fetch_add(1, Relaxed);
    }
}

#[test]
fn a_pipeline_takes_effect_in_its_order() {
    hold(Workload {
        setup: &["SET {} 0"],
        writers: 3,
        change: |_, _, _| for_each_key("INCR {}"),
        look: |client| {
            let at_once = numbers(on_all_keys(client, "MGET").items());
            assert!(at_once.is_sorted_by(|a, b| a >= b), "a later key is ahead: {at_once:?}");
            let backwards: Vec<_> = keys().rev().map(|key| split(&format!("GET {key}"))).collect();
            let in_turn = numbers(&client.pipeline(&backwards));
            assert!(in_turn.is_sorted(), "an earlier key, read later, is behind: {in_turn:?}");
        },
    });
}

#[test]
fn a_pipeline_keeps_its_order_around_commands_that_span_shards() {
    hold(Workload {
        setup: &["SET {} 0"],
        writers: 1,
        change: |_, _, _| {
            let copies = (1..KEYS).map(|to| match to % 3 {
                0 => format!("COPY key:{} key:{to} REPLACE", to - 1),
                _ => format!("COPY key:0 key:{to} REPLACE"),
            });
            ["INCR key:0".to_owned()].into_iter().chain(copies).collect()
        },
        look: |client| {
            let seen = numbers(on_all_keys(client, "MGET").items());
            assert!(seen.is_sorted_by(|a, b| a >= b), "a copy is ahead of its source: {seen:?}");
        },
    });
}

#[test]
fn mset_and_del_are_atomic() {
    hold(Workload {
        setup: &[],
        writers: 3,
        change: |_, _, number| match number % 4 {
            0 => vec![format!("DEL {}", for_each_key("{}").join(" "))],
            1 => vec![format!("MSETNX {}", for_each_key(&format!("{{}} {number}")).join(" "))],
            _ => vec![format!("MSET {}", for_each_key(&format!("{{}} {number}")).join(" "))],
        },
        look: |client| {
            let values = on_all_keys(client, "MGET");
            assert!(values.items().iter().all(|value| *value == values.items()[0]), "{values}");
            assert_eq!(on_all_keys(client, "EXISTS").int() % KEYS as i64, 0);
            assert_eq!(client.run("DBSIZE").int() % KEYS as i64, 0);
        },
    });
}

#[test]
fn a_renamed_key_has_exactly_one_name() {
    hold(Workload {
        setup: &["SET key:0 token"],
        writers: 3,
        change: |from, to, _| vec![format!("RENAME {from} {to}")],
        look: |client| {
            assert_eq!(on_all_keys(client, "EXISTS"), Value::Int(1));
            client.check("DBSIZE", "1");
        },
    });
}

#[test]
fn transfers_by_multi_keep_their_total() {
    hold(Workload {
        setup: &["SET {} 100"],
        writers: 3,
        change: |from, to, amount| {
            let transfer = atomically(vec![
                format!("DECRBY {from} {amount}"),
                format!("INCRBY {to} {amount}"),
            ]);
            let watch = (amount % 3 == 0).then(|| format!("WATCH {from} {to}"));
            watch.into_iter().chain(transfer).collect()
        },
        look: |client| {
            assert_eq!(numbers(on_all_keys(client, "MGET").items()).iter().sum::<i64>(), TOTAL);
            assert_eq!(sum_in_transaction(client, "GET {}"), TOTAL);
        },
    });
}

#[test]
fn transfers_by_lmove_keep_their_total() {
    hold(Workload {
        setup: &["RPUSH {} a b c"],
        writers: 3,
        change: |from, to, number| match number % 8 {
            0 => vec![format!("BLMOVE {from} {to} LEFT RIGHT 0.001")],
            _ => vec![format!("LMOVE {from} {to} LEFT RIGHT")],
        },
        look: |client| assert_eq!(sum_in_transaction(client, "LLEN {}"), 3 * KEYS as i64),
    });
}

#[test]
fn transfers_by_smove_keep_every_member() {
    hold(Workload {
        setup: &["SADD {} {}"],
        writers: 3,
        change: |from, to, number| {
            vec![format!("SMOVE {from} {to} key:{}", number as usize % KEYS)]
        },
        look: |client| {
            assert_eq!(on_all_keys(client, "SUNION").items().len(), KEYS);
            assert_eq!(sum_in_transaction(client, "SCARD {}"), KEYS as i64);
        },
    });
}

#[test]
fn watch_loses_no_update() {
    const CLIENTS: usize = 4;
    const INCREMENTS: usize = 50;
    for shards in SHARD_COUNTS {
        let server = Server::builder().shards(shards).start();
        server.client().check("MSET left 0 right 0", "OK");
        let increment = |client: &mut Client| {
            client.check("WATCH left", "OK");
            let next = client.run("GET left").int() + 1;
            let writes = atomically(vec![format!("SET left {next}"), "INCR right".to_owned()]);
            !client.pipeline(&commands(&writes)).last().unwrap().is_null()
        };
        scope(|threads| {
            for mut client in [(); CLIENTS].map(|()| server.client()) {
                threads
                    .spawn(move || (0..INCREMENTS).for_each(|_| while !increment(&mut client) {}));
            }
        });
        let counts = numbers(server.client().run("MGET left right").items());
        assert_eq!(counts, [(CLIENTS * INCREMENTS) as i64; 2]);
    }
}

#[test]
fn an_acknowledged_write_is_seen_by_every_client() {
    for shards in SHARD_COUNTS {
        let server = Server::builder().shards(shards).start();
        let mut clients = [(); 7].map(|()| server.client());
        for (turn, key) in keys().collect::<Vec<_>>().iter().cycle().take(300).enumerate() {
            clients[turn % 7].check(&format!("SET {key} {turn}"), "OK");
            assert_eq!(clients[(turn + 3) % 7].run(&format!("GET {key}")).int(), turn as i64);
        }
    }
}
