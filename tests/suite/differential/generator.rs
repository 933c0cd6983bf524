//! Turns rules into commands.

use std::collections::BTreeSet;

use evenkeel_tests::{Command, setting, unescape};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::grammar::{Grammar, Rule};
use super::mangle::mangle;
use super::pattern::{self, Count, Pattern, Piece};

const MANGLED_SHARE: f64 = 0.12;
const WRONG_KEY_SHARE: f64 = 0.04;
/// Relative times to live are distinct multiples of this, so that no comparison of two is close.
pub const TTL_STEP_S: u64 = 1000;

/// One command, and what the comparison needs to know about it.
#[derive(Clone, Default)]
pub struct Line {
    pub command: Command,
    pub keys: Vec<Vec<u8>>,
    /// Chance or the implementation picks the reply: only its shape is compared.
    pub loose: bool,
    pub may_mangle: bool,
}

/// The commands of one rule, which leave no transaction open and no random data behind.
pub type Step = Vec<Line>;

pub struct Generator<'a> {
    grammar: &'a Grammar,
    rules: Vec<&'a Rule>,
    wrong: Vec<&'a Rule>,
    chance: Vec<&'a Rule>,
    payloads: Vec<Vec<u8>>,
    random: SmallRng,
    ticks: u64,
    ttls: u64,
    repetition: usize,
    last_count: usize,
    last_key: Vec<u8>,
}

impl<'a> Generator<'a> {
    /// Leaves out the rules that use a `missing` command. `payloads` are for RESTORE.
    pub fn new(
        grammar: &'a Grammar,
        seed: u64,
        missing: &BTreeSet<String>,
        payloads: Vec<Vec<u8>>,
    ) -> Self {
        let skipped: String = setting("EVENKEEL_DIFF_SKIP").unwrap_or_default();
        let is_usable = |rule: &&Rule| {
            !pattern::command_names(&rule.pattern).iter().any(|name| missing.contains(name))
                && !skipped.split_terminator(',').any(|text| rule.text.contains(text))
        };
        let usable = |rules: &'a [Rule]| rules.iter().filter(is_usable).collect();
        Self {
            grammar,
            rules: usable(&grammar.rules),
            wrong: usable(&grammar.wrong),
            chance: usable(&grammar.chance),
            payloads,
            random: SmallRng::seed_from_u64(seed),
            ticks: 0,
            ttls: 0,
            repetition: 0,
            last_count: 1,
            last_key: Vec::new(),
        }
    }

    pub fn step(&mut self) -> Step {
        let rule = self.pick_rule();
        self.expand_rule(rule)
    }

    /// Each rule of chance, a few times over.
    pub fn chance_steps(&mut self) -> Vec<Step> {
        self.chance.repeat(10).into_iter().map(|rule| self.expand_plain(rule)).collect()
    }

    /// A step with no mistake put into it.
    pub fn plain_step(&mut self) -> Step {
        let rule = self.pick_rule();
        self.expand_plain(rule)
    }

    fn pick_rule(&mut self) -> &'a Rule {
        let picked = self.rules.choose_weighted(&mut self.random, |rule| rule.weight);
        picked.expect("the server has none of this family's commands")
    }

    fn expand_plain(&mut self, rule: &Rule) -> Step {
        let mut step = vec![Line::default()];
        self.expand(&rule.pattern, &mut step);
        step
    }

    fn expand_rule(&mut self, rule: &Rule) -> Step {
        let mut step = vec![Line { may_mangle: !rule.text.contains(';'), ..Line::default() }];
        self.expand(&rule.pattern, &mut step);
        step.retain(|line| !line.command.is_empty());
        let mut preparation = Vec::new();
        for line in step.iter_mut().filter(|line| line.may_mangle) {
            line.may_mangle = false;
            if self.random.random_bool(MANGLED_SHARE) {
                mangle(line, &mut self.random);
            } else if self.random.random_bool(WRONG_KEY_SHARE) {
                preparation = self.use_wrong_key(line);
            }
        }
        [preparation, step].concat()
    }

    /// Returns the commands that make that key.
    fn use_wrong_key(&mut self, line: &mut Line) -> Step {
        let own = line.keys.choose(&mut self.random).cloned();
        let Some((own, &rule)) = own.zip(self.wrong.choose(&mut self.random)) else {
            return Vec::new();
        };
        for word in line.command.iter_mut().chain(&mut line.keys).filter(|word| **word == own) {
            *word = b"wrong".to_vec();
        }
        self.expand_plain(rule)
    }

    fn expand(&mut self, pattern: &Pattern, step: &mut Step) {
        for piece in pattern {
            match piece {
                Piece::Word("%") => self.expand_another_rule(step),
                Piece::Word(word) => self.append(word, step.last_mut().unwrap()),
                Piece::NextCommand => step.push(Line::default()),
                Piece::Choice { alternatives, optional } => {
                    if !optional || self.random.random() {
                        let alternative = alternatives.choose(&mut self.random).unwrap();
                        self.expand(alternative, step);
                    }
                }
                Piece::Repeat { body, count } => self.repeat(body, count, step),
            }
        }
    }

    fn expand_another_rule(&mut self, step: &mut Step) {
        let nests = |rule: &Rule| ["%", "MULTI", "WATCH"].iter().any(|w| rule.text.contains(w));
        let rule = std::iter::repeat_with(|| self.pick_rule()).find(|rule| !nests(rule)).unwrap();
        step.extend(self.expand_rule(rule));
    }

    fn repeat(&mut self, body: &Pattern, count: &Count, step: &mut Step) {
        let times = match count {
            Count::Few | Count::Announced => self.random.random_range(1..=3),
            Count::AsBefore => self.last_count,
            Count::Exactly(times) => *times,
        };
        if matches!(count, Count::Announced) {
            step.last_mut().unwrap().command.push(times.to_string().into());
        }
        for repetition in 0..times {
            self.repetition = repetition;
            self.expand(body, step);
        }
        self.last_count = times;
    }

    fn append(&mut self, word: &str, line: &mut Line) {
        match word {
            "~" if line.command.is_empty() => line.loose = true,
            "=" | "?" if line.command.is_empty() => line.may_mangle = word == "?",
            _ => {
                let bytes = self.spell(word);
                if word.starts_with('@') {
                    self.last_key = bytes.clone();
                    line.keys.push(bytes.clone());
                }
                line.command.push(bytes);
            }
        }
    }

    fn spell(&mut self, word: &str) -> Vec<u8> {
        match word {
            "''" => Vec::new(),
            "@same" => self.last_key.clone(),
            "$payload" => self.payloads.choose(&mut self.random).unwrap().clone(),
            _ if word.len() > 1 && word.starts_with(['$', '@']) => {
                let words = self.grammar.atoms.get(word).expect(word);
                let picked = words.choose(&mut self.random).unwrap();
                self.spell(picked)
            }
            _ => match word.split_once('<').and_then(|(a, b)| Some((a, b.split_once('>')?))) {
                Some((before, (blank, after))) => {
                    [unescape(before), self.fill(blank).into(), self.spell(after)].concat()
                }
                None => unescape(word),
            },
        }
    }

    fn fill(&mut self, blank: &str) -> String {
        if let Some((low, high)) = blank.split_once("..") {
            let range = low.parse::<i64>().unwrap()..=high.parse().unwrap();
            return self.random.random_range(range).to_string();
        }
        if let Some((text, times)) = blank.split_once('*') {
            return text.repeat(times.parse().unwrap());
        }
        match blank {
            "n" => self.repetition as u64,
            "tick" => {
                self.ticks += 1;
                self.ticks
            }
            "last" => self.ticks,
            "recent" => (self.ticks + 2).saturating_sub(self.random.random_range(0..40)),
            "ttl" => {
                // Visits each residue of a prime once, in scattered order.
                self.ttls += 1;
                (1 + self.ttls * 618_031 % 1_000_003) * TTL_STEP_S
            }
            _ => panic!("unknown blank <{blank}>"),
        }
        .to_string()
    }
}
