//! A connection as a state machine: bytes go in, requests go to a [`Runner`], replies come back,
//! bytes go out. It does no I/O and reads no clock.

mod intake;
mod pool;
mod queue;
mod tls;
mod window;

use std::time::{Duration, Instant};

use evenkeel_engine::args::Args;
use evenkeel_engine::value::string::Str;
pub use pool::Pool;
use queue::Queue;
use rustls::ServerConnection;
use tls::Tls;
use window::Window;

use crate::client::{Client, Replies};
use crate::config::options::clients::{Class, Clients};
use crate::io::{Outgoing, Sent};
use crate::resp::{Parser, ProtocolError};

/// No more of a client's requests run while it has this much to read.
const PAUSE_AT_OUTPUT_BYTES: usize = 1 << 20;
/// The most input that is held for a client before it authenticates.
const STRANGER_INPUT_BYTES: usize = 1 << 20;
/// The most that one send offers, which keeps a turn short.
const SEND_BYTES: usize = 1 << 20;

/// Runs requests. Each one that it takes is followed by one [`Connection::deliver`]y, in order.
pub trait Runner {
    /// The current limits.
    fn options(&self) -> &Clients;

    /// Takes a request, or returns false if it must be offered again later.
    fn run(&mut self, client: &mut Client, args: Args<'_>) -> bool;

    /// Learns of the long buffer in which the next requests lie, and of their end.
    fn set_source(&mut self, _source: Option<Str>) {}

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
    /// Whether its requests have lately been long.
    sends_long: bool,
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
            sends_long: false,
            has_ended: false,
            window: Window::default(),
            output: Queue::default(),
            outlet: Outlet::Open,
            over_soft_limit_since: None,
        }
    }

    #[inline]
    fn may_run(&self) -> bool {
        self.takes_requests() && self.has_room_for_replies()
    }

    #[inline]
    fn takes_requests(&self) -> bool {
        self.window.is_open() && self.client.wait.is_none() && !self.client.is_leaving
    }

    #[inline]
    fn has_room_for_replies(&self) -> bool {
        self.output.len() < PAUSE_AT_OUTPUT_BYTES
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
    pub fn deliver_shared(&mut self, string: &Str) {
        self.window.leave(0, string.len());
        if self.outlet != Outlet::Broken {
            self.output.push_shared(string.clone());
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

    /// Whether it has bytes to send now.
    #[inline]
    pub fn can_send(&self) -> bool {
        self.outlet == Outlet::Open && !self.unsent().is_empty()
    }

    /// Those bytes. [`Self::sent`] must follow before the next delivery.
    #[inline]
    pub fn sendable(&self) -> Outgoing<'_> {
        self.unsent().outgoing(SEND_BYTES)
    }

    #[inline]
    fn unsent(&self) -> &Queue {
        self.tls.as_ref().map_or(&self.output, |tls| &tls.records)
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

    /// The likely size of its next replies.
    #[inline]
    pub fn reply_bytes(&self) -> usize {
        self.window.usual_reply_bytes()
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
