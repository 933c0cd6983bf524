//! Every command's description, in the terms that Redis's tools know.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use evenkeel_engine::args::Args;
use evenkeel_engine::commands::TABLE;
use evenkeel_engine::commands::spec::{Command, Flag, Group, KeyShape, Shape};
use evenkeel_engine::exec::meter::{Statistics, Totals};

use super::{BUILTINS, shown};

/// A command of the engine's or the server's, without its function.
pub type Description = Command<()>;

/// The commands whose names start with one word.
#[derive(Default)]
pub struct Family {
    /// The command that the word names by itself.
    pub alone: Option<Description>,
    /// Those named by a second word.
    pub subcommands: Vec<Description>,
}

/// Every command, by the first word of its name in lower case.
pub static CATALOG: LazyLock<BTreeMap<String, Family>> = LazyLock::new(|| {
    let data = TABLE.commands().iter().map(|command| command.description());
    let mut catalog = BTreeMap::<String, Family>::new();
    for command in data.chain(BUILTINS.commands().iter().map(|builtin| builtin.description())) {
        let word = command.name.split('|').next().unwrap_or_default();
        let family = catalog.entry(word.to_ascii_lowercase()).or_default();
        match command.name_words {
            1 => family.alone = Some(command),
            _ => family.subcommands.push(command),
        }
    }
    catalog
});

/// Every command and subcommand.
pub fn all() -> impl Iterator<Item = &'static Description> {
    CATALOG.values().flat_map(|family| family.alone.iter().chain(&family.subcommands))
}

/// The command that `args` name, even if their number is wrong.
pub fn named_by(args: Args<'_>) -> Option<&'static Description> {
    let family = CATALOG.get(&shown(args.get(0)?).to_ascii_lowercase())?;
    let is_named = |command: &&Description| {
        let words = command.name.split('|').nth(1).zip(args.get(1));
        words.is_some_and(|(known, given)| given.eq_ignore_ascii_case(known.as_bytes()))
    };
    family.subcommands.iter().find(is_named).or(family.alone.as_ref())
}

/// The commands that have figures, each with its name in lower case.
pub fn used(statistics: &Statistics) -> impl Iterator<Item = (String, &Totals)> {
    let figures = |command: &Description| {
        let totals = statistics.commands.get(&command.number())?;
        Some((command.name.to_ascii_lowercase(), totals))
    };
    all().filter_map(figures)
}

/// A group's name in COMMAND DOCS, and its ACL category if it has one.
pub fn group_names(group: Group) -> (&'static str, Option<&'static str>) {
    let same = |name| (name, Some(name));
    match group {
        Group::Generic => ("generic", Some("keyspace")),
        Group::String => same("string"),
        Group::Bitmap => same("bitmap"),
        Group::HyperLogLog => same("hyperloglog"),
        Group::List => same("list"),
        Group::Set => same("set"),
        Group::SortedSet => ("sorted-set", Some("sortedset")),
        Group::Geo => same("geo"),
        Group::Hash => same("hash"),
        Group::Stream => same("stream"),
        Group::PubSub => same("pubsub"),
        Group::Transactions => ("transactions", Some("transaction")),
        Group::Scripting => same("scripting"),
        Group::Connection => same("connection"),
        Group::Server => ("server", None),
    }
}

fn only_reads(command: &Description) -> bool {
    use Group::{Connection, PubSub, Scripting, Server, Transactions};
    let is_on_data = match command.group {
        Connection | PubSub | Scripting | Transactions => false,
        Server => {
            matches!(command.name, "DBSIZE" | "LOLWUT") || key_params(command).next().is_some()
        }
        _ => !command.is(Flag::Admin) || key_params(command).next().is_some(),
    };
    is_on_data && !command.is(Flag::Writes) && !command.name.ends_with("|HELP")
}

/// Whether a script writes is up to the script.
fn always_writes(command: &Description) -> bool {
    command.is(Flag::Writes) && (command.group != Group::Scripting || command.name_words > 1)
}

fn present<const N: usize>(names: [(bool, &'static str); N]) -> impl Iterator<Item = &'static str> {
    names.into_iter().filter_map(|(is_present, name)| is_present.then_some(name))
}

/// Its flags, as COMMAND shows them.
pub fn flags(command: &Description) -> Vec<&'static str> {
    let moves =
        |(_, shape): (_, Shape)| matches!(shape.keys, KeyShape::Counted | KeyShape::Found(_));
    let flags = present([
        (always_writes(command), "write"),
        (only_reads(command) || command.name.ends_with("_RO"), "readonly"),
        (command.is(Flag::DenyOom), "denyoom"),
        (command.is(Flag::Admin), "admin"),
        (command.group == Group::PubSub && command.name_words == 1, "pubsub"),
        (command.is(Flag::NoScript), "noscript"),
        (command.is(Flag::Blocking), "blocking"),
        (command.is(Flag::Loading), "loading"),
        (command.is(Flag::Fast), "fast"),
        (command.is(Flag::NoAuth), "no_auth"),
        (command.is(Flag::NoMulti), "no_multi"),
        (key_params(command).any(moves), "movablekeys"),
    ]);
    flags.collect()
}

/// Its ACL categories, without their `@`.
pub fn categories(command: &Description) -> Vec<&'static str> {
    let is_on_keyspace = command.is(Flag::Writes) || command.name == "DBSIZE";
    let general = present([
        (command.group == Group::Server && is_on_keyspace, "keyspace"),
        (only_reads(command), "read"),
        (always_writes(command), "write"),
    ]);
    let special = present([
        (command.is(Flag::Admin), "admin"),
        (command.is(Flag::Fast), "fast"),
        (!command.is(Flag::Fast), "slow"),
        (command.is(Flag::Blocking), "blocking"),
        (command.is(Flag::Admin) || command.is(Flag::Dangerous), "dangerous"),
    ]);
    // Rules written for Redis must mean the same here, also where its categories follow no rule.
    let of_group = group_names(command.group).1;
    let own = match command.name {
        "SORT" | "SORT_RO" => &["set", "sortedset", "list"],
        "PUBSUB|HELP" | "CLUSTER" | "TIME" => &[][..],
        "LASTSAVE" | "ROLE" => &["admin"],
        "WAIT" | "WAITAOF" => &["connection", "blocking"],
        _ => of_group.as_slice(),
    };
    let mut all = Vec::from_iter(general.chain(own.iter().copied()).chain(special));
    all.dedup();
    all
}

/// The parameters that hold keys, each with its position if the earlier ones are at their shortest.
pub fn key_params(command: &Description) -> impl Iterator<Item = (usize, Shape)> {
    let placed = command.params.iter().scan(command.name_words, |position, (_, shape)| {
        Some((std::mem::replace(position, *position + shape.least), *shape))
    });
    placed.filter(|(_, shape)| !matches!(shape.keys, KeyShape::None))
}

/// Its first key, its last (negative counts from the end) and the step, as far as those are fixed.
pub fn key_range(command: &Description) -> [i64; 3] {
    let mut range = [0; 3];
    for (position, shape) in key_params(command) {
        let first = if range[0] == 0 { position as i64 } else { range[0] };
        range = match shape.keys {
            KeyShape::One => [first, position as i64, 1],
            KeyShape::Every(step) => {
                let later = command.arity.unsigned_abs() as usize - position - shape.least;
                [first, -1 - later as i64, step as i64]
            }
            _ => break,
        };
    }
    range
}
