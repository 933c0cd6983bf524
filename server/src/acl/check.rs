//! Whether a user may run a command with given arguments.

use std::collections::BTreeSet;

use evenkeel_engine::Error;
use evenkeel_engine::args::Args;
use evenkeel_engine::commands::spec::{Flag, Group};
use evenkeel_engine::pubsub::{Scope, Subscriber};
use evenkeel_engine::tx::Rights;
use evenkeel_engine::value::number::parse_int;

use super::commands::Known;
use super::{Selector, User};
use crate::commands::shown;

/// What a user lacks. Of several selectors' reasons, the one latest in this list is reported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Reason {
    Database,
    Command,
    Key,
    Channel,
    Password,
}

/// Why a command may not run.
#[derive(Clone, Copy)]
pub struct Denial<'a> {
    /// What is lacking.
    pub reason: Reason,
    command: &'static str,
    /// The argument at fault, if there is one.
    argument: Option<&'a [u8]>,
}

impl Denial<'_> {
    /// The command, key, channel or database that was refused.
    pub fn object(&self) -> Vec<u8> {
        self.argument.map_or_else(|| self.command.to_ascii_lowercase().into(), Vec::from)
    }

    /// The refusal in full, for an operator.
    pub fn explain(&self, user: &str) -> String {
        let object = shown(&self.object());
        let action = match self.reason {
            Reason::Database => format!("access database {object}"),
            Reason::Key => format!("access the '{object}' key"),
            Reason::Channel => format!("access the '{object}' channel"),
            Reason::Command | Reason::Password => format!("run the '{object}' command"),
        };
        format!("User {user} has no permissions to {action}")
    }

    /// The refusal as the client gets it, which names no key or channel.
    pub fn summary(&self, user: &str) -> String {
        match self.reason {
            Reason::Database => "No permissions to access database".into(),
            Reason::Key => "No permissions to access a key".into(),
            Reason::Channel => "No permissions to access a channel".into(),
            Reason::Command | Reason::Password => self.explain(user),
        }
    }
}

impl User {
    /// Checks a whole command, whose declared name is `name`, in database `db`.
    pub fn check<'a>(&self, name: &str, args: Args<'a>, db: usize) -> Result<(), Denial<'a>> {
        let command = Known::named(name);
        if command.description.is(Flag::NoAuth) {
            return Ok(());
        }
        let mut furthest = (Reason::Database, None);
        for selector in &self.selectors {
            match selector.check(command, args, db) {
                Ok(()) => return Ok(()),
                Err(fault) => furthest = furthest.max(fault),
            }
        }
        let argument = furthest.1.and_then(|position| args.get(position));
        Err(Denial { reason: furthest.0, command: command.description.name, argument })
    }

    /// SORT's patterns reach keys that no argument names, so they need the right to read all.
    pub(super) fn check_patterns(
        &self,
        name: &str,
        args: Args<'_>,
        db: usize,
    ) -> Result<(), Error> {
        let reads_all = |it: &Selector| {
            it.allows_all_keys(READ) && it.check(Known::named(name), args, db).is_ok()
        };
        if !matches!(name, "SORT" | "SORT_RO") || self.selectors.iter().any(reads_all) {
            return Ok(());
        }
        let mut options = args;
        options.split_off(2);
        while !options.is_empty() {
            let option = options.choose(&[("BY", "BY"), ("GET", "GET"), ("STORE", "STORE")]);
            match (option, options.pop().unwrap_or_default()) {
                (Some(option @ ("BY" | "GET")), pattern)
                    if option == "GET" || pattern.contains(&b'*') =>
                {
                    return Err(Error::invalid(format!(
                        "{option} option of SORT denied due to insufficient ACL permissions."
                    )));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether it may hold all of these subscriptions.
    pub fn may_keep(&self, subscriber: &Subscriber) -> bool {
        Scope::ALL.into_iter().all(|scope| {
            let is_pattern = matches!(scope, Scope::Pattern);
            let is_allowed =
                |name: &[u8]| self.selectors.iter().any(|it| it.allows_channel(name, is_pattern));
            subscriber.names(scope).iter().all(|name| is_allowed(name))
        })
    }
}

const READ: Rights = Rights { reads: true, writes: false };

/// A reason, and the position of the argument at fault.
type Fault = (Reason, Option<usize>);

impl Selector {
    fn check(&self, command: &Known, args: Args<'_>, db: usize) -> Result<(), Fault> {
        if let Some(allowed) = self.databases() {
            check_databases(allowed, command, args, db).map_err(|at| (Reason::Database, at))?;
        }
        if !self.commands.allows(command, args) {
            return Err((Reason::Command, None));
        }
        let (description, mut refused) = (command.description, None);
        if rights_to_all_keys(description.name).is_some_and(|all| !self.allows_all_keys(all)) {
            return Err((Reason::Key, None));
        }
        description.for_each_key(args, |position, declared| {
            let needed = rights(description.name, args, declared);
            if refused.is_none() && !self.allows_key(&args[position], needed) {
                refused = Some((Reason::Key, Some(position)));
            }
        });
        if description.group == Group::PubSub {
            let (mut channels, is_pattern) = match description.name {
                "PUBLISH" | "SPUBLISH" => (1..2, false),
                "SUBSCRIBE" | "SSUBSCRIBE" => (1..args.len(), false),
                "PSUBSCRIBE" => (1..args.len(), true),
                _ => (0..0, false),
            };
            let position = channels.find(|at| !self.allows_channel(&args[*at], is_pattern));
            refused = refused.or(position.map(|at| (Reason::Channel, Some(at))));
        }
        refused.map_or(Ok(()), Err)
    }
}

/// The rights that a command needs to every key, as it may reach any and names none.
pub(super) fn rights_to_all_keys(name: &str) -> Option<Rights> {
    match name {
        "DELMATCH" => Some(Rights { reads: false, writes: true }),
        "KEYSTATS|PREFIXES" | "KEYSTATS|BIG" | "KEYSTATS|HOT" => Some(READ),
        _ => None,
    }
}

/// The rights that a command needs to its keys, where they are not the declared ones.
fn rights(name: &str, args: Args<'_>, declared: Rights) -> Rights {
    let has = |from, word: &[u8]| args.iter().skip(from).any(|it| it.eq_ignore_ascii_case(word));
    match name {
        "SET" => Rights { reads: has(3, b"GET"), ..declared },
        "BITFIELD" => Rights { writes: has(2, b"SET") || has(2, b"INCRBY"), ..declared },
        "XREADGROUP" => Rights { writes: false, ..declared },
        _ => declared,
    }
}

/// The error is the position of the argument that names a forbidden database, if one does.
fn check_databases(
    allowed: &BTreeSet<i64>,
    command: &Known,
    args: Args<'_>,
    db: usize,
) -> Result<(), Option<usize>> {
    let named = |position: usize| {
        let number = parse_int(&args[position]).filter(|number| allowed.contains(number));
        number.map(drop).ok_or(Some(position))
    };
    match command.description.name {
        "SELECT" => return named(1),
        "DBCONFIG|GET" | "DBCONFIG|SET" | "DBCONFIG|RESET" => return named(2),
        "SWAPDB" => return named(1).and(named(2)),
        "FLUSHALL" | "FUNCTION|FLUSH" => return Err(None),
        "MOVE" => named(2)?,
        "COPY" => (4..args.len())
            .filter(|at| args[at - 1].eq_ignore_ascii_case(b"DB"))
            .try_for_each(named)?,
        _ => {}
    }
    if command.uses_database && !allowed.contains(&(db as i64)) { Err(None) } else { Ok(()) }
}
