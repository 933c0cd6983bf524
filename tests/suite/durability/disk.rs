//! A disk that freezes or fills up.

use std::fs::{self, File};
use std::io::Write;
use std::time::Duration;

use evenkeel_tests::{Client, Contents, Server, Value, wait_until};

use super::mount::Mount;
use super::{fill, kill_and_expect, logged};

const IMAGE_BYTES: u64 = 24 << 20;
const A_WHILE: Duration = Duration::from_millis(300);

fn start_on(mount: &Mount, fsync: &str) -> Server {
    let server = logged().dir(&mount.path).option("appendfsync", fsync).start();
    server.client().check("SET before 1", "OK");
    server.client().check("WAITAOF 1 0 0", "[1, 0]");
    server
}

/// Leaves no room on the disk, until the file at the returned path is removed.
fn use_up(mount: &Mount) -> std::path::PathBuf {
    let path = mount.path.join("ballast");
    let mut ballast = File::create(&path).unwrap();
    while ballast.write_all(&[1; 1024]).is_ok() {}
    ballast.sync_all().unwrap();
    while ballast.write_all(&[1; 1024]).is_ok() {}
    path
}

fn write_until_refused(client: &mut Client) -> String {
    let refusal = (0..100_000).find_map(|n| match client.run(&format!("SET key:{n} {n:04000}")) {
        Value::Error(text) => Some(text),
        _ => None,
    });
    refusal.expect("a full disk refuses writes")
}

#[test]
fn a_frozen_disk_holds_up_nobody_until_the_log_is_three_seconds_behind() {
    for fsync in ["everysec", "no"] {
        let Some(mount) = Mount::ext4(IMAGE_BYTES) else { return };
        let mut server = start_on(&mount, fsync);
        let (mut writer, mut reader) = (server.client(), server.client());
        let frozen = mount.freeze();
        writer.check("SET during 1", "OK");
        reader.check("GET during", "\"1\"");
        assert_ne!(reader.info("aof_stalls"), "0");
        wait_until("the log is late", || reader.info("aof_lag_ms").parse::<u64>().unwrap() > 3000);
        writer.send("SET late 1");
        assert!(writer.is_silent_for(A_WHILE));
        reader.check("EXISTS during late", "1");
        drop(frozen);
        writer.check_next("OK");
        writer.check("WAITAOF 1 0 0", "[1, 0]");
        let contents = Contents::of(&server);
        kill_and_expect(&mut server, &contents);
    }
}

#[test]
fn under_always_nobody_sees_a_write_that_a_frozen_disk_has_not_taken() {
    let Some(mount) = Mount::ext4(IMAGE_BYTES) else { return };
    let server = start_on(&mount, "always");
    let (mut writer, mut reader) = (server.client(), server.client());
    let frozen = mount.freeze();
    writer.send("SET during 1");
    assert!(writer.is_silent_for(A_WHILE));
    reader.send("GET during");
    let early = (!reader.is_silent_for(A_WHILE)).then(|| reader.read());
    assert!(early.is_none_or(|reply| reply.is_null()));
    drop(frozen);
    writer.check_next("OK");
}

#[test]
fn waitaof_times_out_on_a_frozen_disk() {
    let Some(mount) = Mount::ext4(IMAGE_BYTES) else { return };
    let server = start_on(&mount, "everysec");
    let mut client = server.client();
    let frozen = mount.freeze();
    client.check("SET during 1", "OK");
    client.check("WAITAOF 1 0 50", "[0, 0]");
    drop(frozen);
    client.check("WAITAOF 1 0 0", "[1, 0]");
}

#[test]
fn a_full_disk_refuses_writes_serves_reads_and_recovers_by_itself() {
    for fsync in ["everysec", "always"] {
        let Some(mount) = Mount::ext4(IMAGE_BYTES) else { return };
        let mut server = start_on(&mount, fsync);
        let mut client = server.client();
        client.check("CONFIG SET rdbcompression no", "OK");
        fill(&server, 20_000);
        client.check("SET settled 1", "OK");
        let ballast = use_up(&mount);
        let refusal = write_until_refused(&mut client);
        assert!(refusal.starts_with("MISCONF") && refusal.contains("No space"), "{refusal}");
        client.check("GET before", "\"1\"");
        assert!(client.run("SAVE").is_error());
        wait_until("no temporary file is left", || !mount.path.join("dump.rdb.tmp").exists());

        fs::remove_file(ballast).unwrap();
        wait_until("writes resume", || !client.run("SET after 1").is_error());
        client.wait_for_info("aof_last_write_status", "ok");
        client.check("WAITAOF 1 0 0", "[1, 0]");
        let contents = Contents::of(&server);
        kill_and_expect(&mut server, &contents);
    }
}

#[test]
fn a_server_starts_on_a_full_disk_and_serves_reads() {
    let Some(mount) = Mount::ext4(IMAGE_BYTES) else { return };
    let mut server = start_on(&mount, "always");
    server.terminate();
    let ballast = use_up(&mount);
    server.start_again();
    let mut client = server.client();
    assert!(client.run("SET refused 1").is_error());
    client.check("GET before", "\"1\"");
    fs::remove_file(ballast).unwrap();
    wait_until("writes resume", || !client.run("SET after 1").is_error());
}

#[test]
fn without_the_log_a_failed_snapshot_stops_writes_and_the_exit() {
    let Some(mount) = Mount::ext4(IMAGE_BYTES) else { return };
    let server = logged().dir(&mount.path).option("appendonly", "no").option("save", "1 1").start();
    let mut client = server.client();
    let ballast = use_up(&mount);
    client.check(&format!("SET unsaved {}", "x".repeat(100)), "OK");
    client.wait_for_info("rdb_last_bgsave_status", "err");
    assert!(client.run("SET refused 1").to_string().starts_with("-MISCONF"));
    assert!(client.run("SHUTDOWN").is_error());
    client.check("CONFIG SET stop-writes-on-bgsave-error no", "OK");
    client.check("SET allowed 1", "OK");
    client.check("CONFIG SET stop-writes-on-bgsave-error yes", "OK");
    fs::remove_file(ballast).unwrap();
    client.wait_for_info("rdb_last_bgsave_status", "ok");
    client.check("SET resumed 1", "OK");
}

#[test]
fn compaction_makes_room_on_a_disk_that_holds_only_the_log() {
    let Some(mount) = Mount::ext4(8 << 20) else { return };
    let mut server = logged().option("appenddirname", mount.path.join("log").display()).start();
    let mut client = server.client();
    for round in 0..500 {
        let set = format!("SET only {round:040000}");
        wait_until("there is room", || !client.run(&set).is_error());
    }
    client.check("WAITAOF 1 0 0", "[1, 0]");
    let contents = Contents::of(&server);
    kill_and_expect(&mut server, &contents);
}

#[test]
fn a_database_that_does_not_persist_takes_writes_while_the_disk_is_full() {
    let Some(mount) = Mount::ext4(IMAGE_BYTES) else { return };
    let server = start_on(&mount, "everysec");
    let mut client = server.client();
    client.check("DBCONFIG SET 1 persist no", "OK");
    use_up(&mount);
    write_until_refused(&mut client);
    client.check("SELECT 1", "OK");
    client.check("SET cached 1", "OK");
}
