//! DBCONFIG.

use std::thread;

use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::{Error, Result};
use parking_lot::Mutex;

use super::{ANY, Call, ONE, builtins, help, shown};
use crate::config::rules::{Assignments, RULES};
use crate::server::Server;

builtins! { Server;
    /// Gives a database's rules.
    "DBCONFIG|GET"(db: ONE) => Exclusive(get), [Admin, NoScript];
    /// Changes all of the given rules of a database, or none, and saves them for later starts.
    "DBCONFIG|SET"(db: ONE, name: ONE, value: ONE, more: ANY) => Exclusive(set), [Admin, NoMulti, NoScript];
    /// Drops a database's saved rules, so that those of the configuration apply.
    "DBCONFIG|RESET"(db: ONE) => Exclusive(reset), [Admin, NoMulti, NoScript];
    /// Describes the subcommands.
    "DBCONFIG|HELP"() => Local(|_, out| help("DBCONFIG", out)), [];
}

fn database(call: &mut Call, session: &mut Session) -> Result<usize> {
    session.tx(0).database(call.int()?)
}

fn get(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let db = database(call, session)?;
    let rules = session.rules(db);
    out.map(RULES.len());
    for rule in &RULES {
        out.bulk(rule.name);
        out.bulk((rule.show)(&rules));
    }
    Ok(())
}

fn set(call: &mut Call, session: &mut Session, _: &mut Reply) -> Result<()> {
    let (db, mut new) = (database(call, session)?, Assignments::default());
    while let Some(name) = call.args.pop().map(shown) {
        let value = call.args.pop().ok_or_else(|| format!("'{name}' needs a value"));
        let outcome = value.and_then(|value| new.set(db, &name, &shown(value)));
        outcome.map_err(|problem| Error::invalid(format!("DBCONFIG SET failed: {problem}")))?;
    }
    change_later(call, db, move |saved| saved.extend(&new));
    Ok(())
}

fn reset(call: &mut Call, session: &mut Session, _: &mut Reply) -> Result<()> {
    let db = database(call, session)?;
    change_later(call, db, move |saved| saved.forget(db));
    Ok(())
}

fn change_later(call: &mut Call, db: usize, edit: impl FnOnce(&mut Assignments) + Send + 'static) {
    let (server, deferred) = (call.server.clone(), call.defer().expect("it is never queued"));
    // A shard's thread makes no file call. If no thread starts, dropping `deferred` answers.
    let _ = thread::Builder::new().name("dbconfig".into()).spawn(move || {
        let outcome = change(&server, db, edit);
        deferred.answer(|out| _ = out.attempt(|out| outcome.map(|()| out.ok())));
    });
}

/// The file comes first, so that a failure changes nothing, and a crash cannot leave a database
/// that is said to persist but was dropped from the log.
fn change(server: &Server, db: usize, edit: impl FnOnce(&mut Assignments)) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let config = server.config();
    let failed = |error| Error::invalid(format!("cannot save the rules: {error}"));
    let mut saved = config.saved_rules().map_err(failed)?;
    edit(&mut saved);
    config.save_rules(&saved).map_err(failed)?;
    server.db.select(db)?.set_rules(config.rules_with(&saved).remove(&db).unwrap_or_default())
}
