//! Fills a new engine from snapshots and logs, through the same commands that clients use.

use std::io::Read;

use crate::args::{Args, Request, Span};
use crate::exec::{Client, Delivery, Worker};
use crate::persist::snapshot;
use crate::persist::store::Restore;
use crate::reply::Reply;
use crate::{commands, rdb, record};

/// Long enough to prefetch over, and short enough to stay in the processor's cache.
const TURN_COMMANDS: u64 = 512;
const TURN_BYTES: usize = 1 << 20;

pub struct Restorer {
    worker: Worker,
    databases: usize,
    spans: Vec<Span>,
    pushed: u64,
    turn_bytes: usize,
    /// Logged commands that failed when they were run again.
    failures: u64,
}

impl Restorer {
    pub fn new(worker: Worker, databases: usize) -> Self {
        Self { worker, databases, spans: Vec::new(), pushed: 0, turn_bytes: 0, failures: 0 }
    }

    /// Runs what is still queued.
    pub fn finish(mut self) {
        self.end_turn();
        if self.failures > 0 {
            tracing::error!("{} logged commands failed; their keys may differ", self.failures);
        }
    }

    fn end_turn(&mut self) {
        self.turn_bytes = 0;
        let mut check = |delivery: Delivery<'_>| {
            if delivery.bytes.starts_with(b"-") {
                if self.failures == 0 {
                    tracing::error!("a logged command failed: {}", delivery.bytes.escape_ascii());
                }
                self.failures += 1;
            }
        };
        while !self.worker.is_drained() {
            self.worker.poll_all(&mut check);
        }
    }
}

fn lookup(
    db: usize,
    databases: usize,
    args: Args<'_>,
) -> Result<&'static commands::spec::Command, String> {
    if db >= databases {
        return Err(format!("it uses database {db}, and there are only {databases}"));
    }
    commands::lookup(args).map_err(|error| error.to_string())
}

impl Restore for Restorer {
    fn load(&mut self, source: &mut dyn Read) -> rdb::Result<u64> {
        let loaded = self.worker.session(|session| {
            let limits = session.settings().limits;
            let loaded = snapshot::load(source, &mut session.shards(), &limits, self.databases);
            session.settle_all();
            loaded
        })?;
        for library in loaded.header.functions {
            let command = [b"FUNCTION".to_vec(), b"LOAD".to_vec(), library];
            let refused = |cause| rdb::Error::Unsupported(format!("a function library: {cause}"));
            self.run(0, &command).map_err(refused)?;
        }
        Ok(loaded.bytes)
    }

    fn replay(&mut self, mut records: &[u8]) -> Result<(), String> {
        self.turn_bytes += records.len();
        while !records.is_empty() {
            let (db, args) =
                record::take(&mut records, &mut self.spans).ok_or("a malformed record")?;
            // Tags that differ keep the replies apart.
            let client = Client { tag: self.pushed, db, ..Client::default() };
            _ = self.worker.push(client, lookup(db, self.databases, args)?, args);
            self.pushed += 1;
            if self.pushed.is_multiple_of(TURN_COMMANDS) {
                self.end_turn();
            }
        }
        if self.turn_bytes >= TURN_BYTES {
            self.end_turn();
        }
        Ok(())
    }

    fn run(&mut self, db: usize, command: &[Vec<u8>]) -> Result<(), String> {
        let (request, mut reply) = (Request::from_iter(command), Reply::default());
        let command = lookup(db, self.databases, request.args())?;
        let succeeded =
            self.worker.session(|session| session.call(db, command, request.args(), &mut reply));
        let error = || String::from_utf8_lossy(reply.bytes[1..].trim_ascii_end()).into_owned();
        succeeded.then_some(()).ok_or_else(error)
    }
}
