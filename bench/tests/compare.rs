//! Runs scenarios at a tiny scale against the real Redis, to show that they work at all.
#![allow(clippy::unwrap_used)]

use std::process::Command;

use serde_json::Value;

/// The JSON report and whether the run succeeded, or `None` without peers.
fn compare(arguments: &[&str]) -> Option<(Value, bool)> {
    if std::env::var_os("EVENKEEL_PEERS").is_none() {
        eprintln!("skipped: EVENKEEL_PEERS is not set");
        return None;
    }
    let (dir, json) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let output = Command::new(env!("CARGO_BIN_EXE_evenkeel-bench"))
        .args(["compare", "--quick", "--keys=1000", "--seconds=0.01", "--connections=2"])
        .args(arguments)
        .args(["--dir".as_ref(), dir.path(), "--json".as_ref(), json.path()])
        .output()
        .unwrap();
    assert_eq!(dir.path().read_dir().unwrap().count(), 0, "files were left behind");
    Some((serde_json::from_reader(json).unwrap(), output.status.success()))
}

#[test]
fn redis_gives_the_expected_replies_in_both_protocols() {
    let scenarios =
        ["strings", "hashes", "lists", "sets", "sorted-sets", "streams", "geo", "scripts"];
    for flags in [&["--only=redis"][..], &["--only=redis", "--resp3", "--unix"]] {
        let Some((report, succeeded)) = compare(&[flags, &scenarios].concat()) else { return };
        assert!(succeeded, "{}", report["failures"]);
        for row in report["rows"].as_array().unwrap() {
            assert!(row["cells"][0]["median"].as_f64().unwrap() > 0.0, "{row}");
        }
    }
}

#[test]
fn a_seed_decides_the_shapes_of_the_sweep() {
    let names = |seed: &str| {
        let (report, succeeded) = compare(&["sweep", "--only=redis", "--rows=hashes,TLS", seed])?;
        assert!(succeeded, "{}", report["failures"]);
        Some(report["rows"].as_array()?.iter().map(|row| row["name"].clone()).collect::<Vec<_>>())
    };
    let Some(first) = names("--seed=1") else { return };
    assert_eq!(names("--seed=1").unwrap(), first);
    assert_ne!(names("--seed=2").unwrap(), first);
}

#[test]
fn a_server_that_does_not_start_fails_the_run_but_not_the_others() {
    let arguments =
        ["throughput", "--rows=pipeline 1", "--only=evenkeel,redis", "--evenkeel=/bin/false"];
    let Some((report, succeeded)) = compare(&arguments) else { return };
    assert!(!succeeded);
    let [row] = &report["rows"].as_array().unwrap()[..] else { panic!("{report}") };
    assert!(row["cells"][0]["median"].is_null() && row["met"].is_null());
    assert!(row["cells"][1]["median"].is_f64());
    assert!(report["failures"][0].as_str().unwrap().contains("exit status: 1"));
}
