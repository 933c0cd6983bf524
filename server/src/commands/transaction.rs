//! MULTI, EXEC and WATCH.

use std::mem;
use std::ops::Range;

use evenkeel_engine::args::{Args, Request, SharedRequest};
use evenkeel_engine::commands::spec::{Command, Flag, KeyShape, Shape};
use evenkeel_engine::exec::{Admission, Session, Watch, Worker};
use evenkeel_engine::reply::Reply;
use evenkeel_engine::tx::Read;
use evenkeel_engine::value::string::Str;
use evenkeel_engine::{Error, Result};

use super::{Builtin, Call, Found, SOME, builtins};
use crate::acl::Context;
use crate::observe;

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

/// Where a queued command's arguments are.
enum Place {
    Copied(Range<usize>),
    Shared(Box<SharedRequest>),
}

#[derive(Default)]
struct Queue {
    commands: Vec<(Found, Place)>,
    arguments: Request,
    shared_bytes: usize,
}

impl Queue {
    fn data_commands(&self) -> impl Iterator<Item = (&'static Command, Args<'_>)> {
        self.commands.iter().filter_map(|(found, place)| match found {
            Found::Data(command) => Some((*command, self.args(place))),
            Found::Builtin(_) => None,
        })
    }

    fn args<'a>(&'a self, place: &'a Place) -> Args<'a> {
        match place {
            Place::Copied(positions) => self.arguments.slice(positions.clone()),
            Place::Shared(request) => request.args(),
        }
    }

    fn clear(&mut self) {
        self.commands.clear();
        self.commands.shrink_to(KEPT_BYTES / size_of::<(Found, Place)>());
        self.shared_bytes = 0;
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
        self.queue.arguments.bytes()
            + self.queue.shared_bytes
            + size_of_val(&self.queue.commands[..])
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

    pub(super) fn queue(&mut self, found: Found, args: Args<'_>, source: Option<&Str>) {
        // Its client is about to be closed for the size of its queue.
        if self.queued_bytes() + args.extent_bytes() > Request::MAX_BYTES {
            self.stage = Stage::Doomed;
        }
        if self.stage != Stage::Open {
            return;
        }
        let Queue { commands, arguments, shared_bytes } = &mut self.queue;
        if let Some(request) = source.and_then(|source| SharedRequest::new(source, args)) {
            *shared_bytes += request.source().len();
            commands.push((found, Place::Shared(Box::new(request))));
        } else {
            let start = arguments.args().len();
            arguments.append(args);
            commands.push((found, Place::Copied(start..start + args.len())));
        }
    }

    fn close(&mut self) -> Queue {
        self.stage = Stage::Closed;
        mem::take(&mut self.queue)
    }

    fn recycle(&mut self, mut queue: Queue) {
        queue.clear();
        self.queue = queue;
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

/// Hands the transaction that `exec` ends to the shards in one turn, if nothing in it needs a
/// session. That holds up no other thread, and lets its keys be loaded ahead.
pub(super) fn push_whole(exec: (&Builtin, Args<'_>), call: &mut Call, worker: &mut Worker) -> bool {
    let (client, caller) = (&*call.client, call.client.settled_caller);
    let Transaction { stage, queue, watch } = &client.transaction;
    let can_push = |(found, place): &(Found, Place)| match found {
        Found::Data(command) => worker.can_push_together(caller, command, queue.args(place)),
        Found::Builtin(_) => false,
    };
    let is_plain = *stage == Stage::Open
        && watch.is_empty()
        && client.subscriber.is_none()
        && !client.login.is_checked()
        && queue.commands.iter().all(can_push);
    if is_plain {
        let queue = call.client.transaction.close();
        worker.push_together(caller, queue.data_commands(), |out| {
            out.attempt(|out| {
                observe::builtin(exec, false, call, out, |_, out| {
                    out.array(queue.commands.len());
                    Ok(())
                })
            });
        });
        call.client.transaction.recycle(queue);
    }
    is_plain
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
    let refusal = |(command, _)| match session.admission(db, command) {
        Admission::Refuse(error) => Some(error),
        Admission::Go | Admission::Wait => None,
    };
    let refusal = transaction.queue.data_commands().find_map(refusal);
    if let Some(error) = refusal {
        return Err(transaction.abort(session, &error));
    }
    let queue = transaction.close();
    if session.unwatch(&mut transaction.watch) {
        out.array(queue.commands.len());
        for (found, place) in &queue.commands {
            let (server, client) = (call.server, &mut *call.client);
            if let Place::Shared(request) = place {
                session.set_source(Some(request.source().clone()));
            }
            let args = queue.args(place);
            run_queued(&mut Call { server, client, args, in_exec: true }, *found, session, out);
        }
    } else {
        out.null_array();
    }
    call.client.transaction.recycle(queue);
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
