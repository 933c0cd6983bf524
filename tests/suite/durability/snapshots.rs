//! Snapshots that are asked for, due, or cut short.

use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use evenkeel_tests::{Contents, Server, Value, split, wait_until};
use rustix::process::{Pid, Resource, Signal, geteuid, getrlimit, kill_process};

use super::{fill, kill_and_expect, log_dir, logged, segments, write_keys};

/// The processes that the server has forked.
fn children(server: &Server) -> Vec<Pid> {
    let tasks = fs::read_dir(format!("/proc/{}/task", server.pid())).unwrap().flatten();
    let lists = tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok());
    let ids: String = lists.collect();
    ids.split_whitespace().map(|id| Pid::from_raw(id.parse().unwrap()).unwrap()).collect()
}

#[test]
fn a_snapshot_holds_the_moment_of_its_reply() {
    let server = logged().start();
    let contents = write_keys(&server, "key", 5);
    let mut client = server.client();
    let replies = client.pipeline(&[split("BGSAVE"), split("SET later 1")]);
    assert_eq!(replies[0], Value::Simple("Background saving started".into()));
    client.wait_for_info("rdb_bgsave_in_progress", "0");
    assert_eq!(client.info("rdb_changes_since_last_save"), "1");
    assert_eq!(client.run("LASTSAVE").int().to_string(), client.info("rdb_last_save_time"));
    let copy = logged().file("dump.rdb", fs::read(server.dir().join("dump.rdb")).unwrap()).start();
    Contents::of(&copy).assert_same(&contents, "from the snapshot alone");
}

#[test]
fn a_save_point_takes_a_snapshot() {
    let mut server = logged().option("appendonly", "no").option("save", "1 3").start();
    let contents = write_keys(&server, "key", 3);
    server.client().wait_for_info("rdb_changes_since_last_save", "0");
    kill_and_expect(&mut server, &contents);
}

#[test]
fn a_log_that_has_grown_is_compacted() {
    let mut server = logged().option("auto-aof-rewrite-min-size", "100kb").start();
    (0..20).for_each(|_| fill(&server, 100));
    let size = |path: &std::path::PathBuf| fs::metadata(path).map_or(0, |file| file.len());
    wait_until("the log shrinks", || {
        segments(&log_dir(&server)).iter().map(size).sum::<u64>() < 100 << 10
    });
    assert_ne!(server.client().info("aof_rewrites"), "0");
    server.client().check("WAITAOF 1 0 0", "[1, 0]");
    let contents = Contents::of(&server);
    kill_and_expect(&mut server, &contents);
}

#[test]
fn a_killed_child_costs_only_its_snapshot() {
    let mut server = logged().option("save", "3600 1").start();
    fill(&server, 50_000);
    let mut client = server.client();
    wait_until("a child is killed in time", || {
        client.run("BGSAVE");
        children(&server).into_iter().for_each(|child| _ = kill_process(child, Signal::KILL));
        client.wait_for_info("rdb_bgsave_in_progress", "0");
        client.info("rdb_last_bgsave_status") == "err"
    });
    assert!(!server.dir().join("dump.rdb.tmp").exists());
    client.check("SET after 1", "OK");
    client.check("SAVE", "OK");
    assert_eq!(client.info("rdb_last_bgsave_status"), "ok");
    server.kill();
    server.start_again();
    server.client().check("DBSIZE", "50001");
}

#[test]
fn a_failed_fork_is_reported_and_costs_only_its_snapshot() {
    // The limit on processes does not bind root. Its stand-in can still use the test's files.
    let as_nobody =
        ["setpriv", "--reuid=65534", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"];
    let launcher = as_nobody.into_iter().filter(|_| geteuid().is_root());
    let builder = logged().option("appendonly", "no").option("save", "3600 1");
    let mut server = builder.launcher(launcher.clone()).start();
    let (mut client, pid) = (server.client(), server.pid());
    let limit = |processes: Option<u64>| {
        let soft_limit = processes.map_or("unlimited".into(), |count| count.to_string());
        let mut command = Command::new("env");
        command.args(launcher.clone()).arg("prlimit");
        command.args([format!("--pid={pid}"), format!("--nproc={soft_limit}:")]);
        assert!(command.status().unwrap().success());
    };

    limit(Some(1));
    for command in ["BGSAVE", "BGREWRITEAOF", "SAVE"] {
        let reply = client.run(command).to_string();
        assert!(reply.starts_with("-ERR the snapshot failed: cannot fork"), "{command}: {reply}");
    }
    assert_eq!(client.info("rdb_last_bgsave_status"), "err");
    assert!(!server.dir().join("dump.rdb.tmp").exists());
    client.check("SET after 1", "OK");

    limit(getrlimit(Resource::Nproc).current);
    client.check("SAVE", "OK");
    assert_eq!(client.info("rdb_last_bgsave_status"), "ok");

    limit(Some(1));
    client.check("SET last 1", "OK");
    server.terminate();
    server.start_again();
    server.client().check("EXISTS after last", "2");
}

#[test]
fn a_snapshot_finishes_under_saturating_load() {
    let server = logged().start();
    fill(&server, 30_000);
    let is_saved = AtomicBool::new(false);
    let reply = thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while !is_saved.load(SeqCst) {
                    fill(&server, 2000);
                }
            });
        }
        let reply = server.client().try_call(&["SAVE"]);
        is_saved.store(true, SeqCst);
        reply
    });
    assert_eq!(reply.unwrap(), Value::Simple("OK".into()));
}

#[test]
fn a_key_that_was_given_more_time_outlives_its_first_deadline() {
    let mut server = logged().option("appendfsync", "always").start();
    let mut client = server.client();
    let steps = [
        "SET saved 1 PX 100000",
        "SAVE",
        "PEXPIRE saved 300",
        "PERSIST saved",
        "SET brief 1 PX 300",
        "INCR brief",
    ];
    let replies = client.pipeline(&steps.map(split));
    assert_eq!(replies[3], Value::Int(1));
    server.kill();
    thread::sleep(std::time::Duration::from_millis(350));
    server.start_again();
    let mut client = server.client();
    client.check("TTL saved", "-1");
    assert_ne!(client.run("PTTL brief"), Value::Int(-1));
}
