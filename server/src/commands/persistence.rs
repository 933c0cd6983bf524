//! Snapshots on demand.

use evenkeel_engine::exec::Session;
use evenkeel_engine::persist::{Callback, Purpose, Request};
use evenkeel_engine::reply::Reply;
use evenkeel_engine::{Error, Result};

use super::{ANY, Call, builtins};
use crate::client::Deferred;

builtins! { Server;
    /// Takes a snapshot, and answers when it is durable. Other clients do not wait.
    "SAVE"() => Exclusive(save), [Admin, NoMulti, NoScript];
    /// Starts a snapshot. With SCHEDULE, one that is running is followed by another.
    "BGSAVE"(options: ANY) => Exclusive(save_in_background), [Admin, NoScript];
    /// Compacts the log, by taking a snapshot.
    "BGREWRITEAOF"() => Exclusive(rewrite), [Admin, NoScript];
    /// The Unix time of the last snapshot, or of the start.
    "LASTSAVE"() => Local(last_save), [Fast, Dangerous];
}

const ALREADY_SAVING: &str = "Background save already in progress";

/// Answers a client with this status, or with the snapshot's error.
fn answer(client: Deferred, status: &'static str) -> Callback {
    Box::new(move |outcome| {
        client.answer(move |out| match outcome {
            Ok(()) => out.status(status),
            Err(cause) => out.error(&Error::invalid(format!("the snapshot failed: {cause}"))),
        });
    })
}

fn save(call: &mut Call, _: &mut Session, _: &mut Reply) -> Result<()> {
    let on_done = call.defer().map(|client| answer(client, "OK"));
    call.server.persistence().snapshot(Request { purpose: Purpose::Save, on_begun: None, on_done });
    Ok(())
}

fn save_in_background(call: &mut Call, _: &mut Session, out: &mut Reply) -> Result<()> {
    let may_queue = call.args.accept("SCHEDULE");
    call.args.finish()?;
    if call.server.persistence().status().snapshots.saves.is_active() && !may_queue {
        return Err(Error::invalid(ALREADY_SAVING));
    }
    start(call, Purpose::Save, ["Background saving started", "Background saving scheduled"], out);
    Ok(())
}

fn rewrite(call: &mut Call, _: &mut Session, out: &mut Reply) -> Result<()> {
    if call.server.persistence().status().snapshots.rewrites.running_since_ms.is_some() {
        return Err(Error::invalid("Background append only file rewriting already in progress"));
    }
    let statuses = [
        "Background append only file rewriting started",
        "Background append only file rewriting scheduled",
    ];
    start(call, Purpose::Rewrite, statuses, out);
    Ok(())
}

/// "Started" goes out only after the fork, so that the client's next write is not in the file.
fn start(
    call: &mut Call,
    purpose: Purpose,
    [started, scheduled]: [&'static str; 2],
    out: &mut Reply,
) {
    let persistence = call.server.persistence();
    let client = if persistence.status().snapshots.is_running() { None } else { call.defer() };
    if client.is_none() {
        out.status(scheduled);
    }
    let on_begun = client.map(|client| answer(client, started));
    persistence.snapshot(Request { purpose, on_begun, on_done: None });
}

fn last_save(call: &mut Call, out: &mut Reply) -> Result<()> {
    out.int(call.server.persistence().status().snapshots.saved_at_ms / 1000);
    Ok(())
}
