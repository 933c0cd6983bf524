//! One shard's thread: its loop over sockets, mail, timers and the engine.

pub mod admit;
mod mail;
mod review;
mod settle;
mod timers;

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Sender;
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{io, mem};

use evenkeel_engine::exec::{Delivery, Worker};
use timers::Timers;

use crate::client::MUTED;
use crate::commands::Dispatcher;
use crate::connection::{Connection, Pool};
use crate::io::{Driver, Event, Intake, Sent, Token, TokenMap};
use crate::server::{Server, Stat, Thread};

/// What a batch for one shard may take of the second-level cache.
const BATCH_BYTES: usize = 64 << 10;
/// What the engine notes of a command, besides its bytes.
const COMMAND_BYTES: usize = 100;
/// For so long a turn goes on reading long values. Longer runs of reads cost TCP less.
const DIRECT_TIME: Duration = Duration::from_micros(200);

/// A connection, and what its thread has done about it.
struct Slot {
    connection: Connection,
    is_touched: bool,
    intake: Intake,
    /// When it last sent a request.
    heard_at: Instant,
    /// The deadline that is in the timers.
    deadline: Option<Instant>,
}

/// A thread's connections, and which of them this turn has affected.
#[derive(Default)]
struct Slots {
    all: TokenMap<Slot>,
    touched: Vec<Token>,
    free: Vec<Token>,
}

impl Slots {
    /// A connection, which will be looked at again when the turn ends.
    #[inline]
    fn touch(&mut self, token: Token) -> Option<&mut Slot> {
        let slot = self.all.get_mut(token)?;
        if !mem::replace(&mut slot.is_touched, true) {
            self.touched.push(token);
        }
        Some(slot)
    }
}

/// What a turn has counted.
#[derive(Default)]
struct Traffic {
    commands: usize,
    /// The memory that the commands since the last poll will pass through.
    pending_bytes: usize,
    input_bytes: usize,
    output_bytes: usize,
}

/// See the module's description.
pub struct Host {
    dispatcher: Dispatcher,
    index: usize,
    batch_bytes: usize,
    waker: Waker,
    slots: Slots,
    pool: Pool,
    timers: Timers,
    /// When the current turn began.
    now: Instant,
    traffic: Traffic,
    /// The connections with bytes for the next exchange.
    sending: Vec<Token>,
    /// Those with requests that had to wait for a later turn.
    backlogged: Vec<Token>,
    /// Whether the next turn has work even if nothing happens.
    is_busy: bool,
    /// Dropped when a server that is stopping has sent this thread's last replies.
    unfinished: Option<Sender<()>>,
}

impl Host {
    /// The host of shard `index`. `waker` must end its driver's wait.
    pub fn new(server: Arc<Server>, index: usize, mut worker: Worker, waker: Waker) -> Self {
        worker.share_long_strings();
        let batch_bytes = BATCH_BYTES * server.threads.len();
        Self {
            dispatcher: Dispatcher::new(server, worker),
            index,
            batch_bytes,
            waker,
            slots: Slots::default(),
            pool: Pool::default(),
            timers: Timers::default(),
            now: Instant::now(),
            traffic: Traffic::default(),
            sending: Vec::new(),
            backlogged: Vec::new(),
            is_busy: false,
            unfinished: None,
        }
    }

    /// Serves until the process ends: other threads may need its shard until then.
    pub fn run(mut self, mut driver: impl Driver) -> io::Result<Infallible> {
        driver.accept()?;
        let server = self.dispatcher.server.clone();
        let sockets = &server.threads[self.index].sockets;
        let mut at_sockets = sockets.lock();
        loop {
            self.exchange(&mut driver)?;
            let has_arrivals = self.note_arrivals(&driver);
            drop(at_sockets);
            if !has_arrivals && server.db.common().scripts.is_slow() {
                // Requests stay in their sockets meanwhile, where the script's thread can answer them.
                self.dispatcher.worker.session(|_| ());
            }
            self.now = Instant::now();
            self.read_mail(&mut driver)?;
            driver.events(|event| self.handle(event))?;
            self.run_backlogs();
            self.run_timers(&mut driver)?;
            self.dispatcher.borrowing_turn = None;
            self.dispatcher.worker.end_turn();
            self.deliver();
            at_sockets = sockets.lock();
            self.settle(&mut driver)?;
            self.report_traffic();
        }
    }

    fn thread(&self) -> &Thread {
        &self.dispatcher.server.threads[self.index]
    }

    /// Sends the last turn's replies, and sleeps until there is something to do.
    fn exchange(&mut self, driver: &mut impl Driver) -> io::Result<()> {
        let timeout = if mem::take(&mut self.is_busy) {
            Some(Duration::ZERO)
        } else {
            let timer = self.timers.next().map(|due| due.saturating_duration_since(Instant::now()));
            let pause = self.backlogged.first().and_then(|_| self.dispatcher.server.pause_left());
            let timers = timer.into_iter().chain(pause.map(|(_, left)| left));
            self.dispatcher.worker.park(&self.waker).into_iter().chain(timers).min()
        };
        let sendable = |token| Some((token, self.slots.all.get(token)?.connection.sendable()));
        driver.exchange(self.sending.drain(..).filter_map(sendable), timeout)
    }

    /// Takes the idle mark from connections that the exchange has found work for. True if it has.
    fn note_arrivals(&self, driver: &impl Driver) -> bool {
        let mut any = false;
        driver.pending(|token| {
            any = true;
            if let Some(slot) = self.slots.all.get(token) {
                slot.connection.client.record.is_idle.store(false, Relaxed);
            }
        });
        any
    }

    #[inline]
    fn handle(&mut self, event: Event<'_>) {
        match event {
            Event::Received(token, bytes) => self.receive(token, bytes),
            Event::Readable(token, socket) if let Some(slot) = self.slots.touch(token) => {
                slot.heard_at = self.now;
                let connection = &mut slot.connection;
                let is_early = || self.now.elapsed() < DIRECT_TIME;
                let (bytes, requests) = connection.receive_directly(
                    socket,
                    &mut self.dispatcher,
                    &mut self.pool,
                    is_early,
                );
                mail::drop_abandoned_wait(connection, &mut self.dispatcher.worker);
                self.took(bytes, requests, 0);
            }
            Event::Sent(token, outcome) if let Some(slot) = self.slots.all.get_mut(token) => {
                let goes_on = slot.connection.has_work_after_sending();
                slot.connection.sent(outcome, &mut self.pool);
                if let Sent::All(bytes) | Sent::Short(bytes) = outcome {
                    self.traffic.output_bytes += bytes;
                }
                if goes_on || !matches!(outcome, Sent::All(_)) {
                    self.slots.touch(token);
                }
            }
            Event::Writable(token) if let Some(slot) = self.slots.touch(token) => {
                slot.heard_at = self.now;
                slot.connection.writable();
            }
            Event::Ended(token) if let Some(slot) = self.slots.touch(token) => {
                slot.connection.end();
                // At once, before another client of this turn can feed it.
                mail::drop_abandoned_wait(&mut slot.connection, &mut self.dispatcher.worker);
            }
            Event::Accepted(socket) if admit::may_enter(&self.dispatcher.server, &socket, 0) => {
                admit::assign(&self.dispatcher.server, socket, None);
            }
            Event::AcceptFailed(error) => {
                tracing::warn!("Cannot accept a connection: {error}");
                self.timers.retry_accepting(self.now);
            }
            _ => {}
        }
    }

    /// Runs a connection's backlog and then `bytes`.
    #[inline]
    fn receive(&mut self, token: Token, bytes: &[u8]) {
        let Some(slot) = self.slots.touch(token) else { return };
        if !bytes.is_empty() {
            slot.heard_at = self.now;
        }
        let requests = slot.connection.receive(bytes, &mut self.dispatcher, &mut self.pool);
        let reply_bytes = slot.connection.reply_bytes();
        self.took(bytes.len(), requests, reply_bytes);
    }

    /// Counts what a connection has sent, and runs a batch while its buffers are still in the cache.
    #[inline]
    fn took(&mut self, bytes: usize, requests: usize, reply_bytes: usize) {
        self.traffic.input_bytes += bytes;
        self.traffic.commands += requests;
        self.traffic.pending_bytes += bytes + requests * (COMMAND_BYTES + reply_bytes);
        self.dispatcher.borrowing_turn = None;
        if self.traffic.pending_bytes > self.batch_bytes {
            self.traffic.pending_bytes = 0;
            self.dispatcher.worker.run_pushed();
            self.deliver();
        }
    }

    fn run_backlogs(&mut self) {
        let mut backlogged = mem::take(&mut self.backlogged);
        backlogged.drain(..).for_each(|token| self.receive(token, &[]));
        self.backlogged = backlogged;
    }

    fn deliver(&mut self) {
        self.dispatcher.worker.deliver(|Delivery { tag, bytes, owner, replies, unblocks }| {
            let Some(slot) = self.slots.touch(Token::from_bits(tag)) else { return };
            let bytes = if tag & MUTED == 0 { bytes } else { &[] };
            match owner.filter(|_| !bytes.is_empty()) {
                Some(string) => slot.connection.deliver_shared(string),
                None => slot.connection.deliver(bytes, replies as usize, &mut self.pool),
            }
            if unblocks {
                slot.connection.client.wait = None;
                slot.heard_at = self.now;
            }
        });
    }

    fn report_traffic(&mut self) {
        let Traffic { commands, input_bytes, output_bytes, .. } = mem::take(&mut self.traffic);
        let counters = &self.thread().counters;
        counters.add(Stat::Commands, commands);
        counters.add(Stat::InputBytes, input_bytes);
        counters.add(Stat::OutputBytes, output_bytes);
    }
}
