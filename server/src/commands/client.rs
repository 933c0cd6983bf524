//! CLIENT: a connection's own settings, and control of the others.

use std::sync::Arc;

use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::value::number::parse_int;
use evenkeel_engine::{Error, Result};

use super::{ANY, Call, ONE, SOME, builtins, help, shown};
use crate::client::{Record, Replies};
use crate::config::options::clients::Class;
use crate::config::syntax::Syntax;
use crate::server::Mail;

builtins! { Connection;
    /// Gives the connection's id.
    "CLIENT|ID"() => Local(id), [NoScript];
    /// Names the connection.
    "CLIENT|SETNAME"(name: ONE) => Local(set_name), [NoScript];
    /// Gives the connection's name.
    "CLIENT|GETNAME"() => Local(get_name), [NoScript];
    /// Notes the client library's LIB-NAME or LIB-VER.
    "CLIENT|SETINFO"(attribute: ONE, value: ONE) => Local(set_info), [NoScript];
    /// Describes the connection.
    "CLIENT|INFO"() => Local(info), [NoScript];
    /// Describes all connections, those of a TYPE, or those with given IDs.
    "CLIENT|LIST"(filter: ANY) => Local(list), [Admin, NoScript];
    /// Closes the connections that match ID, TYPE, USER, ADDR, LADDR, MAXAGE and SKIPME.
    "CLIENT|KILL"(filters: SOME) => Exclusive(kill), [Admin, NoScript];
    /// Ends a client's wait, as by TIMEOUT or with an ERROR.
    "CLIENT|UNBLOCK"(id: ONE, reason: ANY) => Exclusive(unblock), [Admin, NoScript];
    /// Turns replies ON or OFF, or SKIPs the next.
    "CLIENT|REPLY"(mode: ONE) => Local(reply), [NoScript];
    /// Exempts the connection from client eviction, as every connection is.
    "CLIENT|NO-EVICT"(switch: ONE) => Local(no_evict), [Admin, NoScript];
    /// Keeps the connection's commands from counting as uses of keys, for eviction.
    "CLIENT|NO-TOUCH"(switch: ONE) => Local(no_touch), [NoScript];
    /// Describes the subcommands.
    "CLIENT|HELP"() => Local(|_, out| help("CLIENT", out)), [];
}

const SWITCH: [(&str, bool); 2] = [("ON", true), ("OFF", false)];

fn id(call: &mut Call, out: &mut Reply) -> Result<()> {
    out.int(call.client.record.id);
    Ok(())
}

fn label(what: &str, text: &[u8]) -> Result<String> {
    if !text.iter().all(u8::is_ascii_graphic) {
        let fault = "cannot contain spaces, newlines or special characters.";
        return Err(Error::invalid(format!("{what} {fault}")));
    }
    Ok(String::from_utf8_lossy(text).into())
}

/// Checks a connection's name.
pub(super) fn name(text: &[u8]) -> Result<String> {
    label("Client names", text)
}

fn set_name(call: &mut Call, out: &mut Reply) -> Result<()> {
    call.client.record.labels.lock().name = name(&call.args[0])?;
    out.ok();
    Ok(())
}

fn get_name(call: &mut Call, out: &mut Reply) -> Result<()> {
    let labels = call.client.record.labels.lock();
    out.value(Some(labels.name.as_str()).filter(|name| !name.is_empty()));
    Ok(())
}

fn set_info(call: &mut Call, out: &mut Reply) -> Result<()> {
    let (attribute, labels) = (shown(&call.args[0]), &mut *call.client.record.labels.lock());
    let field = match attribute.to_ascii_lowercase().as_str() {
        "lib-name" => &mut labels.library_name,
        "lib-ver" => &mut labels.library_version,
        _ => return Err(Error::invalid(format!("Unrecognized option '{attribute}'"))),
    };
    *field = label(&attribute, &call.args[1])?;
    out.ok();
    Ok(())
}

fn describe(records: &[Arc<Record>], out: &mut Reply) {
    let mut text = String::new();
    records.iter().for_each(|record| record.describe(&mut text));
    out.verbatim(text);
}

fn info(call: &mut Call, out: &mut Reply) -> Result<()> {
    call.client.describe(&mut call.client.record.activity.lock());
    describe(std::slice::from_ref(&call.client.record), out);
    Ok(())
}

/// Every client, the caller's own record brought up to date.
fn everyone(call: &Call) -> Vec<Arc<Record>> {
    call.client.describe(&mut call.client.record.activity.lock());
    call.server.clients.lock().values().cloned().collect()
}

/// A kind of client. The link to the primary, of the kind `master`, is not listed among them.
fn class(word: &[u8]) -> Result<Option<Class>> {
    let name = shown(word);
    match Class::NAMES.parse(&name) {
        Ok(class) => Ok(Some(class)),
        Err(_) if name.eq_ignore_ascii_case("master") => Ok(None),
        Err(_) => Err(Error::invalid(format!("Unknown client type '{name}'"))),
    }
}

fn list(call: &mut Call, out: &mut Reply) -> Result<()> {
    let (mut records, mut args) = (everyone(call), call.args);
    if args.len() == 2 && args.accept("TYPE") {
        let class = class(&args[0])?;
        records.retain(|record| Some(record.activity.lock().class()) == class);
    } else if args.len() > 1 && args.accept("ID") {
        let ids = args.iter().map(parse_int).collect::<Option<Vec<_>>>();
        let place = |id: i64| records.binary_search_by_key(&(id as u64), |record| record.id).ok();
        let places = ids.ok_or(Error::invalid("Invalid client ID"))?.into_iter().filter_map(place);
        records = places.map(|place| records[place].clone()).collect();
    } else {
        args.finish()?;
    }
    describe(&records, out);
    Ok(())
}

fn kill(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let mut victims = everyone(call);
    if call.args.len() == 1 {
        victims.retain(|record| record.place.address.as_bytes() == &call.args[0]);
        victims.first().ok_or(Error::invalid("No such client"))?;
        out.ok();
    } else {
        filter(&mut victims, call)?;
        let names_link = call.args.len() == 2
            && call.args[0].eq_ignore_ascii_case(b"type")
            && class(&call.args[1])?.is_none();
        let link = call.server.replication.link().filter(|_| names_link);
        out.int(victims.len() + usize::from(link.is_some_and(|link| link.cut())));
    }
    for victim in victims {
        if victim.id == call.client.record.id {
            call.client.is_leaving = true;
        } else {
            call.server.clients.lock().remove(&victim.id);
            let key_wait = victim.activity.lock().key_wait;
            key_wait.into_iter().for_each(|wait| _ = session.cancel(wait));
            victim.post(Mail::Kill(victim.token));
        }
    }
    Ok(())
}

fn filter(records: &mut Vec<Arc<Record>>, call: &Call) -> Result<()> {
    let (args, own_id) = (call.args, call.client.record.id);
    let mut spares_caller = true;
    for (filter, value) in args.pairs() {
        match &filter.to_ascii_lowercase()[..] {
            b"id" => {
                let id = parse_int(value).filter(|id| *id > 0);
                let id = id.ok_or(Error::invalid("client-id should be greater than 0"))?;
                records.retain(|record| record.id == id as u64);
            }
            b"type" => {
                let class = class(value)?;
                records.retain(|record| Some(record.activity.lock().class()) == class);
            }
            b"maxage" => match parse_int(value) {
                Some(age_s @ 1..) => {
                    records.retain(|record| record.connected.elapsed().as_secs() >= age_s as u64);
                }
                Some(_) => return Err(Error::invalid("maxage should be greater than 0")),
                None => return Err(Error::invalid("maxage is not an integer or out of range")),
            },
            b"addr" => records.retain(|record| record.place.address.as_bytes() == value),
            b"laddr" => records.retain(|record| record.place.local_address.as_bytes() == value),
            b"user" if call.server.acl.find(value).is_some() => {
                records.retain(|record| record.labels.lock().user.as_bytes() == value);
            }
            b"user" => return Err(Error::invalid(format!("No such user '{}'", shown(value)))),
            b"skipme" if value.eq_ignore_ascii_case(b"yes") => spares_caller = true,
            b"skipme" if value.eq_ignore_ascii_case(b"no") => spares_caller = false,
            _ => return Err(Error::Syntax),
        }
    }
    records.retain(|record| !(spares_caller && record.id == own_id));
    if args.len().is_multiple_of(2) { Ok(()) } else { Err(Error::Syntax) }
}

fn unblock(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let id = call.int()? as u64;
    let with_error = call.args.choose(&[("TIMEOUT", false), ("ERROR", true)]).unwrap_or(false);
    let bad_reason = |_| Error::invalid("CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
    call.args.finish().map_err(bad_reason)?;
    let record = call.server.clients.lock().get(&id).cloned();
    let blocked = record.filter(|record| {
        let mut activity = record.activity.lock();
        let was_blocked = std::mem::take(&mut activity.is_blocked);
        was_blocked && activity.key_wait.is_none_or(|wait| session.cancel(wait))
    });
    if let Some(record) = &blocked {
        let withdrawn = record.activity.lock().key_wait;
        record.post(Mail::Unblock { token: record.token, withdrawn, with_error });
    }
    out.value(blocked.is_some());
    Ok(())
}

fn reply(call: &mut Call, out: &mut Reply) -> Result<()> {
    let modes = [("ON", Replies::On), ("OFF", Replies::Off), ("SKIP", Replies::SkipNext)];
    match call.args.choose(&modes).ok_or(Error::Syntax)? {
        Replies::SkipNext if call.client.replies == Replies::Off => {}
        mode => call.client.replies = mode,
    }
    out.ok();
    Ok(())
}

fn no_evict(call: &mut Call, out: &mut Reply) -> Result<()> {
    call.client.no_evict = call.args.choose(&SWITCH).ok_or(Error::Syntax)?;
    out.ok();
    Ok(())
}

fn no_touch(call: &mut Call, out: &mut Reply) -> Result<()> {
    call.client.no_touch = call.args.choose(&SWITCH).ok_or(Error::Syntax)?;
    out.ok();
    Ok(())
}
