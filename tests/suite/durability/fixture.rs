//! A data directory of each format, which every later version must open.

use std::path::Path;

use super::{files, logged};

/// A snapshot, then two segments, the last with a torn tail. Never regenerate it.
#[test]
fn format_1_opens() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1");
    let builder =
        files(&dir).into_iter().fold(logged(), |builder, (name, bytes)| builder.file(name, bytes));
    let server = builder.start();
    let mut client = server.client();
    for (command, reply) in [
        ("DBSIZE", "8"),
        ("GET text", "\"saved and logged\""),
        ("GET counter", "\"42\""),
        ("PEXPIRETIME lease", "32503680000000"),
        ("EXISTS deleted", "0"),
        ("LRANGE list 0 -1", r#"["b", "c"]"#),
        ("HMGET hash saved logged", r#"["1", "2"]"#),
        ("SMISMEMBER set saved logged", "[1, 1]"),
        ("ZRANGE zset 0 -1 WITHSCORES", r#"["logged", "0.5", "saved", "1"]"#),
        ("XRANGE stream - +", r#"[["1-1", ["saved", "1"]], ["2-1", ["logged", "2"]]]"#),
        ("SELECT 7", "OK"),
        ("GET elsewhere", "\"second run\""),
    ] {
        client.check(command, reply);
    }
}
