//! Which commands a selector allows.

use std::collections::HashMap;
use std::sync::LazyLock;

use evenkeel_engine::args::Args;

use super::selector::SYNTAX;
use crate::commands::catalog::{self, CATALOG, Description};

/// The categories, in Redis's order.
#[rustfmt::skip]
pub const CATEGORIES: [&str; 22] = [
    "keyspace", "read", "write", "set", "sortedset", "list", "hash", "string", "array", "bitmap",
    "hyperloglog", "geo", "stream", "pubsub", "admin", "fast", "slow", "blocking", "dangerous",
    "connection", "transaction", "scripting",
];

/// Commands of Redis that rules written for it often name. Such a rule is kept, to no effect.
const ABSENT: [&str; 7] =
    ["cluster", "debug", "failover", "migrate", "module", "pfdebug", "pfselftest"];
const UNKNOWN: &str = "Unknown command or category name in ACL";

/// What a check needs to know of a command.
pub struct Known {
    pub description: &'static Description,
    /// Whether it reads or writes the selected database.
    pub uses_database: bool,
    number: usize,
}

static KNOWN: LazyLock<HashMap<&'static str, Known>> = LazyLock::new(|| {
    let known = |(number, description): (usize, &'static Description)| {
        let is_on_data = |category: &&str| matches!(*category, "keyspace" | "read" | "write");
        let uses_database = catalog::key_params(description).next().is_some()
            || super::check::rights_to_all_keys(description.name).is_some()
            || catalog::categories(description).iter().any(is_on_data);
        (description.name, Known { description, uses_database, number })
    };
    catalog::all().enumerate().map(known).collect()
});

impl Known {
    /// The command with this name, as it is declared.
    pub fn named(name: &str) -> &'static Self {
        &KNOWN[name]
    }
}

/// The outcome of a series of `+` and `-` rules.
#[derive(Clone, PartialEq, Eq)]
pub struct Commands {
    /// By a command's number.
    allowed: Vec<bool>,
    /// Commands that are allowed only with a certain first argument.
    first_arguments: Vec<(usize, String)>,
    /// The rules that still matter, the first of which is `+@all` or `-@all`.
    rules: Vec<String>,
}

impl Commands {
    /// All commands, or none.
    pub fn all(allowed: bool) -> Self {
        let rules = vec![if allowed { "+@all" } else { "-@all" }.into()];
        Self { allowed: vec![allowed; KNOWN.len()], first_arguments: Vec::new(), rules }
    }

    pub fn is_all(&self) -> bool {
        !self.allowed.contains(&false)
    }

    pub fn allows(&self, command: &Known, args: Args<'_>) -> bool {
        let is_given = |(number, argument): &(usize, String)| {
            *number == command.number
                && args.get(1).is_some_and(|given| given.eq_ignore_ascii_case(argument.as_bytes()))
        };
        self.allowed[command.number] || self.first_arguments.iter().any(is_given)
    }

    /// Allows or forbids `@category`, `command`, `command|subcommand` or `command|argument`.
    pub fn apply(&mut self, allows: bool, subject: &str) -> Result<(), &'static str> {
        let subject = subject.to_ascii_lowercase();
        match subject.strip_prefix('@') {
            Some("all") => {
                *self = Self::all(allows);
                return Ok(());
            }
            Some(category) if CATEGORIES.contains(&category) => {
                let is_member = |it: &&Description| catalog::categories(it).contains(&category);
                self.set(catalog::all().filter(is_member), allows);
            }
            Some(_) => return Err(UNKNOWN),
            None => self.apply_named(allows, &subject)?,
        }
        let is_overridden = |rule: &str| {
            rule[1..].strip_prefix(&subject).is_some_and(|it| it.is_empty() || it.starts_with('|'))
        };
        self.rules.retain(|rule| !is_overridden(rule));
        self.rules.push(format!("{}{subject}", if allows { '+' } else { '-' }));
        Ok(())
    }

    fn apply_named(&mut self, allows: bool, subject: &str) -> Result<(), &'static str> {
        let (word, second) = subject.split_once('|').map_or((subject, None), |(a, b)| (a, Some(b)));
        let absent = if ABSENT.contains(&word) { Ok(()) } else { Err(UNKNOWN) };
        let Some(family) = CATALOG.get(word) else { return absent };
        match (second, &family.alone) {
            (None, alone) => self.set(alone.iter().chain(&family.subcommands), allows),
            (Some(""), _) if allows => return Err(SYNTAX),
            (Some(second), _) if allows && second.contains('|') => {
                return Err("Allowing first-arg of a subcommand is not supported");
            }
            (Some(argument), Some(alone)) if family.subcommands.is_empty() => {
                if !allows {
                    return absent;
                }
                let entry = (Known::named(alone.name).number, argument.to_owned());
                if !self.first_arguments.contains(&entry) {
                    self.first_arguments.push(entry);
                }
            }
            (Some(_), _) => {
                let is_named = |it: &&Description| it.name.eq_ignore_ascii_case(subject);
                self.set([family.subcommands.iter().find(is_named).ok_or(UNKNOWN)?], allows);
            }
        }
        Ok(())
    }

    fn set<'a>(&mut self, commands: impl IntoIterator<Item = &'a Description>, allows: bool) {
        for command in commands {
            let number = Known::named(command.name).number;
            self.allowed[number] = allows;
            self.first_arguments.retain(|(other, _)| *other != number);
        }
    }

    pub fn describe(&self) -> String {
        self.rules.join(" ")
    }
}
