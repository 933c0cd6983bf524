//! Rules that hold for every write command, checked on each row of `writes.txt`.

mod table;

use std::thread::sleep;
use std::time::Duration;

use evenkeel_tests::{Contents, Server, Value, show, split, testing_a_peer};

use table::{DEADLINE_MS, Row, rows};

/// Rows with a relative time to live run at different moments on two servers.
const SLACK_MS: u64 = 600_000;

fn start() -> Server {
    Server::builder().shards(3).option("save", "").option("appendfsync", "no").start()
}

/// Asserts that two servers hold the same, and that no `faults` were found on the way.
#[track_caller]
fn assert_alike(server: &Server, twin: &Server, mut faults: Vec<String>) {
    faults.extend(Contents::of(server).differences(&Contents::of(twin), SLACK_MS));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn reply_fault(row: &Row, found: &Value, expected: &Value) -> Option<String> {
    (found != expected).then(|| format!("{}: {found}, not {expected}", show(&row.command())))
}

#[test]
fn the_table_has_every_write_command() {
    // These take no key, and the differential test has them.
    const KEYLESS: [&str; 3] = ["FLUSHALL", "FLUSHDB", "SWAPDB"];
    // One names no key and the other stores none. The tests of caching have them.
    const APART: [&str; 2] = ["DELMATCH", "GETLEASE"];
    let listed: Vec<_> = rows().iter().map(Row::name).chain(KEYLESS).chain(APART).collect();
    let commands = start().client().run("COMMAND");
    let is_write =
        |command: &&Value| command.items()[2].items().iter().any(|flag| flag.text() == "write");
    let writes = commands.items().iter().filter(is_write);
    let mut names: Vec<_> =
        writes.map(|command| command.items()[0].text().to_uppercase()).collect();
    assert!(names.contains(&"SET".to_owned()), "COMMAND does not call SET a write");
    names.retain(|name| !listed.contains(&&**name));
    assert!(names.is_empty() || testing_a_peer(), "writes.txt lacks {names:?}");
}

#[test]
fn a_just_expired_key_counts_as_absent() {
    let (server, twin) = (start(), start());
    let (mut client, mut on_nothing) = (server.client(), twin.client());
    let faults = rows().into_iter().filter_map(|row| {
        row.fill(&mut client, row.kind);
        client.pipeline(
            &row.keys().map(|(_, key)| split(&format!("PEXPIRE {key} 1"))).collect::<Vec<_>>(),
        );
        sleep(Duration::from_millis(3));
        reply_fault(&row, &client.call(&row.command()), &on_nothing.call(&row.command()))
    });
    assert_alike(&server, &twin, faults.collect());
}

#[test]
fn a_failed_write_changes_nothing_and_leaves_no_empty_key() {
    for filled in [false, true] {
        let (server, twin) = (start(), start());
        let (mut client, mut only_successes) = (server.client(), twin.client());
        for row in rows() {
            for spoiled in ["nan", "-9223372036854775808"].iter().flat_map(|junk| row.spoiled(junk))
            {
                if filled {
                    spoiled.fill(&mut client, row.kind);
                    spoiled.fill(&mut only_successes, row.kind);
                }
                if !client.call(&spoiled.command()).is_error() {
                    only_successes.call(&spoiled.command());
                }
            }
        }
        let empty = Contents::of(&server)
            .0
            .into_iter()
            .filter(|(_, entry)| entry.value == Value::Array(Vec::new()));
        let faults = empty.map(|((_, key), _)| format!("{} is empty", key.escape_ascii()));
        assert_alike(&server, &twin, faults.collect());
    }
}

#[test]
fn a_write_refused_for_the_type_changes_nothing() {
    let (server, twin) = (start(), start());
    let (mut client, mut only_successes) = (server.client(), twin.client());
    let mut refusals = 0;
    for row in rows() {
        let other_kind = if matches!(row.kind, "string" | "hll") { "list" } else { "string" };
        row.fill(&mut client, other_kind);
        row.fill(&mut only_successes, other_kind);
        if client.call(&row.command()).is_error() {
            refusals += 1;
        } else {
            assert_eq!(row.kind, "string", "{} took a {other_kind}", row.name());
            only_successes.call(&row.command());
        }
    }
    assert!(refusals > 0);
    assert_alike(&server, &twin, Vec::new());
}

#[test]
fn a_change_keeps_the_deadline_a_store_drops_it_and_an_emptied_key_goes() {
    let server = start();
    let mut client = server.client();
    let mut faults = Vec::new();
    for row in rows() {
        row.succeed(&mut client);
        for (role, key) in row.keys() {
            let expected = match role {
                "K" | "S" => DEADLINE_MS,
                "R" => -1,
                "E" => -2,
                _ => continue,
            };
            let found = client.call(&["PEXPIRETIME", &key]).int();
            faults.extend((found != expected).then(|| format!("{key}: {found}, not {expected}")));
        }
    }
    assert!(faults.is_empty(), "PEXPIRETIME of\n{}", faults.join("\n"));
}

#[test]
fn a_write_aborts_those_who_watch_what_it_changes() {
    // Redis counts the state of consumer groups, and a stream's last id, as no change of the key.
    const UNWATCHED: [&str; 6] = ["XGROUP", "XREADGROUP", "XACK", "XCLAIM", "XAUTOCLAIM", "XSETID"];
    let server = start();
    let (mut writer, mut watcher) = (server.client(), server.client());
    let mut faults = Vec::new();
    for row in rows().iter().filter(|row| !UNWATCHED.contains(&row.name())) {
        for (role, key) in row.keys() {
            writer.check("FLUSHALL", "OK");
            row.fill(&mut writer, row.kind);
            watcher.call(&["WATCH", &key]);
            writer.call(&row.command());
            let is_changed =
                role != "S" && (role != "N" || writer.call(&["EXISTS", &key]).int() == 1);
            let is_aborted = watcher.pipeline(&["MULTI", "PING", "EXEC"].map(split))[2].is_null();
            faults.extend(
                (is_aborted != is_changed).then(|| format!("{key}: aborted is {is_aborted}")),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_write_does_the_same_inside_multi() {
    let (server, twin) = (start(), start());
    let (mut client, mut alone) = (server.client(), twin.client());
    let faults = rows().into_iter().filter_map(|row| {
        row.fill(&mut client, row.kind);
        let replies = client.pipeline(&[split("MULTI"), row.command(), split("EXEC")]);
        reply_fault(&row, &replies[2], &Value::Array(vec![row.succeed(&mut alone)]))
    });
    assert_alike(&server, &twin, faults.collect());
}

#[test]
fn a_write_survives_the_log_and_its_compaction_with_the_same_deadlines() {
    let mut server = start();
    let mut client = server.client();
    for row in rows() {
        row.succeed(&mut client);
    }
    let before = Contents::of(&server);
    server.restart();
    Contents::of(&server).assert_same(&before, "after replaying the log");
    server.client().rewrite_log();
    server.restart();
    Contents::of(&server).assert_same(&before, "after compacting the log");
}
