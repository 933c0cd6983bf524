//! ACL.

use std::path::Path;
use std::thread;

use evenkeel_engine::reply::Reply;
use evenkeel_engine::{Error, Result};
use parking_lot::Mutex;
use ring::rand::{SecureRandom, SystemRandom};

use super::catalog::{self, CATALOG};
use super::{ANY, Call, Found, ONE, SOME, builtins, help, shown};
use crate::acl::{CATEGORIES, DEFAULT, Selector, User, file, hex};
use crate::server::Server;

builtins! { Server;
    /// Creates a user or changes it, by all of the rules or by none.
    "ACL|SETUSER"(user: ONE, rules: ANY) => Exclusive(|call, _, out| set_user(call, out)), [Admin, NoScript];
    /// Removes users, and closes their connections.
    "ACL|DELUSER"(users: SOME) => Exclusive(|call, _, out| delete_users(call, out)), [Admin, NoScript];
    /// Describes a user.
    "ACL|GETUSER"(user: ONE) => Local(get_user), [Admin, NoScript];
    /// Gives every user's rules, as an ACL file has them.
    "ACL|LIST"() => Local(|call, out| list(call, User::describe, out)), [Admin, NoScript];
    /// Gives every user's name.
    "ACL|USERS"() => Local(|call, out| list(call, |user| user.name.clone(), out)), [Admin, NoScript];
    /// Gives the name of the connection's user.
    "ACL|WHOAMI"() => Local(who_am_i), [NoScript];
    /// Gives the categories, or the commands in one.
    "ACL|CAT"(category: ANY) => Local(categories), [NoScript];
    /// Says whether a user may run a command, without running it.
    "ACL|DRYRUN"(user: ONE, command: SOME) => Local(dry_run), [Admin, NoScript];
    /// Makes a random password, of 256 bits or as many as given.
    "ACL|GENPASS"(bits: ANY) => Local(generate_password), [NoScript];
    /// Gives the latest refusals, ten or as many as given, or forgets them on RESET.
    "ACL|LOG"(count: ANY) => Local(log), [Admin, NoScript];
    /// Replaces all users with those of the ACL file, unless it has a fault.
    "ACL|LOAD"() => Local(|call, _| with_file(call, load)), [Admin, NoScript, NoMulti];
    /// Writes all users to the ACL file.
    "ACL|SAVE"() => Local(|call, _| with_file(call, save)), [Admin, NoScript, NoMulti];
    /// Describes the subcommands.
    "ACL|HELP"() => Local(|_, out| help("ACL", out)), [];
}

fn set_user(call: &mut Call, out: &mut Reply) -> Result<()> {
    let all_channels = call.server.config().access.all_channels;
    let blank = User::blank(call.word()?, all_channels).map_err(Error::invalid)?;
    let existed = call.server.acl.edit(blank, |user| user.apply(call.args.iter(), all_channels));
    if existed.map_err(|error| Error::invalid(error.to_string()))? {
        call.server.review_clients();
    }
    out.ok();
    Ok(())
}

fn delete_users(call: &mut Call, out: &mut Reply) -> Result<()> {
    if call.args.iter().any(|name| name == DEFAULT.as_bytes()) {
        return Err(Error::invalid("The 'default' user cannot be removed"));
    }
    let names = call.args.iter().filter_map(|name| str::from_utf8(name).ok());
    out.int(names.filter(|name| call.server.acl.remove(name)).count());
    call.server.review_clients();
    Ok(())
}

fn get_user(call: &mut Call, out: &mut Reply) -> Result<()> {
    let Some(user) = call.server.acl.find(&call.args[0]) else {
        out.null();
        return Ok(());
    };
    let write = |selector: &Selector, out: &mut Reply| {
        for (name, text) in selector.fields() {
            out.bulk(name);
            out.bulk(text);
        }
    };
    let (own, others, flags) = (&user.selectors[0], &user.selectors[1..], user.flags());
    out.map(3 + own.fields().len());
    out.bulk("flags");
    out.set(flags.len());
    flags.iter().for_each(|flag| out.bulk(flag));
    out.bulk("passwords");
    out.value(user.hashes.clone());
    write(own, out);
    out.bulk("selectors");
    out.array(others.len());
    for selector in others {
        out.map(selector.fields().len());
        write(selector, out);
    }
    Ok(())
}

fn list(call: &mut Call, show: fn(&User) -> String, out: &mut Reply) -> Result<()> {
    out.value(Vec::from_iter(call.server.acl.all().iter().map(|user| show(user))));
    Ok(())
}

fn who_am_i(call: &mut Call, out: &mut Reply) -> Result<()> {
    out.bulk(&call.client.login.user().name);
    Ok(())
}

/// Whether a subcommand's one optional argument is there.
fn has_argument(call: &Call, subcommand: &str) -> Result<bool> {
    match call.args.len() {
        count @ (0 | 1) => Ok(count == 1),
        _ => Err(Error::invalid(format!(
            "unknown subcommand or wrong number of arguments for '{subcommand}'. Try ACL HELP."
        ))),
    }
}

fn categories(call: &mut Call, out: &mut Reply) -> Result<()> {
    if !has_argument(call, "cat")? {
        out.value(CATEGORIES.to_vec());
        return Ok(());
    }
    let name = shown(&call.args[0]);
    let category = CATEGORIES.iter().find(|known| known.eq_ignore_ascii_case(&name));
    let category = category.ok_or_else(|| Error::invalid(format!("Unknown category '{name}'")))?;
    let members = catalog::all().filter(|it| catalog::categories(it).contains(category));
    out.value(Vec::from_iter(members.map(|command| command.name.to_ascii_lowercase())));
    Ok(())
}

fn dry_run(call: &mut Call, out: &mut Reply) -> Result<()> {
    let mut args = call.args;
    let name = args.pop().unwrap_or_default();
    let unknown = |what, word| Error::invalid(format!("{what} '{}' not found", shown(word)));
    let user = call.server.acl.find(name).ok_or_else(|| unknown("User", name))?;
    let word = args.get(0).unwrap_or_default();
    if !CATALOG.contains_key(&shown(word).to_ascii_lowercase()) {
        return Err(unknown("Command", word));
    }
    match user.check(Found::lookup(args)?.name(), args, call.client.db) {
        Ok(()) => out.ok(),
        Err(denial) => out.bulk(denial.explain(&user.name)),
    }
    Ok(())
}

fn generate_password(call: &mut Call, out: &mut Reply) -> Result<()> {
    let bits = if has_argument(call, "genpass")? { call.int()? } else { 256 };
    let Ok(bits @ 1..=4096) = usize::try_from(bits) else {
        return Err(Error::invalid(
            "ACL GENPASS argument must be the number of bits for the output password, a positive \
             number up to 4096",
        ));
    };
    let mut bytes = vec![0; bits.div_ceil(8)];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::invalid("getrandom failed"))?;
    out.bulk(&hex(&bytes)[..bits.div_ceil(4)]);
    Ok(())
}

fn log(call: &mut Call, out: &mut Reply) -> Result<()> {
    let has_argument = has_argument(call, "log")?;
    if call.args.accept("RESET") {
        call.server.acl.log.lock().clear();
        out.ok();
    } else {
        let count = if has_argument { call.int()? } else { 10 };
        call.server.acl.log.lock().write(count.max(0) as usize, out);
    }
    Ok(())
}

/// Runs `job` on a thread of its own, as a shard's thread makes no file call.
fn with_file(call: &mut Call, job: fn(&Server, &Path) -> Result<(), String>) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let Some(path) = call.server.config().access.file.clone() else {
        return Err(Error::invalid(
            "This Redis instance is not configured to use an ACL file. You may want to specify \
             users via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have \
             a Redis configuration file set) in order to store users in the Redis configuration.",
        ));
    };
    let (deferred, server) = (call.defer().expect("MULTI refuses it"), call.server.clone());
    // If no thread starts, dropping `deferred` answers.
    let _ = thread::Builder::new().name("acl-file".into()).spawn(move || {
        let _turn = ONE_AT_A_TIME.lock();
        let outcome = job(&server, &path).map_err(Error::invalid);
        deferred.answer(|out| _ = out.attempt(|out| outcome.map(|()| out.ok())));
    });
    Ok(())
}

fn load(server: &Server, _: &Path) -> Result<(), String> {
    let users = file::configured(&server.config());
    server.acl.replace_all(users.map_err(|problem| format!("{problem}. No user has changed."))?);
    server.review_clients();
    Ok(())
}

fn save(server: &Server, path: &Path) -> Result<(), String> {
    file::save(&server.acl, path).map_err(|error| format!("aclfile {}: {error}", path.display()))
}
