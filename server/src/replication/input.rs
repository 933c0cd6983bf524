//! Finds whole commands and transactions in the primary's stream.

use std::io::{self, Read};
use std::ops::Range;

use evenkeel_engine::args::{Args, Span};
use evenkeel_engine::commands::TABLE;
use evenkeel_engine::commands::spec::Command;
use evenkeel_engine::value::number::parse_int;

use crate::commands::shown;
use crate::resp::{Limits, Parser};

const READ_BYTES: usize = 128 << 10;
const LIMITS: Limits = Limits { max_bulk_bytes: u32::MAX as usize, authenticated: true };

pub struct Queued {
    pub command: &'static Command,
    pub db: usize,
    /// Where in the input it starts.
    start: usize,
    spans: Range<usize>,
}

/// A point in the input.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub bytes: usize,
    pub commands: usize,
    pub db: usize,
}

/// The bytes that have not been applied, and the commands found in them.
#[derive(Default)]
pub struct Input {
    pub buffer: Vec<u8>,
    filled_bytes: usize,
    parser: Parser,
    pub queue: Vec<Queued>,
    spans: Vec<Span>,
    parsed: Position,
    /// The last point outside a transaction.
    pub whole: Position,
    is_in_transaction: bool,
    pub wants_ack: bool,
}

impl Input {
    /// An empty one, at a point in the stream where `db` is selected.
    pub fn new(db: usize) -> Self {
        let start = Position { db, ..Position::default() };
        Self { parsed: start, whole: start, wants_ack: true, ..Self::default() }
    }

    pub fn read(&mut self, source: &mut impl Read) -> io::Result<usize> {
        let end = self.filled_bytes + READ_BYTES;
        self.buffer.resize(self.buffer.len().max(end), 0);
        let length = source.read(&mut self.buffer[self.filled_bytes..end])?;
        self.filled_bytes += length;
        Ok(length)
    }

    pub fn parse(&mut self, databases: usize) -> Result<(), String> {
        loop {
            let rest = &self.buffer[self.parsed.bytes..self.filled_bytes];
            let request = self.parser.parse(rest, LIMITS).map_err(|error| error.to_string())?;
            let Some(request) = request else { return Ok(()) };
            let mut args = Args::new(request.bytes, request.spans);
            if !args.is_empty() && rest[0] != b'*' {
                return Err("the stream holds something that is not a command".into());
            } else if args.is_empty() {
            } else if let Some(command) = TABLE.lookup(args) {
                let first = self.spans.len();
                self.spans.extend_from_slice(request.spans);
                self.queue.push(Queued {
                    command: command.map_err(|error| shown(error.to_string().as_bytes()))?,
                    db: self.parsed.db,
                    start: self.parsed.bytes,
                    spans: first..self.spans.len(),
                });
                self.parsed.commands += 1;
            } else if let Some(begins) = args.choose(&[("MULTI", true), ("EXEC", false)]) {
                self.is_in_transaction = begins;
            } else if args.accept("SELECT") {
                let db = args.pop().and_then(parse_int).and_then(|db| usize::try_from(db).ok());
                let missing = || format!("the primary uses more than {databases} databases");
                self.parsed.db = db.filter(|db| *db < databases).ok_or_else(missing)?;
            } else if args.accept("REPLCONF") {
                self.wants_ack |= args.accept("GETACK");
            } else if !args.accept("PING") {
                return Err(format!("the primary sent the unknown command '{}'", shown(&args[0])));
            }
            self.parsed.bytes += request.wire_bytes;
            if !self.is_in_transaction {
                self.whole = self.parsed;
            }
        }
    }

    /// The commands that can be applied.
    pub fn batch(&self) -> impl Iterator<Item = (&Queued, Args<'_>)> {
        self.queue[..self.whole.commands].iter().map(|queued| {
            (queued, Args::new(&self.buffer[queued.start..], &self.spans[queued.spans.clone()]))
        })
    }

    pub fn forget_batch(&mut self) {
        let Position { bytes, commands, db } = self.whole;
        let spans = self.queue.drain(..commands).next_back().map_or(0, |last| last.spans.end);
        self.spans.drain(..spans);
        for queued in &mut self.queue {
            queued.start -= bytes;
            queued.spans = queued.spans.start - spans..queued.spans.end - spans;
        }
        self.buffer.copy_within(bytes..self.filled_bytes, 0);
        self.filled_bytes -= bytes;
        self.buffer.truncate(self.filled_bytes + 2 * READ_BYTES);
        self.buffer.shrink_to(2 * self.buffer.len());
        self.parsed.bytes -= bytes;
        self.parsed.commands -= commands;
        self.whole = Position { db, ..Position::default() };
    }
}
