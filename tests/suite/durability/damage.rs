//! Files that a crash, a disk or a person has changed.

use std::fs;
use std::path::Path;
use std::process::Command;

use evenkeel_tests::{Contents, Server, binary};

use super::{expect_refusal, files, kill_and_expect, log_dir, logged, segments, write_keys};

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

fn position(bytes: &[u8], text: &str) -> usize {
    bytes.windows(text.len()).position(|window| window == text.as_bytes()).unwrap()
}

/// Runs `evenkeel check`, and gives its success and its output.
fn check(server: &Server, flags: &[&str]) -> (bool, String) {
    let output =
        Command::new(binary()).arg("check").arg(server.dir()).args(flags).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn stopped_with_keys(count: usize) -> (Server, Contents) {
    let mut server = logged().option("appendfsync", "always").start();
    let contents = write_keys(&server, "key", count);
    server.terminate();
    (server, contents)
}

#[test]
fn a_torn_tail_is_trimmed_and_logged() {
    for tail in [&[0; 5000][..], b"\xef half a frame"] {
        let (mut server, contents) = stopped_with_keys(20);
        edit(&segments(&log_dir(&server))[0], |bytes| bytes.extend(tail));
        let (is_sound, report) = check(&server, &[]);
        assert!(is_sound && report.contains("torn tail"), "{report}");
        server.start_again();
        assert!(server.log().contains("torn tail"), "{}", server.log());
        Contents::of(&server).assert_same(&contents, "after trimming");
        let contents = write_keys(&server, "more", 3);
        kill_and_expect(&mut server, &contents);
    }
}

#[test]
fn damage_in_synced_data_stops_the_start_until_it_is_repaired() {
    let (mut server, _) = stopped_with_keys(20);
    let segment = &segments(&log_dir(&server))[0];
    edit(segment, |bytes| {
        let offset = position(bytes, "value-of-key-12");
        bytes[offset] ^= 1;
    });
    let damaged = fs::read(segment).unwrap();
    expect_refusal(&mut server, &["0000000001.log", "offset", "--repair"]);
    let before = files(server.dir());
    assert!(!check(&server, &[]).0);
    assert!(files(server.dir()) == before);

    let (is_repaired, report) = check(&server, &["--repair"]);
    assert!(is_repaired && report.contains("8 frames") && report.contains("damaged-1"), "{report}");
    assert_eq!(fs::read(log_dir(&server).join("damaged-1/0000000001.log")).unwrap(), damaged);
    server.start_again();
    server.client().check("DBSIZE", "12");
}

#[test]
fn a_missing_segment_stops_the_start() {
    let (mut server, _) = stopped_with_keys(3);
    for prefix in ["second", "third"] {
        server.start_again();
        write_keys(&server, prefix, 3);
        server.terminate();
    }
    for segment in &segments(&log_dir(&server))[1..] {
        let bytes = fs::read(segment).unwrap();
        fs::remove_file(segment).unwrap();
        expect_refusal(&mut server, &[segment.file_name().unwrap().to_str().unwrap(), "missing"]);
        fs::write(segment, bytes).unwrap();
    }
    server.start_again();
    server.client().check("DBSIZE", "9");
}

#[test]
fn a_damaged_or_missing_snapshot_stops_the_start() {
    let mut server = logged().option("rdbcompression", "no").start();
    write_keys(&server, "key", 5);
    server.client().check("SAVE", "OK");
    server.terminate();
    let dump = server.dir().join("dump.rdb");
    edit(&dump, |bytes| {
        let offset = position(bytes, "value-of-key-3");
        bytes[offset] ^= 1;
    });
    expect_refusal(&mut server, &["dump.rdb", "checksum"]);
    assert!(!check(&server, &["--repair"]).0);
    fs::remove_file(dump).unwrap();
    expect_refusal(&mut server, &["snapshot", "missing"]);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let (mut server, _) = stopped_with_keys(3);
    edit(&segments(&log_dir(&server))[0], |bytes| bytes[8] += 1);
    expect_refusal(&mut server, &["0000000001.log", "newer"]);
    let before = files(server.dir());
    assert!(!check(&server, &["--repair"]).0);
    assert!(files(server.dir()) == before);
}

#[test]
fn a_snapshot_that_does_not_belong_to_the_log_is_refused() {
    let other = logged().start();
    let others = write_keys(&other, "other", 3);
    other.client().check("SAVE", "OK");

    let mut server = logged().start();
    let dump = server.dir().join("dump.rdb");
    write_keys(&server, "first", 3);
    server.client().check("SAVE", "OK");
    let outdated = fs::read(&dump).unwrap();
    write_keys(&server, "second", 3);
    server.client().check("SAVE", "OK");
    server.terminate();

    fs::write(&dump, outdated).unwrap();
    expect_refusal(&mut server, &["snapshot"]);
    fs::copy(other.dir().join("dump.rdb"), &dump).unwrap();
    expect_refusal(&mut server, &["does not belong", "move"]);

    fs::remove_dir_all(log_dir(&server)).unwrap();
    server.start_again();
    Contents::of(&server).assert_same(&others, "after restoring a backup");
    let contents = write_keys(&server, "third", 3);
    kill_and_expect(&mut server, &contents);
}

#[test]
fn a_log_that_never_took_a_write_gives_way_to_a_snapshot() {
    let other = logged().start();
    let contents = write_keys(&other, "key", 3);
    other.client().check("SAVE", "OK");
    let mut server = Server::builder().shards(1).start();
    server.terminate();
    fs::copy(other.dir().join("dump.rdb"), server.dir().join("dump.rdb")).unwrap();
    server.start_again();
    kill_and_expect(&mut server, &contents);
}

#[test]
fn a_directory_in_use_is_refused() {
    let server = logged().start();
    let output = logged().dir(server.dir()).try_start().err().expect("a refusal");
    assert!(output.contains("in use"), "{output}");
    let sharing_the_log = logged().option("appenddirname", log_dir(&server).display());
    assert!(sharing_the_log.try_start().is_err_and(|output| output.contains("in use")));
    assert!(check(&server, &["--repair"]).1.contains("in use"));
}
