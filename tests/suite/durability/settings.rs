//! No change of settings loses data.

use std::fs;

use evenkeel_tests::{Contents, Server};
use tempfile::TempDir;

use super::{expect_refusal, kill_and_expect, log_dir, logged, segments, write_keys};

fn turn_log_on(server: &Server) {
    let mut client = server.client();
    client.check("CONFIG SET appendonly yes", "OK");
    client.check("SET while-starting 1", "OK");
    client.check("WAITAOF 1 0 0", "[1, 0]");
}

#[test]
fn turning_the_log_off_and_on_between_starts() {
    let mut server = logged().option("appendfsync", "always").start();
    let contents = write_keys(&server, "logged", 5);
    server.set_option("appendonly", "no");
    server.set_option("save", "3600 1");
    kill_and_expect(&mut server, &contents);
    kill_and_expect(&mut server, &contents);

    write_keys(&server, "unlogged", 5);
    server.set_option("appendonly", "yes");
    server.terminate();
    assert!(segments(&log_dir(&server)).is_empty(), "the snapshot replaces the old log");
    server.start_again();
    let contents = write_keys(&server, "logged-again", 5);
    assert_eq!(contents.0.len(), 15);
    kill_and_expect(&mut server, &contents);
}

#[test]
fn turning_the_log_on_while_running() {
    let mut server = logged().option("appendonly", "no").option("appendfsync", "always").start();
    write_keys(&server, "unlogged", 5);
    turn_log_on(&server);
    let contents = write_keys(&server, "logged", 5);
    kill_and_expect(&mut server, &contents);
}

#[test]
fn turning_the_log_on_just_before_the_exit() {
    let mut server = logged().option("appendonly", "no").start();
    let contents = write_keys(&server, "unlogged", 5);
    server.client().check("CONFIG SET appendonly yes", "OK");
    server.restart();
    Contents::of(&server).assert_same(&contents, "after SIGTERM");
}

#[test]
fn turning_the_log_off_and_on_while_running() {
    let mut server = logged().option("appendfsync", "always").start();
    let contents = write_keys(&server, "logged", 5);
    server.client().check("CONFIG SET appendonly no", "OK");
    kill_and_expect(&mut server, &contents);

    server.client().check("CONFIG SET appendonly no", "OK");
    write_keys(&server, "unlogged", 5);
    turn_log_on(&server);
    let contents = write_keys(&server, "logged-again", 5);
    kill_and_expect(&mut server, &contents);
}

#[test]
fn the_log_can_live_elsewhere_and_is_never_overlooked() {
    let other_disk = TempDir::with_prefix_in("evenkeel-test-", "/dev/shm").unwrap();
    let (path, unmounted) = (other_disk.path().join("log"), other_disk.path().join("unmounted"));
    let mut server = logged().start();
    let contents = write_keys(&server, "key", 5);
    server.terminate();
    server.set_option("appenddirname", path.display());
    expect_refusal(&mut server, &["evenkeel-log", "appenddirname"]);

    let moved = std::process::Command::new("mv").arg(log_dir(&server)).arg(&path).status();
    assert!(moved.unwrap().success());
    server.start_again();
    Contents::of(&server).assert_same(&contents, "after moving the log");
    server.client().check("SAVE", "OK");
    let contents = write_keys(&server, "more", 5);
    server.terminate();

    fs::rename(&path, &unmounted).unwrap();
    expect_refusal(&mut server, &["not there now"]);
    fs::rename(&unmounted, &path).unwrap();
    server.start_again();
    kill_and_expect(&mut server, &contents);
}

#[test]
fn another_snapshot_name_is_refused_while_the_log_needs_the_old_one() {
    let mut server = logged().start();
    write_keys(&server, "key", 5);
    server.client().check("SAVE", "OK");
    server.terminate();
    server.set_option("dbfilename", "other.rdb");
    expect_refusal(&mut server, &["dbfilename"]);
}

#[test]
fn waitaof_answers_as_redis_does() {
    for fsync in ["always", "everysec", "no"] {
        let server = logged().option("appendfsync", fsync).start();
        let mut client = server.client();
        client.check("SET key 1", "OK");
        client.check("WAITAOF 1 0 0", "[1, 0]");
        assert_eq!(client.info("aof_unsynced_bytes"), "0");
        client.check("WAITAOF 1 1 20", "[1, 0]");
        client.check("WAITAOF 2 0 0", "-ERR value is out of range, value must between 0 and 1");
        client.check("WAITAOF 1 0 -1", "-ERR timeout is negative");
        client.check("CONFIG SET appendonly no", "OK");
        client.check("WAITAOF 0 0 0", "[0, 0]");
        assert!(client.run("WAITAOF 1 0 0").to_string().contains("appendonly is disabled"));
    }
}
