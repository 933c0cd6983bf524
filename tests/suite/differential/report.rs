//! Mismatches, each with the commands that led to it.

use std::collections::BTreeMap;

use evenkeel_tests::{Value, excerpts, setting, show};

use super::compare::word;
use super::generator::Line;

const HISTORY_LINES: usize = 12;

pub struct Report {
    /// The seed and setup of the current run.
    pub context: String,
    /// What ran since the servers were last emptied, with the peer's replies.
    pub history: Vec<(Line, Value)>,
    /// One example of each kind.
    mismatches: BTreeMap<String, String>,
    limit: usize,
}

impl Report {
    pub fn new() -> Self {
        let limit = setting("EVENKEEL_DIFF_MISMATCHES").unwrap_or(1);
        Self { context: String::new(), history: Vec::new(), mismatches: BTreeMap::new(), limit }
    }

    pub fn is_full(&self) -> bool {
        self.mismatches.len() >= self.limit
    }

    pub fn add_reply(&mut self, subject: &str, line: &Line, expected: &Value, found: &Value) {
        let kind = format!("{subject} {} {} {}", word(line, 0), kind_of(expected), kind_of(found));
        let command = clip(show(&line.command));
        let (expected, found) = excerpts(&expected.to_string(), &found.to_string());
        let text = format!("{subject} {command}\n  expected {expected}\n  found    {found}");
        self.add(kind, &text, |key| line.keys.iter().any(|own| own == key));
    }

    /// Takes a line of `Contents::differences`.
    pub fn add_contents(&mut self, when: &str, difference: &str) {
        let heading = difference.lines().next().unwrap();
        let kind = format!("{when} {}", heading.replace(char::is_numeric, ""));
        let is_about = |key: &[u8]| heading.ends_with(&format!("\"{}\"", key.escape_ascii()));
        self.add(kind, &format!("contents {when}: {difference}"), is_about);
    }

    fn add(&mut self, kind: String, text: &str, is_about: impl Fn(&[u8]) -> bool) {
        if self.is_full() || self.mismatches.contains_key(&kind) {
            return;
        }
        let related = self.history.iter().filter(|(line, _)| line.keys.iter().any(|k| is_about(k)));
        let mut recent: Vec<_> = related.rev().take(HISTORY_LINES).collect();
        recent.reverse();
        let recent = recent.iter().map(|(line, reply)| {
            format!("    {} => {:.80}\n", clip(show(&line.command)), reply.to_string())
        });
        let (context, recent) = (&self.context, recent.collect::<String>());
        self.mismatches.insert(kind, format!("{text}\n  with {context}, after\n{recent}"));
    }

    #[track_caller]
    pub fn assert_empty(&self) {
        let count = self.mismatches.len();
        assert!(count == 0, "{count} kinds of mismatch (EVENKEEL_DIFF_MISMATCHES=N lists more)");
    }
}

/// Prints the mismatches, also when something else ends the test first.
impl Drop for Report {
    fn drop(&mut self) {
        self.mismatches.values().for_each(|mismatch| println!("{mismatch}"));
    }
}

/// An error's text up to where it quotes the command, or else the type of the reply.
fn kind_of(reply: &Value) -> String {
    match reply {
        Value::Error(text) => text.split('\'').next().unwrap().to_owned(),
        _ => format!("{:?}", std::mem::discriminant(reply)),
    }
}

fn clip(text: String) -> String {
    if text.len() > 400 { format!("{text:.400}... ({} characters)", text.len()) } else { text }
}
