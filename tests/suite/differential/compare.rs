//! When two replies agree. Only order that means nothing, chance and the clock are forgiven.

use std::ops::Range;

use evenkeel_tests::{Value, portable_stream_info};

use super::generator::{Line, TTL_STEP_S};

/// How far apart two servers may place one relative deadline.
pub const SLACK_MS: u64 = TTL_STEP_S * 1000 / 4;
/// Where the grammar's absolute deadlines lie.
const ABSOLUTE_DEADLINES_MS: Range<i64> = 4_000_000_000_000..4_000_000_010_000;

/// Follows one connection, to know which commands an EXEC answers for.
#[derive(Default)]
pub struct Comparer {
    queued: Vec<Line>,
}

impl Comparer {
    /// Removes the forgivable differences from both replies. Returns the command, which may be a
    /// queued one, whose replies still differ, with those replies.
    pub fn disagreement(
        &mut self,
        line: &Line,
        mut expected: Value,
        mut found: Value,
    ) -> Option<(Line, Value, Value)> {
        if matches!(&expected, Value::Simple(text) if text == "QUEUED") {
            self.queued.push(line.clone());
        } else if ["EXEC", "DISCARD"].contains(&&*word(line, 0)) {
            let queued = std::mem::take(&mut self.queued);
            if let (Value::Array(expected), Value::Array(found)) = (&expected, &found)
                && expected.len() == found.len()
            {
                let mut replies = queued.iter().zip(expected.iter().zip(found));
                return replies.find_map(|(line, (expected, found))| {
                    self.disagreement(line, expected.clone(), found.clone())
                });
            }
        } else {
            forgive(line, &mut expected, &mut found);
        }
        (expected != found).then(|| (line.clone(), expected, found))
    }
}

pub fn word(line: &Line, at: usize) -> String {
    line.command
        .get(at)
        .map(|word| word.escape_ascii().to_string().to_uppercase())
        .unwrap_or_default()
}

fn has_option(line: &Line, option: &str) -> bool {
    line.command.iter().any(|word| word.eq_ignore_ascii_case(option.as_bytes()))
}

fn forgive(line: &Line, expected: &mut Value, found: &mut Value) {
    match &*word(line, 0) {
        "TTL" | "HTTL" => forgive_skew(expected, found, 1000, &(0..0)),
        "PTTL" | "HPTTL" => forgive_skew(expected, found, 1, &(0..0)),
        "EXPIRETIME" | "HEXPIRETIME" => forgive_skew(expected, found, 1000, &ABSOLUTE_DEADLINES_MS),
        "PEXPIRETIME" | "HPEXPIRETIME" => forgive_skew(expected, found, 1, &ABSOLUTE_DEADLINES_MS),
        "SCAN" | "HSCAN" | "SSCAN" | "ZSCAN" => forgive_scan(line, expected, found),
        _ => {}
    }
    normalize(line, expected);
    normalize(line, found);
}

fn normalize(line: &Line, reply: &mut Value) {
    let asks_order = || ["ASC", "DESC", "COUNT"].iter().any(|option| has_option(line, option));
    match (&*word(line, 0), &mut *reply) {
        ("OBJECT" | "XINFO" | "XGROUP", Value::Array(text)) if word(line, 1) == "HELP" => {
            text.truncate(1);
        }
        ("SMEMBERS" | "SINTER" | "SUNION" | "SDIFF" | "KEYS" | "HKEYS" | "HVALS", _) => {
            reply.sort_runs(1);
        }
        // Redis quotes the name of the command in the case that it was given in.
        ("GEOSEARCH" | "GEOSEARCHSTORE", Value::Error(text)) => text.make_ascii_uppercase(),
        ("HGETALL", _) => reply.sort_runs(2),
        ("XINFO", _) => portable_stream_info(reply),
        ("XPENDING", Value::Array(entries)) => {
            for entry in entries {
                if let [Value::Bulk(_), _, idle_ms, _] = &mut entry.children_mut()[..] {
                    **idle_ms = Value::Int(0);
                }
            }
        }
        (name, _) if (name.starts_with("GEORADIUS") || name == "GEOSEARCH") && !asks_order() => {
            reply.sort_runs(1);
        }
        (name, _) if name.starts_with('Z') || name.starts_with("BZ") => reply.visit(&mut drop_sign),
        _ => {}
    }
    if word(line, 0).starts_with("GEO") {
        reply.visit(&mut shorten);
    }
    if line.loose {
        reply.visit(&mut keep_shape);
    }
}

/// Redis keeps the sign of a zero score in one of its encodings only.
fn drop_sign(value: &mut Value) {
    match value {
        Value::Bulk(bytes) if bytes == b"-0" => *bytes = b"0".to_vec(),
        Value::Double(text) if text == "-0" => *text = "0".to_owned(),
        _ => {}
    }
}

/// Redis prints about one float in two thousand with other digits than the shortest that give it.
fn shorten(value: &mut Value) {
    let shortest = |text: &[u8]| {
        let number: f64 = str::from_utf8(text).ok().filter(|text| text.len() > 16)?.parse().ok()?;
        Some(number.to_string())
    };
    match value {
        Value::Bulk(bytes) => *bytes = shortest(bytes).map_or(bytes.clone(), String::into_bytes),
        Value::Double(text) => *text = shortest(text.as_bytes()).unwrap_or(text.clone()),
        _ => {}
    }
}

fn keep_shape(value: &mut Value) {
    match value {
        Value::Bulk(bytes) => bytes.clear(),
        Value::Double(text) | Value::Simple(text) => text.clear(),
        Value::Int(number) => *number = 0,
        _ => {}
    }
}

/// Deadlines within `exact_ms` were given as absolute times, and have no skew.
fn forgive_skew(expected: &mut Value, found: &mut Value, unit_ms: i64, exact_ms: &Range<i64>) {
    if let (Value::Int(expected), Value::Int(found)) = (&*expected, &mut *found)
        && (*expected > 0 && *found > 0)
        && !exact_ms.contains(&expected.saturating_mul(unit_ms))
        && expected.abs_diff(*found) <= SLACK_MS / unit_ms as u64
    {
        *found = *expected;
    }
    for (expected, found) in expected.children_mut().into_iter().zip(found.children_mut()) {
        forgive_skew(expected, found, unit_ms, exact_ms);
    }
}

/// Pages are the implementation's choice, so only a scan that both finish in one call is compared.
fn forgive_scan(line: &Line, expected: &mut Value, found: &mut Value) {
    let name = word(line, 0);
    let is_last =
        |reply: &mut Value| reply.children_mut().first().is_some_and(|c| **c == Value::bulk("0"));
    let is_first = word(line, if name == "SCAN" { 1 } else { 2 }) == "0";
    let is_whole = is_first && is_last(expected) && is_last(found);
    let has_values = (name == "HSCAN" || name == "ZSCAN") && !has_option(line, "NOVALUES");
    for reply in [expected, found] {
        if let [Value::Bulk(cursor), page @ Value::Array(_)] = &mut reply.children_mut()[..] {
            cursor.clear();
            page.sort_runs(if has_values { 2 } else { 1 });
            // In a scan of a large set, Redis spells a score with more digits than elsewhere.
            for score in
                page.children_mut().into_iter().skip(1).step_by(2).filter(|_| name == "ZSCAN")
            {
                *score = Value::bulk(score.text().parse::<f64>().expect("a score").to_string());
            }
            if !is_whole {
                **page = Value::Array(Vec::new());
            }
        }
    }
}
