//! CLIENT PAUSE.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use evenkeel_engine::reply::Reply;
use evenkeel_engine::{Error, Result};

use super::{ANY, Call, ONE, builtins};
use crate::observe::Held;
use crate::server::Mail;

builtins! { Connection;
    /// Holds ALL commands back, or those that may WRITE, for so many milliseconds.
    "CLIENT|PAUSE"(timeout: ONE, mode: ANY) => Local(pause), [Admin, NoScript];
    /// Ends a pause.
    "CLIENT|UNPAUSE"() => Local(unpause), [Admin, NoScript];
}

fn pause(call: &mut Call, out: &mut Reply) -> Result<()> {
    let timeout_ms = call.int();
    let held =
        call.args.choose(&[("WRITE", Held::Writes), ("ALL", Held::All)]).unwrap_or(Held::All);
    call.args.finish().map_err(|_| Error::invalid("CLIENT PAUSE mode must be WRITE or ALL"))?;
    let timeout_ms =
        timeout_ms.map_err(|_| Error::invalid("timeout is not an integer or out of range"))?;
    let timeout_ms = timeout_ms.try_into().map_err(|_| Error::invalid("timeout is negative"))?;
    call.server.pause(held, Duration::from_millis(timeout_ms));
    let Some(deferred) = call.defer() else {
        out.ok();
        return Ok(());
    };
    // The answer waits until what other threads had let in has its place in the order.
    let (running, all_turns_ended) = mpsc::channel();
    call.server.threads.iter().for_each(|it| it.mailbox.post(Mail::EndTurn(running.clone())));
    // If no thread starts, dropping `deferred` answers.
    let _ = thread::Builder::new().name("client-pause".into()).spawn(move || {
        let _ = all_turns_ended.recv();
        deferred.answer(Reply::ok);
    });
    Ok(())
}

fn unpause(call: &mut Call, out: &mut Reply) -> Result<()> {
    call.server.unpause();
    out.ok();
    Ok(())
}
