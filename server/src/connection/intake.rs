//! From a connection's bytes to its requests.

use evenkeel_engine::args::Args;
use evenkeel_engine::value::string::Str;

use super::{Connection, Outlet, Pool, Runner};
use crate::io::{Intake, Readable};
use crate::resp::Limits;

/// While the server is what a client waits for, no more than this is read ahead.
const READ_AHEAD_BYTES: usize = 256 << 10;
/// The most that one direct read takes. Fresh memory makes that cost a quarter of a millisecond.
const READ_BYTES: usize = 128 << 10;
/// Even in a late turn, a connection may send this much of whole requests. Their replies share a send.
const OWED_BYTES: usize = 2 * READ_BYTES;

impl Connection {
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

    /// Like `receive`, but reads long values to where they will stay. Returns the bytes and the requests.
    ///
    /// Beyond what the connection is owed, it reads only while the turn `is_early`.
    pub fn receive_directly(
        &mut self,
        socket: Readable<'_>,
        runner: &mut impl Runner,
        pool: &mut Pool,
        is_early: impl Fn() -> bool,
    ) -> (usize, usize) {
        let (mut bytes, mut requests) = (0, 0);
        while self.intake() == Intake::Direct {
            let awaited_bytes = self.parser.awaited_bytes();
            let Some((length, has_more)) = self.input.read(socket, awaited_bytes, READ_BYTES)
            else {
                self.end();
                break;
            };
            bytes += length;
            self.sends_long = length == 0 || awaited_bytes >= Str::ADOPTED_BYTES;
            requests += self.receive_plain(&[], runner, pool);
            let is_owed = bytes < OWED_BYTES && awaited_bytes < OWED_BYTES;
            if !has_more || !(is_owed || is_early()) {
                break;
            }
        }
        (bytes, requests)
    }

    /// How to read from the socket.
    ///
    /// A client that does not read may be writing a long pipeline first, and one that is blocked
    /// may hang up: both are read from, up to `client-query-buffer-limit`.
    #[inline]
    pub fn intake(&self) -> Intake {
        let is_behind = self.has_backlog && self.input.len() > READ_AHEAD_BYTES;
        let is_over = self.has_ended || self.client.is_leaving;
        if is_behind && self.outlet != Outlet::Full && !self.client.is_blocked() {
            Intake::Paused
        } else if self.sends_long && self.tls.is_none() && !is_over {
            Intake::Direct
        } else {
            Intake::Buffered
        }
    }

    pub(super) fn receive_plain(
        &mut self,
        received: &[u8],
        runner: &mut impl Runner,
        pool: &mut Pool,
    ) -> usize {
        let (mut taken_bytes, mut requests) = (0, 0);
        if self.input.is_empty() {
            (taken_bytes, requests) = self.run(received, runner);
            self.input.push(&received[taken_bytes..], pool);
        } else {
            let mut input = std::mem::take(&mut self.input);
            input.push(received, pool);
            input.take_some(pool, |bytes, source| {
                runner.set_source(source);
                (taken_bytes, requests) = self.run(bytes, runner);
                runner.set_source(None);
                taken_bytes
            });
            self.input = input;
        }
        if self.parser.awaited_bytes() >= Str::ADOPTED_BYTES {
            self.sends_long = true;
            self.input.expect(self.parser.awaited_bytes());
        }
        requests
    }

    fn run(&mut self, input: &[u8], runner: &mut impl Runner) -> (usize, usize) {
        let max_bulk_bytes = runner.options().max_bulk_bytes;
        let (mut rest, mut requests, mut is_partial) = (input, 0, false);
        self.is_declined = false;
        // No reply is delivered meanwhile.
        let has_room = self.has_room_for_replies();
        while has_room && !rest.is_empty() && self.takes_requests() {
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
}
