//! One non-blocking connection, and the requests that it has in flight.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};

use anyhow::{Context, Result, bail};

use super::Outcome;
use super::clock::Clock;
use crate::resp::{Inbox, Token};
use crate::stream::Stream;
use crate::workload::{Request, Workload};

pub struct Connection {
    stream: Stream,
    output: Vec<u8>,
    sent_bytes: usize,
    inbox: Inbox,
    /// Each with the time that its latency counts from.
    in_flight: VecDeque<(Request, u64)>,
    /// Tokens that the oldest request's reply still lacks, once it has begun.
    missing_tokens: usize,
}

impl Connection {
    pub fn new(stream: Stream) -> Result<Self> {
        stream.socket.set_nonblocking(true)?;
        Ok(Self {
            stream,
            output: Vec::new(),
            sent_bytes: 0,
            inbox: Inbox::default(),
            in_flight: VecDeque::new(),
            missing_tokens: 0,
        })
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    pub fn unsent_bytes(&self) -> usize {
        self.output.len() - self.sent_bytes
    }

    /// Queues the commands of one template, and returns their number.
    #[inline(always)]
    pub fn enqueue(&mut self, workload: &mut Workload, start_ns: u64) -> u64 {
        let before = self.in_flight.len();
        workload.render(&mut self.output, |request| self.in_flight.push_back((request, start_ns)));
        (self.in_flight.len() - before) as u64
    }

    /// Sends as much as the socket takes.
    pub fn flush(&mut self) -> Result<()> {
        if let Err(error) = self.write_output()
            && error.kind() != ErrorKind::WouldBlock
        {
            return Err(error).context("cannot send to the server");
        }
        if self.sent_bytes >= self.unsent_bytes() {
            self.output.drain(..std::mem::take(&mut self.sent_bytes));
        }
        Ok(())
    }

    fn write_output(&mut self) -> io::Result<()> {
        while self.unsent_bytes() > 0 {
            self.sent_bytes += self.stream.write(&self.output[self.sent_bytes..])?;
        }
        self.stream.flush()
    }

    /// Takes in all that has arrived, and returns the number of requests that it answers.
    pub fn receive(&mut self, clock: &mut Clock, outcome: &mut Outcome) -> Result<u64> {
        let before = self.in_flight.len();
        loop {
            let spare = self.inbox.spare();
            let room = spare.len();
            let count = match self.stream.read(spare) {
                Ok(0) => bail!("the server closed a connection"),
                Ok(count) => count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error).context("cannot read from the server"),
            };
            self.inbox.filled(count);
            self.scan(clock.now_ns(), outcome)?;
            // A short read has emptied the socket; asking again would cost a system call.
            if count < room && self.stream.reads_all_at_once() {
                break;
            }
        }
        Ok((before - self.in_flight.len()) as u64)
    }

    fn scan(&mut self, now_ns: u64, outcome: &mut Outcome) -> Result<()> {
        while let Some(token) = self.inbox.next_token()? {
            let Some((request, start_ns)) = self.in_flight.front() else {
                bail!("the server sent a reply that nothing asked for");
            };
            if self.missing_tokens == 0 {
                outcome.judge(request, token)?;
            } else {
                self.missing_tokens -= 1;
                if let Token::Error(text) = token {
                    outcome.count_error(text);
                }
            }
            if let Token::Aggregate(members) = token {
                self.missing_tokens += members;
            }
            if self.missing_tokens == 0 {
                outcome.record(request, *start_ns, now_ns);
                self.in_flight.pop_front();
            }
        }
        Ok(())
    }
}
