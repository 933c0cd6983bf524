//! One run: batches of steps go to both servers, and their replies and contents are compared.

use std::collections::{BTreeSet, HashSet};

use evenkeel_tests::{Client, Contents, Peer, Server, Value, setting, show};

use super::compare::{Comparer, SLACK_MS};
use super::events::Listener;
use super::generator::{Generator, Step};
use super::grammar::Grammar;
use super::report::Report;
use super::{coverage, survival};

const STEPS: usize = 3000;
const STEPS_PER_BATCH: usize = 100;
const BATCHES_PER_CONTENTS_CHECK: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Resp2,
    Resp3,
}

#[derive(Clone, Copy)]
pub struct Setup {
    shards: usize,
    protocol: Protocol,
    notifications: bool,
    length_factor: usize,
}

impl Setup {
    pub const fn new(shards: usize, protocol: Protocol) -> Self {
        Self { shards, protocol, notifications: false, length_factor: 1 }
    }

    pub const fn with_notifications(self) -> Self {
        Self { notifications: true, ..self }
    }

    pub const fn times_longer(self, length_factor: usize) -> Self {
        Self { length_factor, ..self }
    }
}

struct Side {
    server: Server,
    client: Client,
    listener: Option<Listener>,
}

impl Side {
    fn new(server: Server, setup: Setup) -> Self {
        let client = server.client();
        let client = if setup.protocol == Protocol::Resp3 { client.resp3() } else { client };
        Self { client, listener: setup.notifications.then(|| Listener::start(&server)), server }
    }

    fn send(&mut self, batch: &[Step]) {
        let marker = self.listener.as_ref().map(|_| Listener::marker());
        let commands = batch
            .iter()
            .flat_map(|step| step.iter().map(|line| line.command.clone()).chain(marker.clone()));
        self.client.send_all(&commands.collect::<Vec<_>>());
    }

    fn events_of_step(&mut self) -> Option<Value> {
        let listener = self.listener.as_mut()?;
        self.client.check_next("1");
        Some(listener.events_of_step())
    }
}

pub fn run(grammar: &Grammar, peer: Peer, setups: &[Setup]) {
    let seed: u64 = setting("EVENKEEL_DIFF_SEED").unwrap_or(1);
    let mut report = Report::new();
    let mut missing = BTreeSet::new();
    for (index, &setup) in setups.iter().enumerate() {
        // A peer checks the timeouts of blocked clients `hz` times a second.
        let mut reference = Side::new(peer.builder().option("hz", 500).start(), setup);
        let subject = Server::builder().shards(setup.shards).option("save", "");
        let mut subject = Side::new(subject.start(), setup);
        missing = &grammar.command_names() - &coverage::command_names(&subject.server);
        let payloads = survival::sample_payloads(peer);
        let mut generator = Generator::new(grammar, seed << 8 | index as u64, &missing, payloads);
        let Setup { shards, protocol, .. } = setup;
        report.context = format!("EVENKEEL_DIFF_SEED={seed}, {shards} shards, {protocol:?}");
        let steps = setting("EVENKEEL_DIFF_STEPS").unwrap_or(STEPS) * setup.length_factor;
        compare_steps(&mut generator, steps, &mut reference, &mut subject, &mut report);
        if report.is_full() {
            break;
        }
        if !setup.notifications {
            if !missing.contains("dump") && grammar.command_names().contains("dump") {
                survival::check_payloads(&subject.server, &reference.server, &mut report);
            }
            let by_chance = generator.chance_steps().concat().into_iter().map(|line| line.command);
            subject.client.pipeline(&by_chance.collect::<Vec<_>>());
            survival::check_files(subject.server, &mut report);
        }
    }
    report.assert_empty();
    assert!(missing.is_empty(), "all else agrees, but the server lacks {missing:?}");
}

fn compare_steps(
    generator: &mut Generator,
    steps: usize,
    reference: &mut Side,
    subject: &mut Side,
    report: &mut Report,
) {
    report.history.clear();
    let batch_steps = setting("EVENKEEL_DIFF_BATCH").unwrap_or(STEPS_PER_BATCH);
    for remaining in (0..steps.div_ceil(batch_steps)).rev() {
        let batch: Vec<_> = (0..batch_steps).map(|_| generator.step()).collect();
        let agreed = compare_batch(&batch, reference, subject, report)
            && (remaining % BATCHES_PER_CONTENTS_CHECK != 0
                || compare_contents(reference, subject, report));
        if report.is_full() {
            return;
        }
        if !agreed {
            for side in [&mut *reference, &mut *subject] {
                side.client.check("FLUSHALL", "OK");
            }
            report.history.clear();
        }
    }
}

fn compare_batch(
    batch: &[Step],
    reference: &mut Side,
    subject: &mut Side,
    report: &mut Report,
) -> bool {
    reference.send(batch);
    subject.send(batch);
    let mut comparer = Comparer::default();
    let mut agreed = true;
    // Keys that may differ after a mismatch: what follows on them says nothing new.
    let mut tainted = HashSet::new();
    for step in batch {
        let keys: Vec<_> = step.iter().flat_map(|line| &line.keys).collect();
        let mut is_tainted =
            keys.iter().any(|key| tainted.contains(key)) || (keys.is_empty() && !agreed);
        for line in step {
            let expected = reference.client.read();
            let found = subject.client.try_read().unwrap_or_else(|error| {
                let (command, context) = (show(&line.command), &report.context);
                panic!(
                    "{error} at or after {command:.400}, with {context} (try EVENKEEL_DIFF_BATCH=1)"
                )
            });
            let disagreement = comparer.disagreement(line, expected.clone(), found);
            if let Some((line, expected, found)) = disagreement.filter(|_| !is_tainted) {
                report.add_reply("reply to", &line, &expected, &found);
                is_tainted = true;
            }
            report.history.push((line.clone(), expected));
        }
        if let Some((expected, found)) = reference.events_of_step().zip(subject.events_of_step())
            && expected != found
            && !is_tainted
            && !step.iter().any(|line| line.loose)
        {
            let last_with_keys = step.iter().rfind(|line| !line.keys.is_empty());
            report.add_reply("events of", last_with_keys.unwrap_or(&step[0]), &expected, &found);
        }
        if is_tainted {
            agreed = false;
            tainted.extend(keys);
        }
    }
    agreed
}

fn compare_contents(reference: &Side, subject: &Side, report: &mut Report) -> bool {
    let expected = Contents::of(&reference.server);
    let differences = Contents::of(&subject.server).differences(&expected, SLACK_MS);
    for difference in &differences {
        report.add_contents("beside the peer's", difference);
    }
    differences.is_empty()
}
