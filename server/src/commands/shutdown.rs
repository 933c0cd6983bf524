//! SHUTDOWN.

use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::{Error, Result};

use super::{ANY, Call, builtins};
use crate::server::Stop;

builtins! { Server;
    /// Gets the data onto the disk and exits. SAVE and NOSAVE decide on a last snapshot, and
    /// FORCE exits even if saving fails.
    "SHUTDOWN"(options: ANY) => Exclusive(shutdown), [Admin, NoMulti, NoScript];
}

fn shutdown(call: &mut Call, _: &mut Session, _: &mut Reply) -> Result<()> {
    let mut stop = Stop::default();
    if call.args.len() == 1 && call.args.accept("ABORT") {
        return Err(Error::invalid("No shutdown in progress."));
    }
    while !call.args.is_empty() {
        match call.args.choose(&[("SAVE", true), ("NOSAVE", false)]) {
            Some(save) if stop.save != Some(!save) => stop.save = Some(save),
            None if call.args.accept("FORCE") => stop.force = true,
            // Nothing is waited for that NOW could skip.
            None if call.args.accept("NOW") => {}
            _ => return Err(Error::Syntax),
        }
    }
    stop.requester = call.defer();
    call.server.stop(stop);
    Ok(())
}
