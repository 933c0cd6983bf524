//! What a client gets while a script is busy.

use std::os::fd::RawFd;
use std::sync::Arc;
use std::thread;

use evenkeel_engine::args::Args;
use evenkeel_engine::commands::spec::Flag;
use evenkeel_engine::reply::{Protocol, Reply};
use evenkeel_engine::script::Busy;
use evenkeel_engine::{Error, Result};
use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, Shutdown, recv, send, shutdown};

use crate::client::{Client, Record};
use crate::commands::{Call, Found, Run};
use crate::resp::{Limits, Parser};
use crate::server::{Server, Stop};

/// A longer request waits for the script's end.
pub const REQUEST_BYTES: usize = 16 << 10;

pub enum Asker<'a> {
    /// It has authenticated, and its state is with its thread.
    Known(&'a Record),
    Newcomer(&'a mut Client),
}

impl Asker<'_> {
    fn protocol(&self) -> Protocol {
        match self {
            Self::Known(record) => record.activity.lock().protocol,
            Self::Newcomer(client) => client.protocol,
        }
    }

    /// Holds a command to the rights of its user.
    fn check(&self, server: &Server, name: &str, args: Args<'_>) -> Result<()> {
        let record = match self {
            Self::Known(record) => *record,
            Self::Newcomer(client) => &client.record,
        };
        let user_name = record.labels.lock().user.clone();
        let user = server.acl.find(user_name.as_bytes());
        let user = user.ok_or_else(|| Error::coded("NOAUTH Authentication required."))?;
        let verdict = user.check(name, args, record.activity.lock().db);
        verdict.map_err(|denial| Error::coded(format!("NOPERM {}", denial.summary(&user.name))))
    }

    fn is_authenticated(&self) -> bool {
        !matches!(self, Self::Newcomer(client) if !client.authenticated)
    }
}

/// Answers a socket's requests, and leaves in it any that must wait. False if its peer has gone.
pub fn serve(server: &Arc<Server>, busy: &Busy, socket: RawFd, mut asker: Asker<'_>) -> bool {
    let mut input = [0; REQUEST_BYTES];
    let length = match recv(socket, &mut input, MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_PEEK) {
        Err(Errno::EAGAIN | Errno::EINTR) => return true,
        Ok(0) | Err(_) => return false,
        Ok(length) => length,
    };
    let limits = Limits { max_bulk_bytes: REQUEST_BYTES, authenticated: asker.is_authenticated() };
    let (mut parser, mut out, mut taken) = (Parser::default(), Reply::new(asker.protocol()), 0);
    // Once the script has been killed, requests get their real answers.
    while server.db.common().scripts.busy().is_some()
        && let Ok(Some(request)) = parser.parse(&input[taken..length], limits)
    {
        let args = Args::new(request.bytes, request.spans);
        match (!args.is_empty()).then(|| answer(server, busy, &mut asker, args, &mut out)) {
            Some(None) => break,
            Some(Some(Err(error))) => out.error(&error),
            None | Some(Some(Ok(()))) => {}
        }
        taken += request.wire_bytes;
    }
    let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL;
    let is_in_step = taken == 0
        || (recv(socket, &mut input[..taken], MsgFlags::MSG_DONTWAIT) == Ok(taken)
            && send(socket, &out.bytes, flags) == Ok(out.bytes.len()));
    if !is_in_step {
        // There is nowhere to keep the replies of a client that does not read them.
        let _ = shutdown(socket, Shutdown::Both);
    }
    is_in_step
}

/// None if the request must wait for the script's end.
pub fn answer(
    server: &Arc<Server>,
    busy: &Busy,
    asker: &mut Asker<'_>,
    mut args: Args<'_>,
    out: &mut Reply,
) -> Option<Result<()>> {
    let scripts = &server.db.common().scripts;
    let found = match Found::lookup(args) {
        Ok(found) => found,
        // What is not RESP, such as HTTP, is the dispatcher's to drop.
        Err(_) if args.accept("POST") || args.accept("Host:") => return None,
        Err(error) => return Some(Err(error)),
    };
    if let (Asker::Newcomer(client), Found::Builtin(builtin)) = (&mut *asker, found)
        && let ("AUTH" | "HELLO", Run::Local(run)) = (builtin.name, builtin.run)
    {
        args.pop();
        return Some(run(&mut Call { server, client, args, in_exec: true }, out));
    }
    // Had MULTI been refused, its commands would run one by one if the script ended first.
    if found.is(Flag::NoAuth) || found.is(Flag::Unqueued) {
        return None;
    }
    let has = |word: &[u8]| args.iter().any(|given| given.eq_ignore_ascii_case(word));
    Some(match found.name() {
        _ if !asker.is_authenticated() => Err(Error::coded("NOAUTH Authentication required.")),
        name if let Err(error) = asker.check(server, name, args) => Err(error),
        name @ ("SCRIPT|KILL" | "FUNCTION|KILL") => {
            scripts.kill(name == "FUNCTION|KILL").map(|()| out.ok())
        }
        "FUNCTION|STATS" => {
            out.attempt(|out| scripts.write_function_stats(out));
            Ok(())
        }
        "SHUTDOWN" if has(b"NOSAVE") && !has(b"SAVE") && !has(b"ABORT") => {
            server.stop(Stop { abandons_script: true, ..Stop::default() });
            // The script must not end, so that nobody sees or logs half of it.
            loop {
                thread::park();
            }
        }
        _ => Err(busy.error()),
    })
}
