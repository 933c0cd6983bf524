//! CONFIG.

use std::collections::BTreeMap;
use std::thread;

use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::value::glob;
use evenkeel_engine::{Error, Result};
use parking_lot::Mutex;

use super::{ANY, Call, ONE, SOME, builtins, help, shown};
use crate::config::{self, Change, Config, FIXED, Spec, Verdict, judge_foreign};
use crate::server::Server;

builtins! { Server;
    /// Gives the options that match patterns.
    "CONFIG|GET"(patterns: SOME) => Local(get), [Admin, NoScript];
    /// Changes all of the given options, or none.
    "CONFIG|SET"(name: ONE, value: ONE, more: ANY) => Exclusive(set), [Admin, NoScript];
    /// Saves the running options in the configuration file.
    "CONFIG|REWRITE"() => Local(rewrite), [Admin, NoScript];
    /// Zeroes the counters of INFO.
    "CONFIG|RESETSTAT"() => Exclusive(reset_stats), [Admin, NoScript];
    /// Describes the subcommands.
    "CONFIG|HELP"() => Local(|_, out| help("CONFIG", out)), [];
}

fn get(call: &mut Call, out: &mut Reply) -> Result<()> {
    let config = call.server.config();
    let mut values: BTreeMap<_, _> =
        FIXED.iter().map(|&(name, only)| (name, only.into())).collect();
    for spec in Spec::all() {
        values.extend(spec.names.iter().map(|name| (*name, (spec.show)(&config))));
    }
    let mut found = Vec::new();
    for pattern in call.args.iter() {
        let lowered = pattern.to_ascii_lowercase();
        let matching = values.extract_if(.., |name, _| glob::matches(&lowered, name.as_bytes()));
        // A name that is spelled out comes back as it was spelled.
        let spell =
            |name: &'static str| if name.as_bytes() == lowered { pattern } else { name.as_bytes() };
        found.extend(matching.map(|(name, value): (_, String)| (spell(name), value)));
    }
    out.map(found.len());
    for (name, value) in found {
        out.bulk(name);
        out.bulk(value);
    }
    Ok(())
}

fn failure(name: &str, problem: &str) -> Error {
    Error::invalid(format!("CONFIG SET failed (possibly related to argument '{name}') - {problem}"))
}

fn set(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    if !call.args.len().is_multiple_of(2) {
        return Err(Error::Syntax);
    }
    // The token keeps two of these apart.
    let before = call.server.config();
    let (mut after, mut changed) = (Config::clone(&before), Vec::<&Spec>::new());
    let mut ignored = Vec::new();
    for (name, value) in call.args.pairs() {
        let name = shown(name);
        let value = str::from_utf8(value).map_err(|_| failure(&name, "argument must be UTF-8"))?;
        let Some(spec) = Spec::find(&name) else {
            if is_ignored(&name, value)? {
                ignored.push(name);
            }
            continue;
        };
        let outcome = match spec.change {
            Change::AtStart => Err("can't set immutable config".into()),
            Change::Protected => Err("can't set protected config".into()),
            _ if changed.iter().any(|other| other.name() == spec.name()) => {
                Err("duplicate parameter".into())
            }
            _ => (spec.set)(&mut after, value, false),
        };
        outcome.map_err(|problem| failure(&name, &problem))?;
        changed.push(spec);
    }
    for (done, spec) in changed.iter().enumerate() {
        if let Err(problem) = spec.apply(call.server, &after) {
            changed[..done].iter().for_each(|spec| drop(spec.apply(call.server, &before)));
            return Err(failure(spec.name(), &problem));
        }
    }
    if changed.iter().any(|spec| matches!(spec.change, Change::Engine)) {
        session.configure(|settings| *settings = after.engine_settings());
        after.configure_pubsub(call.server.pubsub());
        crate::replication::apply(call.server, &after).map_err(Error::invalid)?;
    }
    // Not a `Change::Applied`: undoing that would drop the passwords that ACL SETUSER gave.
    if changed.iter().any(|spec| spec.name() == "requirepass") {
        call.server.acl.require_password(&after.network.password);
    }
    call.server.set_config(after);
    for name in ignored {
        tracing::warn!("CONFIG SET {name} has no effect: it tunes a mechanism of Redis");
    }
    out.ok();
    Ok(())
}

/// Judges a directive that is not an option.
fn is_ignored(name: &str, value: &str) -> Result<bool> {
    match judge_foreign(&name.to_ascii_lowercase(), value) {
        Some(Verdict::Holds) => Ok(false),
        Some(Verdict::Ignored) => Ok(true),
        Some(Verdict::Refused(reason)) => Err(failure(name, &reason)),
        None => Err(Error::invalid(format!(
            "Unknown option or number of arguments for CONFIG SET - '{name}'"
        ))),
    }
}

fn rewrite(call: &mut Call, out: &mut Reply) -> Result<()> {
    let Some(deferred) = call.defer() else { return save(call.server).map(|()| out.ok()) };
    let server = call.server.clone();
    // A shard's thread makes no file call. If no thread starts, dropping `deferred` answers.
    let _ = thread::Builder::new().name("config-rewrite".into()).spawn(move || {
        let outcome = save(&server);
        deferred.answer(|out| _ = out.attempt(|out| outcome.map(|()| out.ok())));
    });
    Ok(())
}

fn save(server: &Server) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let mut config = Config::clone(&server.config());
    config.users = crate::acl::file::declarations(&server.acl, &config);
    let path = config.file.as_ref();
    let path = path.ok_or(Error::invalid("The server is running without a config file"))?;
    let failed = |error| Error::invalid(format!("Rewriting config file: {error}"));
    config::rewrite(path, &config).map_err(failed)
}

fn reset_stats(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    // This catches the shards up, so that earlier commands are forgotten too.
    session.reset_counters();
    call.server.reset_stats();
    out.ok();
    Ok(())
}
