//! A connection as a state machine: bytes go in, requests go to a [`Runner`], replies come back,
//! bytes go out. It does no I/O and reads no clock.

mod pool;
mod tls;
mod window;

use std::sync::Arc;
use std::time::{Duration, Instant};

use evenkeel_engine::args::Args;
pub use pool::Pool;
use pool::Queue;
use rustls::ServerConnection;
use tls::Tls;
use window::Window;

use crate::client::{Client, Replies};
use crate::config::options::clients::{Class, Clients};
use crate::io::Sent;
use crate::resp::{Limits, Parser, ProtocolError};

/// No more of a client's requests run while it has this much to read.
const PAUSE_AT_OUTPUT_BYTES: usize = 1 << 20;
/// While the server is what a client waits for, no more than this is read ahead.
const READ_AHEAD_BYTES: usize = 256 * 1024;
/// The most input that is held for a client before it authenticates.
const STRANGER_INPUT_BYTES: usize = 1 << 20;
/// The most that one send offers, which keeps a turn short.
const SEND_BYTES: usize = 256 * 1024;

/// Runs requests. Each one that it takes is followed by one [`Connection::deliver`]y, in order.
pub trait Runner {
    /// The current limits.
    fn options(&self) -> &Clients;

    /// Takes a request, or returns false if it must be offered again later.
    fn run(&mut self, client: &mut Client, args: Args<'_>) -> bool;

    /// Takes a malformed request, the connection's last.
    fn refuse(&mut self, client: &mut Client, error: ProtocolError);
}

/// Why a connection must be closed at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excess {
    /// It passed `client-query-buffer-limit`.
    Input,
    /// It passed `client-output-buffer-limit`.
    Output,
}

/// What became of the sending side.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outlet {
    Open,
    Full,
    /// Replies are dropped. Requests that have arrived still run, as their sender may expect.
    Broken,
}

/// See the module's description.
pub struct Connection {
    /// Its state, as commands see it.
    pub client: Client,
    /// With it, `input` and `output` hold plain text, and the socket sees only records.
    tls: Option<Box<Tls>>,
    parser: Parser,
    input: Queue,
    /// Whether `input` may begin with a whole request.
    has_backlog: bool,
    /// Whether the runner declined the request at the front.
    is_declined: bool,
    has_ended: bool,
    window: Window,
    output: Queue,
    outlet: Outlet,
    over_soft_limit_since: Option<Instant>,
}

impl Connection {
    /// A connection on which nothing has happened.
    pub fn new(client: Client, session: Option<ServerConnection>) -> Self {
        Self {
            client,
            tls: session.map(Tls::new),
            parser: Parser::default(),
            input: Queue::default(),
            has_backlog: false,
            is_declined: false,
            has_ended: false,
            window: Window::default(),
            output: Queue::default(),
            outlet: Outlet::Open,
            over_soft_limit_since: None,
        }
    }

    /// Runs the requests that can run now, and keeps the rest. Returns how many ran.
    ///
    /// Whole requests run straight from `received`, with no copy.
    pub fn receive(&mut self, received: &[u8], runner: &mut impl Runner, pool: &mut Pool) -> usize {
        if self.client.is_leaving {
            return 0;
        }
        match self.tls {
            None => self.receive_plain(received, runner, pool),
            Some(_) => self.receive_records(received, runner, pool),
        }
    }

    fn receive_plain(
        &mut self,
        received: &[u8],
        runner: &mut impl Runner,
        pool: &mut Pool,
    ) -> usize {
        if self.input.is_empty() {
            let (taken_bytes, requests) = self.run(received, runner);
            self.input.push(&received[taken_bytes..], pool);
            return requests;
        }
        let mut input = std::mem::take(&mut self.input);
        input.push(received, pool);
        let (taken_bytes, requests) = self.run(input.bytes(), runner);
        input.advance(taken_bytes, pool);
        self.input = input;
        requests
    }

    fn run(&mut self, input: &[u8], runner: &mut impl Runner) -> (usize, usize) {
        let max_bulk_bytes = runner.options().max_bulk_bytes;
        let (mut rest, mut requests, mut is_partial) = (input, 0, false);
        self.is_declined = false;
        while !rest.is_empty() && self.may_run() {
            let limits = Limits { max_bulk_bytes, authenticated: self.client.authenticated };
            match self.parser.parse(rest, limits) {
                Ok(Some(request)) => {
                    if !request.spans.is_empty() {
                        if !runner.run(&mut self.client, Args::new(request.bytes, request.spans)) {
                            self.is_declined = true;
                            break;
                        }
                        self.window.enter();
                        requests += 1;
                    }
                    rest = &rest[request.wire_bytes..];
                }
                Ok(None) => {
                    is_partial = true;
                    break;
                }
                Err(error) => {
                    runner.refuse(&mut self.client, error);
                    self.window.enter();
                    self.client.is_leaving = true;
                }
            }
        }
        self.parser.trim();
        self.has_backlog = !rest.is_empty() && !is_partial;
        (input.len() - rest.len(), requests)
    }

    #[inline]
    fn may_run(&self) -> bool {
        self.window.is_open()
            && self.client.wait.is_none()
            && !self.client.is_leaving
            && self.output.len() < PAUSE_AT_OUTPUT_BYTES
    }

    /// No more bytes will arrive.
    pub fn end(&mut self) {
        self.has_ended = true;
    }

    /// One more delivery will come than there were requests: a message, or a deferred answer.
    pub fn expect_delivery(&mut self) {
        self.window.enter();
    }

    /// Queues the bytes of so many replies.
    #[inline]
    pub fn deliver(&mut self, bytes: &[u8], replies: usize, pool: &mut Pool) {
        self.window.leave(replies, bytes.len());
        if self.outlet != Outlet::Broken {
            self.output.push(bytes, pool);
        }
    }

    /// Queues a long string inside a reply, without a copy.
    pub fn deliver_shared(&mut self, string: &Arc<Vec<u8>>) {
        self.window.leave(0, string.len());
        if self.outlet != Outlet::Broken {
            self.output.push_shared(Arc::clone(string));
        }
    }

    /// On a replica's connection: takes a little more of the stream than one send offers, behind
    /// any replies that it is owed. The rest waits in the feed, which has the limits.
    #[inline]
    pub fn refill(&mut self, pool: &mut Pool) {
        let Some(outflow) = &mut self.client.outflow else { return };
        self.client.is_leaving |= self.outlet == Outlet::Broken;
        while self.window.is_empty()
            && !self.has_ended
            && !self.client.is_leaving
            && self.output.len() <= SEND_BYTES
            && outflow.pull(|bytes| self.output.push(bytes, pool))
        {}
    }

    /// The bytes to send now. [`Self::sent`] must follow before the next delivery.
    #[inline]
    pub fn sendable(&self) -> &[u8] {
        match &self.tls {
            _ if self.outlet != Outlet::Open => &[],
            None => &self.output.bytes()[..self.output.bytes().len().min(SEND_BYTES)],
            Some(tls) => tls.records.bytes(),
        }
    }

    /// Takes the outcome of a send.
    #[inline]
    pub fn sent(&mut self, outcome: Sent, pool: &mut Pool) {
        let unsent = self.tls.as_mut().map_or(&mut self.output, |tls| &mut tls.records);
        let (bytes, outlet) = match outcome {
            Sent::All(bytes) => (bytes, Outlet::Open),
            Sent::Short(bytes) => (bytes, Outlet::Full),
            Sent::Failed => (unsent.len(), Outlet::Broken),
        };
        unsent.advance(bytes, pool);
        self.outlet = outlet;
    }

    /// The socket has room again.
    pub fn writable(&mut self) {
        if self.outlet == Outlet::Full {
            self.outlet = Outlet::Open;
        }
    }

    /// Whether it holds replies that the socket has not taken.
    pub fn has_output(&self) -> bool {
        !self.output.is_empty() || self.tls.as_ref().is_some_and(|tls| !tls.records.is_empty())
    }

    /// Whether every reply has come back.
    #[inline]
    pub fn is_answered(&self) -> bool {
        self.window.is_empty()
    }

    /// Whether, once its sendable bytes have gone, anyone could answer its next request.
    #[inline]
    pub fn is_idle(&self) -> bool {
        let client = &self.client;
        self.is_answered()
            && self.tls.is_none()
            && self.input.is_empty()
            && self.outlet == Outlet::Open
            && !self.has_work_after_sending()
            && client.authenticated
            && client.replies == Replies::On
            && client.wait.is_none()
            && client.subscriber.is_none()
            && !client.transaction.is_open()
    }

    /// Whether it has requests that could run now, or that the runner has declined.
    #[inline]
    pub fn is_runnable(&self) -> bool {
        self.has_backlog && self.may_run()
    }

    /// Whether the runner declined its latest request.
    #[inline]
    pub fn is_declined(&self) -> bool {
        self.is_declined
    }

    /// Whether it needs attention after its sendable bytes have gone, with no further event.
    #[inline]
    pub fn has_work_after_sending(&self) -> bool {
        let in_next_send_bytes =
            if self.tls.is_none() && !self.output.is_split() { SEND_BYTES } else { 0 };
        self.has_ended || self.client.is_leaving || self.output.len() > in_next_send_bytes
    }

    /// Whether to read from the socket.
    ///
    /// A client that does not read may be writing a long pipeline first, and one that is blocked
    /// may hang up: both are read from, up to `client-query-buffer-limit`.
    #[inline]
    pub fn wants_input(&self) -> bool {
        let is_behind = self.has_backlog && self.input.len() > READ_AHEAD_BYTES;
        !is_behind || self.outlet == Outlet::Full || self.client.is_blocked()
    }

    /// Whether its peer has gone while a command waits. That command must take nothing.
    #[inline]
    pub fn has_abandoned_wait(&self) -> bool {
        self.client.is_blocked() && (self.has_ended || self.outlet == Outlet::Broken)
    }

    /// Whether nothing is left to do but close it.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.is_done() && !self.has_output()
    }

    /// Whether it will have no further reply.
    #[inline]
    fn is_done(&self) -> bool {
        let runs_no_more = self.client.is_leaving || (self.has_ended && !self.has_backlog);
        let is_answered = self.window.is_empty() && self.client.wait.is_none();
        runs_no_more && is_answered
    }

    /// The bytes of requests that have not run, and of replies that the socket has refused.
    #[inline]
    pub fn held_bytes(&self) -> (usize, usize) {
        let refused_bytes = if self.outlet == Outlet::Full { self.output.len() } else { 0 };
        (self.input.len() + self.client.transaction.queued_bytes(), refused_bytes)
    }

    /// Checks its buffers against their limits.
    #[inline]
    pub fn check_limits(&mut self, options: &Clients, now: Instant) -> Result<(), Excess> {
        let is_trusted = self.client.authenticated;
        if self.held_bytes().0
            > if is_trusted { options.max_input_bytes } else { STRANGER_INPUT_BYTES }
        {
            return Err(Excess::Input);
        }
        if self.client.outflow.is_some() {
            return Ok(());
        }
        let class = if self.client.subscriber.is_some() { Class::Pubsub } else { Class::Normal };
        let limit = options.output_limits.of(class);
        let exceeds = |limit_bytes| limit_bytes != 0 && self.output.len() > limit_bytes;
        let since = self.over_soft_limit_since.unwrap_or(now);
        self.over_soft_limit_since = exceeds(limit.soft_bytes).then_some(since);
        let too_long = |since| now - since > Duration::from_secs(limit.soft_s);
        if exceeds(limit.hard_bytes) || self.over_soft_limit_since.is_some_and(too_long) {
            return Err(Excess::Output);
        }
        Ok(())
    }

    /// Whether it is above its soft output limit, so that time alone may close it.
    #[inline]
    pub fn is_over_soft_limit(&self) -> bool {
        self.over_soft_limit_since.is_some()
    }
}
