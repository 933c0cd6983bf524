//! Applies the primary's stream, and acknowledges it.
//!
//! Whatever has arrived, up to the end of the last whole transaction, is applied as one atomic batch.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::{self, BufReader, ErrorKind};
use std::time::{Duration, Instant};
use std::{mem, thread};

use evenkeel_engine::commands::spec::{Command, Flag};
use evenkeel_engine::exec::{Client, Worker};
use evenkeel_engine::reply::Reply;

use super::follow::Fault;
use super::input::Input;
use super::wire::Wire;
use super::{Link, random_id};
use crate::commands::shown;
use crate::server::{Server, Stat};

/// A worker splits a turn that is much larger, which would not be atomic.
const MAX_TURN_BYTES: usize = 256 << 20;
const ACK_PERIOD: Duration = Duration::from_secs(1);
/// How often a quiet link looks whether the log has been synced.
const POLL: Duration = Duration::from_millis(100);
const MAX_UNSYNCED_MARKS: usize = 256;

/// One connection's share of the stream.
pub struct Applier<'a> {
    server: &'a Server,
    link: &'a Link,
    worker: Worker,
    input: Input,
    offset: u64,
    /// Sequences of this server's log, each with the offset that it holds the stream up to.
    unsynced: VecDeque<(u64, u64)>,
    synced_offset: u64,
}

impl<'a> Applier<'a> {
    pub fn new(server: &'a Server, link: &'a Link) -> Self {
        let state = server.replication.feed.lock();
        let input = Input::new(state.selected.unwrap_or(0));
        let (worker, offset) = (server.db.replayer(), state.backlog.end());
        Self { server, link, worker, input, offset, unsynced: VecDeque::new(), synced_offset: 0 }
    }

    pub fn run(mut self, stream: &mut BufReader<&Wire>) -> Result<Infallible, Fault> {
        stream.get_ref().socket.set_read_timeout(Some(POLL))?;
        let [mut acked_at, mut heard_at] = [Instant::now(); 2];
        loop {
            let is_asked = mem::take(&mut self.input.wants_ack) || acked_at.elapsed() >= ACK_PERIOD;
            if self.note_syncs(is_asked) || is_asked {
                let [applied, synced] = [self.offset, self.synced_offset].map(|it| it.to_string());
                stream.get_ref().send(&["REPLCONF", "ACK", &applied, "FACK", &synced])?;
                acked_at = Instant::now();
            }
            if !self.server.db.takes_writes() {
                self.link.check_wanted()?;
                thread::sleep(POLL / 10);
                continue;
            }
            match self.input.read(stream) {
                Ok(0) => Err(io::Error::other("the primary closed the connection"))?,
                Ok(_) => {
                    heard_at = Instant::now();
                    self.link.heard();
                    let parsed = self.input.parse(self.server.db.common().databases);
                    self.apply()?;
                    if let Err(cause) = parsed {
                        let _applying = self.server.replication.applying.lock();
                        self.link.check_wanted()?;
                        return Err(self.give_up(cause));
                    }
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    if heard_at.elapsed().as_secs() >= self.server.config().replication.timeout_s {
                        Err(io::Error::other("the primary was silent for repl-timeout"))?;
                    }
                }
                Err(error) => Err(error)?,
            }
        }
    }

    /// Follows the log's syncs, and says whether more of the stream is durable.
    fn note_syncs(&mut self, marks: bool) -> bool {
        let marked = self.unsynced.back().map_or(self.synced_offset, |(_, offset)| *offset);
        if marks && self.offset > marked && self.server.config().persistence.log {
            self.unsynced.truncate(MAX_UNSYNCED_MARKS - 1);
            let sequence = self.worker.session(|session| session.sequence());
            self.unsynced.push_back((sequence, self.offset));
        }
        let (before, persistence) = (self.synced_offset, self.server.persistence());
        while let Some((_, offset)) = self.unsynced.pop_front_if(|it| persistence.is_durable(it.0))
        {
            self.synced_offset = offset;
        }
        self.synced_offset > before
    }

    fn apply(&mut self) -> Result<(), Fault> {
        let (whole, replication) = (self.input.whole, &self.server.replication);
        if whole.bytes == 0 {
            return Ok(());
        }
        let _applying = replication.applying.lock();
        self.link.check_wanted()?;
        if let Some((position, reply)) = self.run_batch() {
            let (name, reply) = (self.input.queue[position].command.name, reply.trim_ascii());
            return Err(self.give_up(format!("its {name} failed here: {}", shown(&reply[1..]))));
        }
        replication.feed.relay(&self.input.buffer[..whole.bytes], whole.db);
        self.offset += whole.bytes as u64;
        self.server.shared_counters().add(Stat::Commands, whole.commands);
        self.input.forget_batch();
        Ok(())
    }

    /// Only a full sync gets past a command that cannot be applied. The caller holds `applying`.
    fn give_up(&self, cause: String) -> Fault {
        self.server.replication.feed.lock().begin(random_id(), self.offset, false);
        Fault::Unusable(cause)
    }

    /// Gives the position and the reply of the first command that failed.
    fn run_batch(&mut self) -> Option<(usize, Vec<u8>)> {
        let (input, mut failure) = (&self.input, None);
        let mut check = |position: usize, reply: &[u8]| {
            if reply.starts_with(b"-") {
                failure.get_or_insert_with(|| (position, reply.to_vec()));
            }
        };
        // One turn is as atomic as a session, and prefetches its keys.
        if input.whole.bytes <= MAX_TURN_BYTES && input.batch().all(|(it, _)| is_routed(it.command))
        {
            for (position, (queued, args)) in input.batch().enumerate() {
                let client = Client { tag: position as u64, db: queued.db, ..Client::default() };
                _ = self.worker.push(client, queued.command, args);
            }
        } else {
            let mut reply = Reply::default();
            self.worker.session(|session| {
                for (position, (queued, args)) in input.batch().enumerate() {
                    reply.bytes.clear();
                    session.call(queued.db, queued.command, args, &mut reply);
                    check(position, &reply.bytes);
                }
            });
        }
        loop {
            self.worker.poll_all(|delivery| check(delivery.tag as usize, delivery.bytes));
            if self.worker.is_drained() {
                return failure;
            }
        }
    }
}

/// Whether a worker can add a command to a turn without ending that turn.
fn is_routed(command: &Command) -> bool {
    (command.only_key().is_some() || command.is(Flag::SplitSum) || command.is(Flag::SplitOk))
        && !command.is(Flag::Borrows)
        && !command.is(Flag::Blocking)
}
