//! The command cases of tair-opensource/resp-compatibility, read from `EVENKEEL_TEST_DATA`.

use std::fs;

use evenkeel_tests::{Client, Server, Value, split, test_data};
use serde_json::Value as Json;

use super::{SHARD_COUNTS, assert_all_pass, is_selected};

const FLOAT_TOLERANCE: f64 = 0.01;

#[test]
fn without_scripts() {
    run_file(false);
}

#[test]
fn with_scripts() {
    run_file(true);
}

fn run_file(with_scripts: bool) {
    let Some(path) = test_data("compat/cts.json") else { return };
    let mut cases: Vec<Json> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    cases.retain(|case| case["skipped"].is_null() && case["tags"] != "cluster");
    cases.retain(|case| is_selected(case["name"].as_str().unwrap(), &lines(case), with_scripts));
    let mut outcomes = Vec::new();
    for shards in SHARD_COUNTS {
        let mut server = Server::builder().shards(shards).in_memory().start();
        for case in &cases {
            let mut client = server.client();
            let outcome = run_case(&mut client, case);
            if outcome.is_ok() {
                leave_nothing(&mut client, &server, with_scripts);
            } else {
                server.kill();
                server.start_again();
            }
            outcomes
                .push(outcome.map_err(|why| format!("{} ({shards} shards): {why}", case["name"])));
        }
    }
    assert_all_pass(outcomes);
}

fn lines(case: &Json) -> Vec<&str> {
    case["command"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect()
}

fn run_case(client: &mut Client, case: &Json) -> Result<(), String> {
    for (line, expected) in lines(case).into_iter().zip(case["result"].as_array().unwrap()) {
        let has_escapes = case["command_binary"] == true;
        let command = if has_escapes { split(line) } else { split(&line.replace('\\', "\\\\")) };
        let reply = client.try_call(&command).map_err(|error| format!("{line}: {error}"))?;
        let (mut wanted, mut found) = (expected.clone(), to_json(&reply));
        if case["sort_result"] == true {
            sort(&mut wanted);
            sort(&mut found);
        }
        if !is_match(&wanted, &found, case["float_result"] == true) {
            return Err(format!("{line}\n  expected {expected}\n  found    {reply}"));
        }
    }
    Ok(())
}

/// Waits for the hang-up, so that the next case meets no subscription of this one.
fn leave_nothing(client: &mut Client, server: &Server, with_scripts: bool) {
    if client.try_send_raw(b"QUIT\r\n").is_ok() {
        while client.try_read().is_ok() {}
    }
    let mut cleaner = server.client();
    cleaner.check("FLUSHALL", "OK");
    if with_scripts {
        cleaner.check("SCRIPT FLUSH", "OK");
        cleaner.check("FUNCTION FLUSH", "OK");
    }
}

fn to_json(reply: &Value) -> Json {
    match reply {
        Value::Int(number) => (*number).into(),
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Simple(_) | Value::Bulk(_) => reply.text().into(),
        Value::NullBulk | Value::NullArray => Json::Null,
        _ => serde_json::json!({ "unexpected": reply.to_string() }),
    }
}

fn sort(json: &mut Json) {
    if let Json::Array(items) = json {
        items.iter_mut().for_each(sort);
        items.sort_by_key(Json::to_string);
    }
}

fn is_match(expected: &Json, found: &Json, roughly: bool) -> bool {
    let number = |json: &Json| json.as_str()?.parse::<f64>().ok().filter(|_| roughly);
    match (expected, found, number(expected).zip(number(found))) {
        (Json::Array(expected), Json::Array(found), _) => {
            expected.len() == found.len()
                && expected.iter().zip(found).all(|(a, b)| is_match(a, b, roughly))
        }
        (_, _, Some((expected, found))) => (expected - found).abs() <= FLOAT_TOLERANCE,
        _ => expected == found,
    }
}
