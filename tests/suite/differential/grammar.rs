//! A set of families, read from their files.

use std::collections::{BTreeSet, HashMap};

use super::pattern::{self, Pattern};

const COMMON: &str = include_str!("families/common.txt");

pub struct Rule {
    pub text: &'static str,
    pub weight: u32,
    pub pattern: Pattern,
}

#[derive(Default)]
pub struct Grammar {
    /// The words that each `$atom` and `@key` stands for.
    pub atoms: HashMap<&'static str, Vec<&'static str>>,
    pub rules: Vec<Rule>,
    /// Ways to make the key `wrong`, which now and then takes the place of a command's own.
    pub wrong: Vec<Rule>,
    /// Writes whose effect is random or depends on the clock: they test persistence only.
    pub chance: Vec<Rule>,
}

impl Grammar {
    pub fn parse(families: &[&'static str]) -> Self {
        let mut grammar = Self::default();
        let lines = families.iter().chain([&COMMON]).flat_map(|family| family.lines());
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (head, text) = line.trim_start().split_once(' ').unwrap();
            let rule = |weight| Rule { text, weight, pattern: pattern::parse(text) };
            match head {
                "wrong" => grammar.wrong.push(rule(1)),
                "chance" => grammar.chance.push(rule(1)),
                _ if head.starts_with(['$', '@']) => {
                    let earlier = grammar.atoms.insert(head, text.split_whitespace().collect());
                    assert!(earlier.is_none(), "{head} is defined twice");
                }
                weight => grammar.rules.push(rule(weight.parse().expect(line))),
            }
        }
        grammar
    }

    pub fn command_names(&self) -> BTreeSet<String> {
        let rules = self.rules.iter().chain(&self.wrong).chain(&self.chance);
        rules.flat_map(|rule| pattern::command_names(&rule.pattern)).collect()
    }
}
