use super::*;
use crate::sys::disk::RealDisk;

const MANIFEST: &str = "log/a.aof.manifest";

fn resp(commands: &str) -> String {
    let encode = |command: &str| {
        let words: Vec<_> =
            command.split(' ').map(|w| format!("${}\r\n{w}\r\n", w.len())).collect();
        format!("*{}\r\n{}", words.len(), words.concat())
    };
    commands.split(", ").map(encode).collect()
}

/// What importing these files applies, or the error's text.
fn import(files: &[(&str, &str)]) -> Result<Vec<String>, String> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join("log")).unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(dir.path().join(name), text).unwrap());
    let mut applied = Vec::new();
    let mut apply = |db, command: &[Vec<u8>]| {
        applied.push(format!("{db}:{}", command.join(&b' ').escape_ascii()));
        if command[0] == b"NOPE" { Err("unknown command".into()) } else { Ok(()) }
    };
    let result = Aof::find(&RealDisk, dir.path(), "log", "a.aof").and_then(|aof| {
        let Some(mut aof) = aof else { return Ok(()) };
        aof.load_base(|_| Ok("REDIS".len() as u64))?;
        aof.replay(&mut apply)
    });
    result.map(|()| applied).map_err(|error| error.to_string())
}

#[test]
fn the_manifest_gives_the_order() {
    let applied = import(&[
        (
            MANIFEST,
            "file i seq 2 type i startoffset 9\r\nfile gone seq 1 type h\nfile \"b \\\"\" seq 2 type b\n",
        ),
        ("log/b \"", &format!("REDIS{}", resp("SELECT 3, SET a 1"))),
        ("log/i", &format!("#TS:1\r\n{}", resp("DEL a"))),
        ("a.aof", &resp("SET stale 1")),
    ]);
    assert_eq!(applied.unwrap(), ["3:SET a 1", "0:DEL a"]);
}

#[test]
fn a_file_cut_anywhere_gives_whole_transactions() {
    let (first, whole) = (resp("SET a 1"), resp("SET a 1, MULTI, DEL a, DEL b, EXEC"));
    for length in 0..=whole.len() {
        let count = usize::from(length >= first.len()) + 2 * usize::from(length == whole.len());
        for zeros in [0, 5000] {
            let text = format!("{}{}", &whole[..length], "\0".repeat(zeros));
            assert_eq!(import(&[("a.aof", &text)]).unwrap().len(), count, "{text:?}");
        }
    }
}

#[test]
fn whatever_would_lose_data_is_refused() {
    let two_files = (MANIFEST, "file b seq 1 type b\nfile i seq 1 type i\n");
    let set = resp("SET a 1");
    for (files, expected) in [
        (&[two_files, ("log/b", &set)][..], "\"file i seq 1 type i\" is missing"),
        (&[two_files, ("log/b", &set[..9]), ("log/i", &set)], "log/b: damaged at byte 0"),
        (&[("log/other.aof.manifest", "")], "it has no a.aof.manifest"),
        (&[(MANIFEST, "nonsense")], "cannot understand"),
        (&[("a.aof", &format!("{set}oops\r\n{set}"))], "damaged at byte 27"),
        (&[("a.aof", &resp("SET a 1, NOPE"))], "NOPE at byte 27 failed: unknown command"),
    ] {
        let error = import(files).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
