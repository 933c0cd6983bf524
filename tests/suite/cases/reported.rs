//! Faults that users reported against Redis and its clones. docs/testing.md gives the file's form.

use std::collections::HashMap;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use evenkeel_tests::{Builder, Client, Server, Value, split, wait_until};

use super::{SHARD_COUNTS, assert_all_pass, is_selected};

/// Shorter than the timeouts that would deliver a withheld reply in the end.
const AT_ONCE: Duration = Duration::from_millis(1900);

#[test]
fn without_scripts() {
    run_file(false);
}

#[test]
fn with_scripts() {
    run_file(true);
}

fn run_file(with_scripts: bool) {
    let mut outcomes = Vec::new();
    for paragraph in include_str!("reported.txt").split("\n\n") {
        let lines: Vec<_> = paragraph.lines().collect();
        let (title, lines) = lines.split_first().unwrap();
        if !is_selected(title, lines, with_scripts) {
            continue;
        }
        scope(|threads| {
            let runs =
                SHARD_COUNTS.map(|shards| (shards, threads.spawn(move || run_case(lines, shards))));
            outcomes.extend(runs.map(|(shards, run)| {
                let outcome = run.join().unwrap_or_else(|_| Err("see the panic above".to_owned()));
                outcome.map_err(|fault| format!("{title} ({shards} shards)\n  {fault}"))
            }));
        });
    }
    assert_all_pass(outcomes);
}

fn run_case(lines: &[&'static str], shards: usize) -> Result<(), String> {
    let (options, steps) =
        lines.split_at(lines.iter().take_while(|l| l.starts_with("@config")).count());
    let builder = Server::builder().shards(shards).option("appendonly", "no");
    let builder = options.iter().fold(builder, |builder: Builder, line| {
        let words: Vec<_> = line.split(' ').collect();
        builder.option(words[1], words[2])
    });
    let mut case =
        Case { server: builder.start(), clients: HashMap::new(), on_time: Instant::now() };
    steps
        .iter()
        .try_for_each(|line| case.step(line).map_err(|found| format!("{line}\n  found {found}")))
}

struct Case {
    server: Server,
    clients: HashMap<&'static str, Client>,
    /// The present, if nothing but the case's own pauses took time.
    on_time: Instant,
}

impl Case {
    fn step(&mut self, line: &'static str) -> Result<(), String> {
        if line.starts_with('@') {
            self.directive(&line.split(' ').collect::<Vec<_>>());
            return Ok(());
        }
        let (action, expected) = line.split_once(" => ").unwrap_or((line, ""));
        let reply = match (&action[..1], &action[1..2], &action[2..]) {
            (name, "&", commands) => {
                self.send_and_let_block(name, commands);
                return Ok(());
            }
            (name, "<", _) if self.client(name).is_silent_for(AT_ONCE) => {
                return Err("no reply".to_owned());
            }
            (name, "<", _) => self.client(name).read(),
            (name, ":", command) => self.client(name).run(command),
            _ => self.client("A").run(action),
        };
        if self.is_match(expected, &reply) { Ok(()) } else { Err(reply.to_string()) }
    }

    fn directive(&mut self, words: &[&str]) {
        match words {
            ["@config", name, value] => self.server.set_option(name, value),
            ["@sleep", seconds] => self.pause(seconds),
            ["@rewrite"] => self.client("A").rewrite_log(),
            ["@restart", seconds @ ..] => {
                self.clients.clear();
                self.server.terminate();
                self.pause(seconds.first().unwrap_or(&"0"));
                self.server.start_again();
            }
            _ => panic!("unknown directive {words:?}"),
        }
    }

    fn pause(&mut self, seconds: &str) {
        let time = Duration::from_secs_f64(seconds.parse().unwrap());
        self.on_time += time;
        sleep(time);
    }

    fn client(&mut self, name: &'static str) -> &mut Client {
        self.clients.entry(name).or_insert_with(|| self.server.client())
    }

    fn send_and_let_block(&mut self, name: &'static str, commands: &str) {
        let before = self.client("A").info("blocked_clients");
        self.client(name).send_all(&commands.split(" ++ ").map(split).collect::<Vec<_>>());
        wait_until("the client blocks or has a reply", || {
            self.client("A").info("blocked_clients") != before
                || !self.client(name).is_silent_for(Duration::from_millis(1))
        });
    }

    fn is_match(&self, expected: &str, reply: &Value) -> bool {
        if let (Some(about), Value::Int(found)) = (expected.strip_prefix('~'), reply) {
            // These are times to live, which a slow machine runs down.
            let (about, late_s) = (about.parse::<i64>().unwrap(), self.on_time.elapsed().as_secs());
            return (about - 1 - late_s as i64..=about + 1).contains(found);
        }
        let found = reply.to_string();
        match expected.split_once("...") {
            Some((start, end)) => found.starts_with(start) && found.ends_with(end),
            None => found == expected,
        }
    }
}
