//! COMMAND: what clients and proxies ask about commands.

use evenkeel_engine::commands::TABLE;
use evenkeel_engine::commands::spec::{KeyShape, Shape};
use evenkeel_engine::reply::{Reply, Status};
use evenkeel_engine::tx::Rights;
use evenkeel_engine::value::glob;
use evenkeel_engine::{Error, Result};

use super::catalog::{self, CATALOG, Description};
use super::{ANY, BUILTINS as SERVER_TABLE, Call, Found, SOME, builtins, help};

builtins! { Connection;
    /// Describes every command.
    "COMMAND"(subcommand: ANY) => Local(info), [];
    /// Counts the commands.
    "COMMAND|COUNT"() => Local(count), [];
    /// Names the commands, or those that FILTERBY a PATTERN, ACLCAT or MODULE.
    "COMMAND|LIST"(filter: ANY) => Local(list), [];
    /// Gives the arity, flags and key positions of the named commands, or of all.
    "COMMAND|INFO"(names: ANY) => Local(info), [];
    /// Gives the summary and parameters of the named commands, or of all.
    "COMMAND|DOCS"(names: ANY) => Local(docs), [];
    /// Picks the keys out of a whole command.
    "COMMAND|GETKEYS"(command: SOME) => Local(|call, out| keys(call, false, out)), [];
    /// Picks the keys out of a whole command, each with what is done to it.
    "COMMAND|GETKEYSANDFLAGS"(command: SOME) => Local(|call, out| keys(call, true, out)), [];
    /// Describes the subcommands.
    "COMMAND|HELP"() => Local(|_, out| help("COMMAND", out)), [];
}

/// A command, a subcommand, or a word that only has subcommands.
struct Entry {
    name: String,
    command: Option<&'static Description>,
    subcommands: &'static [Description],
}

impl Entry {
    fn of(command: &'static Description) -> Self {
        Self { name: command.name.to_ascii_lowercase(), command: Some(command), subcommands: &[] }
    }

    fn find(name: &[u8]) -> Option<Self> {
        let name = str::from_utf8(name).ok()?.to_ascii_lowercase();
        if let Some((word, _)) = name.split_once('|') {
            let mut subcommands = CATALOG.get(word)?.subcommands.iter();
            return subcommands.find(|it| it.name.eq_ignore_ascii_case(&name)).map(Self::of);
        }
        let family = CATALOG.get(&name)?;
        Some(Self { name, command: family.alone.as_ref(), subcommands: &family.subcommands })
    }

    /// Those that the call names, or all.
    fn asked(call: &Call) -> Vec<Option<Self>> {
        match call.args.len() {
            0 => CATALOG.keys().map(|name| Self::find(name.as_bytes())).collect(),
            _ => call.args.iter().map(Self::find).collect(),
        }
    }

    fn info(&self, out: &mut Reply) {
        out.array(10);
        out.bulk(&self.name);
        out.int(self.command.map_or(-2, |command| command.arity));
        statuses("", &self.command.map(catalog::flags).unwrap_or_default(), out);
        self.command.map_or([0; 3], catalog::key_range).into_iter().for_each(|it| out.int(it));
        statuses("@", &self.command.map_or(vec!["slow"], catalog::categories), out);
        out.set(0);
        let key_params: Vec<_> = self.command.into_iter().flat_map(catalog::key_params).collect();
        out.set(key_params.len());
        let arity = self.command.map_or(0, |command| command.arity.unsigned_abs() as usize);
        key_params
            .iter()
            .for_each(|(at, shape)| key_spec(*at, shape, arity - at - shape.least, out));
        out.set(self.subcommands.len());
        self.subcommands.iter().for_each(|subcommand| Self::of(subcommand).info(out));
    }

    fn docs(&self, out: &mut Reply) {
        let params = self.command.map_or(&[][..], |command| command.params);
        let group = self.command.or(self.subcommands.first()).map(|command| command.group);
        out.bulk(&self.name);
        out.map(2 + usize::from(!params.is_empty()) + usize::from(!self.subcommands.is_empty()));
        words(&["summary", self.command.map_or("Takes a subcommand.", |command| command.doc)], out);
        words(&["group", group.map_or("", |group| catalog::group_names(group).0)], out);
        if !params.is_empty() {
            out.bulk("arguments");
            out.array(params.len());
            params.iter().for_each(|(name, shape)| param_docs(name, shape, out));
        }
        if !self.subcommands.is_empty() {
            out.bulk("subcommands");
            out.map(self.subcommands.len());
            self.subcommands.iter().for_each(|subcommand| Self::of(subcommand).docs(out));
        }
    }
}

fn words(words: &[&str], out: &mut Reply) {
    words.iter().for_each(|word| out.bulk(word));
}

fn statuses(prefix: &str, names: &[&str], out: &mut Reply) {
    out.set(names.len());
    names.iter().for_each(|name| out.status(&[prefix, name].concat()));
}

fn numbers(pairs: &[(&str, i64)], out: &mut Reply) {
    out.map(pairs.len());
    for (name, number) in pairs {
        out.bulk(name);
        out.int(*number);
    }
}

fn key_flags(rights: Rights) -> &'static [&'static str] {
    match (rights.reads, rights.writes) {
        (true, true) => &["RW", "access", "update"],
        (false, true) => &["RW", "update"],
        (_, false) => &["RO", "access"],
    }
}

/// Where one parameter's keys are, when `later` arguments must follow it.
fn key_spec(position: usize, shape: &Shape, later: usize, out: &mut Reply) {
    let range = |last, step| ("range", vec![("lastkey", last), ("keystep", step), ("limit", 0)]);
    let index = ("index", vec![("index", position as i64)]);
    let (search, finding) = match shape.keys {
        KeyShape::One => (index, range(0, 1)),
        KeyShape::Every(step) => (index, range(-1 - later as i64, step as i64)),
        KeyShape::Counted => {
            (index, ("keynum", vec![("keynumidx", 0), ("firstkey", 1), ("keystep", 1)]))
        }
        KeyShape::Found(_) | KeyShape::None => (("unknown", vec![]), ("unknown", vec![])),
    };
    out.map(3);
    out.bulk("flags");
    statuses("", key_flags(shape.rights), out);
    for (step, (kind, spec)) in [("begin_search", search), ("find_keys", finding)] {
        out.bulk(step);
        out.map(2);
        words(&["type", kind, "spec"], out);
        numbers(&spec, out);
    }
}

fn param_docs(name: &str, shape: &Shape, out: &mut Reply) {
    let is_key = matches!(shape.keys, KeyShape::One | KeyShape::Every(1));
    let flags = [(shape.least == 0, Status("optional")), (!shape.exact, Status("multiple"))];
    out.map(3);
    words(&["name", name, "type", if is_key { "key" } else { "string" }, "flags"], out);
    out.value(Vec::from_iter(flags.into_iter().filter_map(|(has, flag)| has.then_some(flag))));
}

fn count(_: &mut Call, out: &mut Reply) -> Result<()> {
    out.int(CATALOG.len());
    Ok(())
}

fn list(call: &mut Call, out: &mut Reply) -> Result<()> {
    let containers = CATALOG.iter().filter(|(_, family)| family.alone.is_none());
    let containers = containers.map(|(name, _)| (name.clone(), vec!["slow"]));
    let commands = catalog::all().map(|it| (it.name.to_ascii_lowercase(), catalog::categories(it)));
    let (mut entries, mut args) = (containers.chain(commands).collect::<Vec<_>>(), call.args);
    if args.len() == 3 && args.accept("FILTERBY") {
        let wanted = args[1].to_ascii_lowercase();
        match &args[0].to_ascii_lowercase()[..] {
            b"pattern" => entries.retain(|(name, _)| glob::matches(&wanted, name.as_bytes())),
            b"aclcat" => entries.retain(|(_, all)| all.iter().any(|it| it.as_bytes() == wanted)),
            b"module" => entries.clear(),
            _ => return Err(Error::Syntax),
        }
    } else {
        args.finish()?;
    }
    out.value(Vec::from_iter(entries.into_iter().map(|(name, _)| name)));
    Ok(())
}

fn info(call: &mut Call, out: &mut Reply) -> Result<()> {
    let entries = Entry::asked(call);
    out.array(entries.len());
    for entry in entries {
        match entry {
            Some(entry) => entry.info(out),
            None => out.null(),
        }
    }
    Ok(())
}

fn docs(call: &mut Call, out: &mut Reply) -> Result<()> {
    let entries: Vec<_> = Entry::asked(call).into_iter().flatten().collect();
    out.map(entries.len());
    entries.iter().for_each(|entry| entry.docs(out));
    Ok(())
}

fn keys(call: &mut Call, with_flags: bool, out: &mut Reply) -> Result<()> {
    let args = call.args;
    let command = match Found::lookup(args) {
        Ok(Found::Data(command)) => command.description(),
        Ok(Found::Builtin(builtin)) => builtin.description(),
        Err(_) if TABLE.lookup(args).is_none() && SERVER_TABLE.lookup(args).is_none() => {
            return Err(Error::invalid("Invalid command specified"));
        }
        Err(_) => return Err(Error::invalid("Invalid number of arguments specified for command")),
    };
    if catalog::key_params(&command).next().is_none() {
        return Err(Error::invalid("The command has no key arguments"));
    }
    let mut keys = Vec::new();
    command.for_each_key(args, |position, rights| keys.push((position, rights)));
    if keys.is_empty() && command.group != evenkeel_engine::commands::spec::Group::Scripting {
        return Err(Error::invalid("Invalid arguments specified for command"));
    }
    out.array(keys.len());
    for (position, rights) in keys {
        if with_flags {
            out.array(2);
        }
        out.bulk(&args[position]);
        if with_flags {
            statuses("", key_flags(rights), out);
        }
    }
    Ok(())
}
