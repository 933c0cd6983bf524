//! Greeting, authenticating and leaving.

use std::time::UNIX_EPOCH;

use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::{Protocol, Reply};
use evenkeel_engine::value::number::parse_int;
use evenkeel_engine::{Error, Result};

use super::{ANY, Call, ONE, SOME, builtins, client, shown};
use crate::acl::DEFAULT;
use crate::client::Replies;
use crate::server::REDIS_VERSION;

builtins! { Connection;
    /// Answers PONG, or the given message.
    "PING"(message: ANY) => Local(ping), [Fast, WhileSubscribed];
    /// Answers with the given message.
    "ECHO"(message: ONE) => Local(echo), [Fast];
    /// Gives the server's time, in seconds and microseconds.
    "TIME"() => Local(time), [Fast];
    /// Selects a database.
    "SELECT"(db: ONE) => Local(select), [Fast];
    /// Authenticates the connection.
    "AUTH"(credentials: SOME) => Local(auth), [Fast, NoAuth, NoScript];
    /// Chooses the protocol, may authenticate and name the connection, and describes the server.
    "HELLO"(options: ANY) => Local(hello), [Fast, NoAuth, NoScript];
    /// Puts the connection back in its first state.
    "RESET"() => Exclusive(reset), [Fast, NoAuth, Unqueued, WhileSubscribed, NoScript];
    /// Closes the connection once its replies are sent.
    "QUIT"(ignored: ANY) => Local(quit), [Fast, NoAuth, Unqueued, WhileSubscribed, NoScript];
    /// Is refused as Redis refuses it outside a cluster, which is how tools tell.
    "CLUSTER"(arguments: SOME) => Local(no_cluster), [];
    /// Is refused as Redis refuses it outside a cluster.
    "READONLY"() => Local(no_cluster), [Fast];
    /// Is refused as Redis refuses it outside a cluster.
    "READWRITE"() => Local(no_cluster), [Fast];
    /// Is refused as Redis refuses it outside a cluster.
    "ASKING"() => Local(no_cluster), [Fast];
}

fn no_cluster(_: &mut Call, _: &mut Reply) -> Result<()> {
    Err(Error::invalid("This instance has cluster support disabled"))
}

fn ping(call: &mut Call, out: &mut Reply) -> Result<()> {
    match call.args.get(0) {
        _ if call.args.len() > 1 => return Err(Error::arity("ping")),
        message if call.client.only_listens() => {
            out.value(vec![b"pong", message.unwrap_or_default()]);
        }
        Some(message) => out.bulk(message),
        None => out.status("PONG"),
    }
    Ok(())
}

fn echo(call: &mut Call, out: &mut Reply) -> Result<()> {
    out.bulk(call.word()?);
    Ok(())
}

fn time(_: &mut Call, out: &mut Reply) -> Result<()> {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default();
    out.value(vec![now.as_secs().to_string(), now.subsec_micros().to_string()]);
    Ok(())
}

fn select(call: &mut Call, out: &mut Reply) -> Result<()> {
    let range = "value is out of range, value must between -2147483648 and 2147483647";
    let db = i32::try_from(call.int()?).map_err(|_| Error::invalid(range))?;
    let db = usize::try_from(db).ok().filter(|db| *db < call.server.db.common().databases);
    call.client.db = db.ok_or(Error::NoSuchDatabase)?;
    out.ok();
    Ok(())
}

fn auth(call: &mut Call, out: &mut Reply) -> Result<()> {
    let args = call.args;
    match args.len() {
        1 if call.server.acl.default_user().needs_no_password() => {
            return Err(Error::invalid(
                "AUTH <password> called without any password configured for the default user. \
                 Are you sure your configuration is correct?",
            ));
        }
        1 => call.client.authenticate(call.server, "auth", DEFAULT.as_bytes(), &args[0])?,
        2 => call.client.authenticate(call.server, "auth", &args[0], &args[1])?,
        _ => return Err(Error::Syntax),
    }
    out.ok();
    Ok(())
}

fn hello(call: &mut Call, out: &mut Reply) -> Result<()> {
    let mut args = call.args;
    let protocol = match args.pop().map(parse_int) {
        None => call.client.protocol,
        Some(Some(2)) => Protocol::Resp2,
        Some(Some(3)) => Protocol::Resp3,
        Some(Some(_)) => return Err(Error::coded("NOPROTO unsupported protocol version")),
        Some(None) => {
            return Err(Error::invalid("Protocol version is not an integer or out of range"));
        }
    };
    let (mut credentials, mut name) = (None, None);
    while let Some(option) = args.get(0) {
        if args.len() > 2 && args.accept("AUTH") {
            credentials = args.split_off(2);
        } else if args.len() > 1 && args.accept("SETNAME") {
            name = args.pop().map(client::name).transpose()?;
        } else {
            return Err(Error::invalid(format!(
                "Syntax error in HELLO option '{}'",
                shown(option)
            )));
        }
    }
    if let Some(credentials) = credentials {
        call.client.authenticate(call.server, "hello", &credentials[0], &credentials[1])?;
    }
    if !call.client.authenticated {
        return Err(Error::coded(
            "NOAUTH HELLO must be called with the client already authenticated, otherwise the \
             HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and \
             select the RESP protocol version at the same time",
        ));
    }
    if let Some(name) = name {
        call.client.record.labels.lock().name = name;
    }
    (call.client.protocol, out.protocol) = (protocol, protocol);
    call.client.subscriber.iter().for_each(|subscriber| subscriber.inbox().set_protocol(protocol));
    greet(call.client.record.id, call.server.replication.link().is_some(), out);
    Ok(())
}

fn greet(id: u64, is_replica: bool, out: &mut Reply) {
    out.map(7);
    ["server", "redis", "version", REDIS_VERSION, "proto"].iter().for_each(|word| out.bulk(word));
    out.int(if out.is_resp3() { 3 } else { 2 });
    out.bulk("id");
    out.int(id);
    let role = if is_replica { "replica" } else { "master" };
    ["mode", "standalone", "role", role, "modules"].iter().for_each(|word| out.bulk(word));
    out.array(0);
}

fn reset(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let client = &mut *call.client;
    client.transaction.end(session);
    client.subscriber = None;
    (client.monitor, client.tracking) = (None, None);
    client.record.labels.lock().name.clear();
    (client.db, client.protocol, client.replies) = (0, Protocol::Resp2, Replies::On);
    (client.no_evict, client.no_touch) = (false, false);
    client.log_in(call.server.acl.default_user());
    client.authenticated = call.server.acl.is_open();
    out.status("RESET");
    Ok(())
}

fn quit(call: &mut Call, out: &mut Reply) -> Result<()> {
    call.client.is_leaving = true;
    out.ok();
    Ok(())
}
