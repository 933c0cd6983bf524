//! MULTI, EXEC and WATCH.

use std::mem;
use std::ops::Range;

use evenkeel_engine::args::{Args, Request};
use evenkeel_engine::commands::spec::{Command, Flag, KeyShape, Shape};
use evenkeel_engine::exec::{Admission, Session, Watch, Worker};
use evenkeel_engine::reply::Reply;
use evenkeel_engine::tx::Read;
use evenkeel_engine::{Error, Result};

use super::{Call, Found, SOME, builtins};
use crate::acl::Context;

const KEYS: Shape = SOME.with_keys::<Read>(KeyShape::Every(1));
/// What an idle client keeps of each of its queue's buffers.
const KEPT_BYTES: usize = 512;

builtins! { Transactions;
    /// Starts queueing commands for EXEC.
    "MULTI"() => Local(multi), [Fast, Unqueued, NoScript];
    /// Runs the queued commands as one, unless a watched key has changed.
    "EXEC"() => Exclusive(exec), [Unqueued, NoScript];
    /// Drops the queued commands, and stops watching.
    "DISCARD"() => Exclusive(discard), [Fast, Unqueued, NoScript];
    /// Makes the next EXEC fail if one of these keys changes first.
    "WATCH"(keys: KEYS) => Exclusive(watch), [Fast, Unqueued, NoScript];
    /// Stops watching.
    "UNWATCH"() => Exclusive(unwatch), [Fast, NoScript];
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Closed,
    Open,
    /// A command was refused, so EXEC will be.
    Doomed,
}

#[derive(Default)]
struct Queue {
    /// Each with the place of its arguments.
    commands: Vec<(Found, Range<usize>)>,
    arguments: Request,
}

impl Queue {
    fn data_commands(&self) -> impl Iterator<Item = &'static Command> {
        let data =
            |(found, _): &(Found, _)| if let Found::Data(it) = found { Some(*it) } else { None };
        self.commands.iter().filter_map(data)
    }

    fn clear(&mut self) {
        self.commands.clear();
        self.commands.shrink_to(KEPT_BYTES / size_of::<(Found, Range<usize>)>());
        self.arguments.clear(KEPT_BYTES);
    }
}

/// One client's queued commands and watched keys.
#[derive(Default)]
pub struct Transaction {
    stage: Stage,
    queue: Queue,
    watch: Watch,
}

impl Transaction {
    /// Whether commands are being queued.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.stage != Stage::Closed
    }

    /// How many commands are queued, if it is open.
    #[inline]
    pub fn queued_commands(&self) -> Option<usize> {
        self.is_open().then_some(self.queue.commands.len())
    }

    /// The queued commands.
    pub fn commands(&self) -> impl Iterator<Item = Found> {
        self.queue.commands.iter().map(|(found, _)| *found)
    }

    /// The memory that they take.
    #[inline]
    pub fn queued_bytes(&self) -> usize {
        self.queue.arguments.bytes() + size_of_val(&self.queue.commands[..])
    }

    /// How many keys are watched.
    #[inline]
    pub fn watched_keys(&self) -> usize {
        self.watch.len()
    }

    /// Ends it without running anything, and stops watching.
    pub fn end(&mut self, session: &mut Session) {
        session.unwatch(&mut self.watch);
        self.stage = Stage::Closed;
        self.queue.clear();
    }

    pub(super) fn queue(&mut self, found: Found, args: Args<'_>) {
        // Its client is about to be closed for the size of its queue.
        if self.queued_bytes() + args.iter().map(|arg| arg.len() + 16).sum::<usize>()
            > Request::MAX_BYTES
        {
            self.stage = Stage::Doomed;
        }
        if self.stage == Stage::Open {
            let start = self.queue.arguments.args().len();
            self.queue.arguments.append(args);
            self.queue.commands.push((found, start..start + args.len()));
        }
    }

    pub(super) fn doom(&mut self) {
        if self.is_open() {
            self.stage = Stage::Doomed;
        }
    }

    /// Ends it because EXEC was refused, and returns EXEC's error.
    pub(super) fn abort(&mut self, session: &mut Session, cause: &Error) -> Error {
        self.end(session);
        let cause = cause.to_string();
        let cause = cause.strip_prefix("ERR ").unwrap_or(&cause);
        Error::coded(format!("EXECABORT Transaction discarded because of: {cause}"))
    }

    /// Whether it writes while the log is too far behind.
    pub(super) fn must_wait(&self, worker: &mut Worker) -> bool {
        self.queue.commands.iter().any(|(found, _)| found.is(Flag::Writes))
            && worker.writes_paused()
    }
}

fn multi(call: &mut Call, out: &mut Reply) -> Result<()> {
    if call.client.transaction.is_open() {
        return Err(Error::invalid("MULTI calls can not be nested"));
    }
    call.client.transaction.stage = Stage::Open;
    out.ok();
    Ok(())
}

fn exec(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let transaction = &mut call.client.transaction;
    match transaction.stage {
        Stage::Closed => return Err(Error::invalid("EXEC without MULTI")),
        Stage::Doomed => {
            transaction.end(session);
            return Err(Error::coded(
                "EXECABORT Transaction discarded because of previous errors.",
            ));
        }
        Stage::Open => {}
    }
    let db = call.client.db;
    let refusal = |command| match session.admission(db, command) {
        Admission::Refuse(error) => Some(error),
        Admission::Go | Admission::Wait => None,
    };
    let refusal = transaction.queue.data_commands().find_map(refusal);
    if let Some(error) = refusal {
        return Err(transaction.abort(session, &error));
    }
    transaction.stage = Stage::Closed;
    let mut queue = mem::take(&mut transaction.queue);
    if session.unwatch(&mut transaction.watch) {
        out.array(queue.commands.len());
        for (found, place) in &queue.commands {
            let (server, client) = (call.server, &mut *call.client);
            let args = queue.arguments.slice(place.clone());
            run_queued(&mut Call { server, client, args, in_exec: true }, *found, session, out);
        }
    } else {
        out.null_array();
    }
    queue.clear();
    call.client.transaction.queue = queue;
    Ok(())
}

fn run_queued(call: &mut Call, found: Found, session: &mut Session, out: &mut Reply) {
    if let Err(error) = call.client.authorize(call.server, found.name(), call.args, Context::Multi)
    {
        return out.error(&error);
    }
    match found {
        Found::Data(command) => {
            session.set_no_touch(call.client.no_touch);
            session.call(call.client.db, command, call.args, out);
        }
        Found::Builtin(builtin) => {
            out.attempt(|out| call.run_nested(builtin, false, session, out));
        }
    }
}

fn discard(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    if !call.client.transaction.is_open() {
        return Err(Error::invalid("DISCARD without MULTI"));
    }
    call.client.transaction.end(session);
    out.ok();
    Ok(())
}

fn watch(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let client = &mut *call.client;
    if client.transaction.is_open() {
        return Err(Error::invalid("WATCH inside MULTI is not allowed"));
    }
    call.args.iter().for_each(|key| session.watch(&mut client.transaction.watch, client.db, key));
    out.ok();
    Ok(())
}

fn unwatch(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    session.unwatch(&mut call.client.transaction.watch);
    out.ok();
    Ok(())
}
