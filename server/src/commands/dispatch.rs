//! The one way from a request to its command.

use std::sync::Arc;
use std::time::Duration;

use evenkeel_engine::args::Args;
use evenkeel_engine::commands::spec::{Command, Flag, Group};
use evenkeel_engine::exec::{Admission, Pushed, Worker};
use evenkeel_engine::reply::Reply;
use evenkeel_engine::value::string::Str;
use evenkeel_engine::{Error, Result};
use parking_lot::{ArcMutexGuard, RawMutex};

use super::lookup::LastLookups;
use super::{Builtin, Call, Found, Run, transaction};
use crate::client::{Client, Replies, Wait, WaitFor};
use crate::config::Config;
use crate::config::options::clients::Clients;
use crate::connection::Runner;
use crate::observe;
use crate::resp::ProtocolError;
use crate::server::Server;

/// One thread's means of running commands.
pub struct Dispatcher {
    /// What all threads share.
    pub server: Arc<Server>,
    /// The thread's way into the engine.
    pub worker: Worker,
    /// The thread's copy of the options.
    pub config: Arc<Config>,
    /// Whether the server is on its way out, and takes no more commands.
    pub is_finishing: bool,
    /// Held from a connection's first script or watched transaction to its last of this turn. Threads
    /// that took turns one by one would spend their time moving the token and the shards between caches.
    pub borrowing_turn: Option<ArcMutexGuard<RawMutex, ()>>,
    last_lookups: LastLookups,
}

impl Runner for Dispatcher {
    fn options(&self) -> &Clients {
        &self.config.clients
    }

    #[inline]
    fn run(&mut self, client: &mut Client, args: Args<'_>) -> bool {
        let taken = match self.last_lookups.lookup(&args) {
            _ if self.is_finishing => false,
            Err(error) => self.reject(client, args, &error),
            Ok(found) if let Err(error) = self.permit(client, found, &args) => {
                self.reject(client, args, &error)
            }
            Ok(found)
                if self.server.observer.concerns(client)
                    && !observe::audit(&self.server, client, found) =>
            {
                false
            }
            Ok(found) if client.transaction.is_open() && !found.is(Flag::Unqueued) => {
                self.queue(client, found, args)
            }
            Ok(Found::Data(command)) => self.push(client, command, args),
            Ok(Found::Builtin(builtin)) => return self.call(client, builtin, args),
        };
        if taken && client.replies == Replies::SkipNext {
            client.replies = Replies::On;
            client.settle_caller();
        }
        taken
    }

    fn set_source(&mut self, source: Option<Str>) {
        self.worker.set_source(source);
    }

    fn refuse(&mut self, client: &mut Client, error: ProtocolError) {
        tracing::debug!("Protocol error from client {}: {error}", client.record.id);
        let error = Error::invalid(format!("Protocol error: {error}"));
        self.worker.reply(client.caller(false), |out| out.error(&error));
    }
}

impl Dispatcher {
    /// The dispatcher of the thread that has `worker`.
    pub fn new(server: Arc<Server>, worker: Worker) -> Self {
        let (borrowing_turn, last_lookups) = Default::default();
        Self {
            config: server.config(),
            server,
            worker,
            is_finishing: false,
            borrowing_turn,
            last_lookups,
        }
    }

    /// Whether this client may use this command now.
    #[inline(always)]
    fn permit(&self, client: &mut Client, found: Found, args: &Args<'_>) -> Result<()> {
        client.last_command = found.name();
        if !client.authenticated && !found.is(Flag::NoAuth) {
            if !self.server.acl.is_open() {
                return Err(Error::coded("NOAUTH Authentication required."));
            }
            client.authenticated = true;
        }
        if client.login.is_checked() {
            let is_queued = client.transaction.is_open() && !found.is(Flag::Unqueued);
            client.authorize_request(&self.server, found.name(), *args, is_queued)?;
        }
        if client.only_listens() && !found.is(Flag::WhileSubscribed) {
            return Err(only_listens(found.name()));
        }
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, client: &mut Client, command: &'static Command, args: Args<'_>) -> bool {
        let (what, timeout_ms) = match self.worker.push(client.settled_caller, command, args) {
            Pushed::Accepted => return true,
            Pushed::Paused => return false,
            Pushed::Blocked { wait, timeout_ms } => (WaitFor::Keys(wait), timeout_ms),
            Pushed::Working(wait) => (WaitFor::Job(wait), 0),
        };
        let is_muted = client.replies != Replies::On;
        let wait = client.wait.insert(Wait::new(what, Duration::from_millis(timeout_ms)));
        (wait.is_muted, wait.request) = (is_muted, args.into());
        true
    }

    #[inline(never)]
    fn queue(&mut self, client: &mut Client, found: Found, args: Args<'_>) -> bool {
        if found.is(Flag::NoMulti) {
            let error = Error::invalid("Command not allowed inside a transaction");
            return self.reject(client, args, &error);
        }
        if let Found::Data(command) = found
            && let Admission::Refuse(error) = self.worker.admission(client.db, command)
        {
            return self.reject(client, args, &error);
        }
        client.transaction.queue(found, args, self.worker.source());
        self.worker.reply(client.settled_caller, |out| out.bytes.extend_from_slice(b"+QUEUED\r\n"));
        true
    }

    /// Answers with an error a command that did not run. That dooms an open transaction.
    #[cold]
    fn reject(&mut self, client: &mut Client, mut args: Args<'_>, error: &Error) -> bool {
        observe::rejected(&self.server, args, error);
        let caller = client.settled_caller;
        if args.accept("POST") || args.accept("Host:") {
            // A web page can make a browser send commands here, in the body of a request.
            tracing::warn!("Dropped an HTTP request from {}", client.record.place.address);
            client.is_leaving = true;
            self.worker.reply(caller, |_| {});
        } else if args.accept("EXEC") {
            let transaction = &mut client.transaction;
            self.worker
                .exclusive(caller, |session, out| out.error(&transaction.abort(session, error)));
        } else {
            client.transaction.doom();
            self.worker.reply(caller, |out| out.error(error));
        }
        true
    }

    #[inline(never)]
    fn call(&mut self, client: &mut Client, builtin: &'static Builtin, mut args: Args<'_>) -> bool {
        if builtin.name == "EXEC" {
            let call = &mut Call { server: &self.server, client, args, in_exec: false };
            if call.client.replies == Replies::On
                && transaction::push_whole((builtin, args), call, &mut self.worker)
            {
                return true;
            } else if client.transaction.must_wait(&mut self.worker) {
                return false;
            }
        }
        if builtin.is(Flag::Writes) && self.worker.admission(client.db, builtin) == Admission::Wait
        {
            return false;
        }
        let comes_in_rows = matches!(builtin.group, Group::Scripting | Group::Transactions);
        if comes_in_rows
            && matches!(builtin.run, Run::Exclusive(_))
            && self.borrowing_turn.is_none()
        {
            self.borrowing_turn = Some(self.server.borrowing_turn.lock_arc());
        }
        let is_skipped = client.replies == Replies::SkipNext && builtin.name != "CLIENT|REPLY";
        if client.replies == Replies::SkipNext {
            client.replies = Replies::On;
        }
        let whole = (builtin, args);
        args.split_off(builtin.name_words);
        let caller = client.caller(false);
        let mut call = Call { server: &self.server, client, args, in_exec: false };
        let is_muted = |client: &Client| {
            builtin.group != Group::PubSub && (is_skipped || client.replies != Replies::On)
        };
        match builtin.run {
            Run::Local(run) => {
                self.worker.reply(caller, |out| answer(whole, &mut call, out, is_muted, run));
            }
            Run::Exclusive(run) => self.worker.exclusive(caller, |session, out| {
                if builtin.group == Group::PubSub {
                    session.tx(0).await_events();
                }
                answer(whole, &mut call, out, is_muted, |call, out| run(call, session, out));
            }),
        }
        client.settle_caller();
        true
    }
}

/// Runs one of the server's commands, which may itself change whether it is answered.
fn answer<'a>(
    whole: (&Builtin, Args<'_>),
    call: &mut Call<'a>,
    out: &mut Reply,
    is_muted: impl Fn(&Client) -> bool,
    run: impl FnOnce(&mut Call<'a>, &mut Reply) -> Result<()>,
) {
    // Messages that were published earlier go first: the command may end their subscription.
    if let Some(Ok(messages)) = call.client.subscriber.as_ref().map(|all| all.inbox().take()) {
        out.bytes.extend(messages);
    }
    let start = out.mark();
    out.attempt(|out| observe::builtin(whole, false, call, out, run));
    if is_muted(call.client) {
        out.truncate(start);
        call.client.wait.iter_mut().for_each(|wait| wait.is_muted = true);
    }
}

#[cold]
fn only_listens(name: &str) -> Error {
    Error::invalid(format!(
        "Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are \
         allowed in this context",
        name.to_ascii_lowercase()
    ))
}
