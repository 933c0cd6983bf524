//! SLOWLOG and MONITOR.

use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::{Error, Result};
use parking_lot::MutexGuard;

use super::{ANY, Call, builtins, help};
use crate::observe::{Monitor, SlowLog};

const DEFAULT_ENTRIES: usize = 10;

builtins! { Server;
    /// Gives the 10 latest slow commands, so many, or all for -1.
    "SLOWLOG|GET"(count: ANY) => Exclusive(get), [Admin];
    /// Counts the entries of the slow log.
    "SLOWLOG|LEN"() => Exclusive(count), [Admin];
    /// Empties the slow log.
    "SLOWLOG|RESET"() => Exclusive(reset), [Admin];
    /// Describes the subcommands.
    "SLOWLOG|HELP"() => Local(|_, out| help("SLOWLOG", out)), [];
    /// Shows every command of every client from now on.
    "MONITOR"() => Local(monitor), [Admin, NoScript];
}

/// The slow log, once all earlier commands have run.
fn log<'a>(call: &Call<'a>, session: &mut Session) -> MutexGuard<'a, SlowLog> {
    session.shards();
    call.server.observer.slow_log.lock()
}

fn get(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let most = match call.args.len() {
        0 => DEFAULT_ENTRIES,
        1 => match call.int() {
            Ok(-1) => usize::MAX,
            Ok(count @ 0..) => count as usize,
            _ => return Err(Error::invalid("count should be greater than or equal to -1")),
        },
        _ => return Err(Error::arity("slowlog|get")),
    };
    log(call, session).write(most, out);
    Ok(())
}

fn count(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    out.int(log(call, session).count());
    Ok(())
}

fn reset(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    log(call, session).trim(0);
    out.ok();
    Ok(())
}

fn monitor(call: &mut Call, out: &mut Reply) -> Result<()> {
    if call.in_exec {
        return Err(Error::invalid("MONITOR isn't allowed for DENY BLOCKING client"));
    }
    let client = &mut *call.client;
    client.monitor.get_or_insert_with(|| Monitor::new(call.server, &client.record));
    out.ok();
    Ok(())
}
