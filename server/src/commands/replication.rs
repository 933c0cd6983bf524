//! Choosing a primary, being followed, and waiting for replicas.

use std::sync::Arc;
use std::time::Duration;

use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::value::number::parse_int;
use evenkeel_engine::{Error, Result};

use super::{ANY, Call, ONE, builtins, shown};
use crate::client::Replies;
use crate::config::Config;
use crate::config::options::replication::{Endpoint, is_host};
use crate::replication::{self, Event, Outflow, Phase, Proof, Stage, Want};

builtins! { Server;
    /// Follows a primary. With NO ONE, keeps the data and takes writes.
    "REPLICAOF"(host: ONE, port: ONE) => Exclusive(follow), [Admin, NoScript];
    /// The old name of REPLICAOF.
    "SLAVEOF"(host: ONE, port: ONE) => Exclusive(follow), [Admin, NoScript];
    /// Says whether this is a primary or a replica, and how far the stream has got.
    "ROLE"() => Exclusive(role), [Fast, Dangerous, NoScript];
    /// A replica describes itself, or acknowledges the stream.
    "REPLCONF"(options: ANY) => Local(configure), [Admin, NoScript];
    /// A replica asks for the stream from an offset, or else for a dump and the stream after it.
    "PSYNC"(history: ONE, offset: ONE, options: ANY) => Exclusive(partial_sync), [Admin, NoMulti, NoScript];
    /// Asks for a dump and the stream after it.
    "SYNC"() => Exclusive(|call, _, _| attach(call, None)), [Admin, NoMulti, NoScript];
    /// Waits until so many replicas have applied the earlier writes, and counts those that have.
    "WAIT"(replicas: ONE, timeout: ONE) => Exclusive(wait), [];
    /// Waits until the earlier writes survive a power cut, here and on so many replicas.
    "WAITAOF"(local: ONE, replicas: ONE, timeout: ONE) => Exclusive(wait_for_logs), [NoScript];
}

fn follow(call: &mut Call, _: &mut Session, out: &mut Reply) -> Result<()> {
    let [host, port] = [0, 1].map(|position| String::from_utf8_lossy(&call.args[position]));
    let primary = Endpoint::parse(&host, &port).map_err(Error::invalid)?;
    let (server, mut config) = (call.server, Config::clone(&call.server.config()));
    let has_halted = server.replication.link().is_some_and(|link| link.has_halted());
    if primary.is_some() && primary == config.replication.primary && !has_halted {
        out.status("OK Already connected to specified master");
        return Ok(());
    }
    config.replication.primary = primary;
    replication::apply(server, &config).map_err(Error::invalid)?;
    server.set_config(config);
    let client = call.defer();
    if client.is_none() {
        out.ok();
    }
    server.replication.post(Event::Role(client));
    Ok(())
}

fn role(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    session.shards();
    let (link, state) = (call.server.replication.link(), call.server.replication.feed.lock());
    if let Some(link) = link {
        out.array(5);
        out.bulk("slave");
        out.bulk(&link.primary.host);
        out.int(link.primary.port);
        out.bulk(match link.phase() {
            Phase::Down => "connect",
            Phase::Greeting => "handshake",
            Phase::Syncing => "sync",
            Phase::Up => "connected",
            Phase::Halted => "none",
        });
        out.int(if link.phase() == Phase::Up { state.backlog.end().cast_signed() } else { -1 });
        return Ok(());
    }
    out.array(3);
    out.bulk("master");
    out.int(state.backlog.end());
    let online = state.replicas.iter().filter(|replica| replica.stage == Stage::Online);
    out.array(online.clone().count());
    for replica in online {
        out.array(3);
        out.bulk(replica.host());
        out.bulk(replica.greeting.port.to_string());
        out.bulk(replica.acked.to_string());
    }
    Ok(())
}

fn configure(call: &mut Call, out: &mut Reply) -> Result<()> {
    let mut args = call.args;
    if !args.len().is_multiple_of(2) {
        return Err(Error::Syntax);
    }
    if args.accept("ACK") {
        let offset = |at| args.get(at).and_then(parse_int).unwrap_or(0).max(0).cast_unsigned();
        call.client.outflow.iter().for_each(|outflow| outflow.acknowledge(offset(0), offset(2)));
        return Ok(());
    }
    let greeting = call.client.greeting.get_or_insert_default();
    for (name, value) in args.pairs() {
        let text = String::from_utf8_lossy(value);
        match &name.to_ascii_lowercase()[..] {
            b"listening-port" => greeting.port = text.parse().map_err(|_| Error::NotInteger)?,
            b"ip-address" if is_host(&text) => greeting.host = Some(text.into()),
            b"ip-address" => return Err(Error::invalid("REPLCONF ip-address is not a host")),
            b"capa" => greeting.takes_mark |= value.eq_ignore_ascii_case(b"eof"),
            b"rdb-only" => greeting.wants_dump_only = value == b"1",
            b"version" => {
                let major = text.split('.').next().and_then(|major| major.parse::<u32>().ok());
                greeting.is_valkey_9 = major >= Some(9);
            }
            b"getack" => return Ok(()),
            _ => {
                let text = format!("Unrecognized REPLCONF option: {}", shown(name));
                return Err(Error::invalid(text));
            }
        }
    }
    out.ok();
    Ok(())
}

fn partial_sync(call: &mut Call, _: &mut Session, _: &mut Reply) -> Result<()> {
    let args = call.args;
    if args.len() > 2 {
        return Err(Error::invalid("PSYNC takes no options here: there is no FAILOVER"));
    }
    attach(call, Some((&args[0], parse_int(&args[1]).ok_or(Error::NotInteger)?)))
}

fn attach(call: &mut Call, wish: Option<(&[u8], i64)>) -> Result<()> {
    if call.server.replication.link().is_some_and(|link| link.phase() != Phase::Up) {
        return Err(Error::coded("NOMASTERLINK Can't SYNC while not connected with my master"));
    }
    let client = &mut *call.client;
    if client.outflow.is_none() {
        let greeting = *client.greeting.take().unwrap_or_default();
        client.outflow = Some(Outflow::attach(call.server, &client.record, greeting, wish).into());
    }
    // A reply would pass for a part of the stream.
    client.replies = Replies::Off;
    Ok(())
}

/// Takes the timeout, and gives the offset that covers all earlier writes.
fn begin_wait(call: &mut Call, session: &mut Session, name: &str) -> Result<(u64, Duration)> {
    let timeout = match call.int() {
        Err(_) => Err("timeout is not an integer or out of range"),
        Ok(..0) => Err("timeout is negative"),
        Ok(timeout_ms) if timeout_ms.checked_add_unsigned(session.tx(0).now_ms()).is_none() => {
            Err("timeout is out of range")
        }
        Ok(timeout_ms) => Ok(Duration::from_millis(timeout_ms.cast_unsigned())),
    };
    if call.server.config().replication.primary.is_some() {
        return Err(Error::invalid(format!("{name} cannot be used with replica instances.")));
    }
    // Their earlier parts reach the stream as they run.
    session.shards();
    Ok((call.server.replication.feed.lock().written, timeout.map_err(Error::invalid)?))
}

fn wait(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let replicas = call.int()?.max(0) as usize;
    let (offset, timeout) = begin_wait(call, session, "WAIT")?;
    let want = Want { offset, replicas, proof: Proof::Applied };
    hold(call, want, timeout, None, out, |count, out| out.int(count));
    Ok(())
}

fn wait_for_logs(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let wants_local = match call.int()? {
        count @ 0..=1 => count == 1,
        _ => return Err(Error::invalid("value is out of range, value must between 0 and 1")),
    };
    let replicas = call.int().ok().and_then(|count| usize::try_from(count).ok());
    let replicas =
        replicas.ok_or_else(|| Error::invalid("value is out of range, must be positive"))?;
    let (offset, timeout) = begin_wait(call, session, "WAITAOF")?;
    if wants_local && !call.server.config().persistence.log {
        let text = "WAITAOF cannot be used when numlocal is set but appendonly is disabled.";
        return Err(Error::invalid(text));
    }
    let (server, sequence) = (call.server.clone(), session.sequence());
    let want = Want { offset, replicas, proof: Proof::Synced };
    hold(call, want, timeout, wants_local.then_some(sequence), out, move |count, out| {
        out.array(2);
        out.int(u8::from(server.persistence().is_durable(sequence)));
        out.int(count);
    });
    Ok(())
}

/// Reports once the log has synced `sequence` and the replicas have done what is wanted.
fn hold(
    call: &mut Call,
    want: Want,
    timeout: Duration,
    sequence: Option<u64>,
    out: &mut Reply,
    report: impl Fn(usize, &mut Reply) + Clone + Send + 'static,
) {
    let feed = call.server.replication.feed.clone();
    let must_wait = sequence.is_some() || want.count(&feed.lock().replicas) < want.replicas;
    let counted = feed.clone();
    let report = move |out: &mut Reply| {
        let count = want.count(&counted.lock().replicas);
        report(count, out);
    };
    let (interest, at_timeout) = (Arc::new(want), report.clone());
    let watched = Arc::downgrade(&interest);
    let on_timeout = move |out: &mut Reply| {
        drop(interest);
        at_timeout(out);
    };
    let Some(client) = must_wait.then(|| call.defer_for(timeout, on_timeout)).flatten() else {
        return report(out);
    };
    let then = move |_| feed.wait(watched, client, Box::new(report));
    match sequence {
        Some(sequence) => call.server.persistence().when_durable(sequence, Box::new(then)),
        None => then(true),
    }
}
