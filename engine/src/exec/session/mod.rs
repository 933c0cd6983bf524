//! Holding the token: plain single-threaded code over shards that are borrowed as it touches them.

mod control;
mod loans;
mod parts;
mod serving;
mod telling;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use loans::Loans;

use super::home::{Home, Mail};
use super::shared::{Shared, Token};
use super::{Admission, Client};
use crate::args::Args;
use crate::commands::spec::Command;
use crate::reply::Reply;
use crate::tx::{Origin, Shards, Tx};
use crate::value::string::Str;

/// Sole use of the database. All that is done in it is atomic, for other clients and in the log.
///
/// Every other thread that wants to publish waits for it, so it should be brief.
pub struct Session<'a> {
    loans: Loans<'a>,
    pub(super) token: Token<'a>,
    served: Vec<(Arc<Home>, Client, Vec<u8>)>,
    /// The sequence that its replies wait for, once it has been closed.
    gate: Option<u64>,
    /// Whether it has grown so much that parts' commands need a new verdict.
    rechecks: bool,
}

impl<'a> Session<'a> {
    pub(crate) fn open(shared: &'a Shared, replaying: bool) -> Self {
        Self::with_token(shared, shared.token(replaying))
    }

    pub(super) fn with_token(shared: &'a Shared, mut token: Token<'a>) -> Self {
        token.context.touched.wanted = !token.waiters.is_empty();
        (token.context.no_touch, token.context.origin) = (false, Origin::default());
        Self {
            loans: Loans { shared, held: Default::default() },
            token,
            served: Vec::new(),
            gate: None,
            rechecks: false,
        }
    }

    /// A view of a database.
    #[inline]
    pub fn tx(&mut self, db: usize) -> Tx<'_> {
        Tx::new(Shards::Any(&mut self.loans), &mut self.token.context, db)
    }

    /// Runs a whole command, which does not block and is not refused. False if it failed.
    #[inline]
    pub fn call(&mut self, db: usize, command: &Command, args: Args<'_>, out: &mut Reply) -> bool {
        let ledger = &mut *self.token;
        let (origin, meter, mark) = (ledger.context.origin, ledger.meter.as_ref(), out.mark());
        let lap = meter.filter(|_| !origin.is_retry).and_then(|meter| match origin.is_audited {
            true => Some(meter.begin_timed(command)),
            false => meter.begin(command, args),
        });
        let tx = &mut Tx::new(Shards::Any(&mut self.loans), &mut ledger.context, db);
        let succeeded = command.execute(tx, args, out);
        if let Some(meter) = meter {
            lap.into_iter().for_each(|lap| _ = meter.end(lap, command, args, origin.client_id));
            if !succeeded {
                meter.hub().count_failure(command.number(), &out.bytes[mark + 1..]);
            }
            if origin.is_audited {
                meter.hub().witness.ran(origin, db, command, args);
            }
        }
        succeeded
    }

    /// Where the next commands come from.
    pub fn origin_mut(&mut self) -> &mut Origin {
        &mut self.token.context.origin
    }

    /// Whether eviction overlooks the uses of keys from now on.
    pub fn set_no_touch(&mut self, no_touch: bool) {
        self.token.context.no_touch = no_touch;
    }

    /// As [`Worker::set_source`](super::Worker::set_source).
    #[inline]
    pub fn set_source(&mut self, source: Option<Str>) {
        self.token.context.source = source;
    }

    /// Whether a command may run now, as far as memory and the log go.
    pub fn admission<H>(&self, db: usize, command: &Command<H>) -> Admission {
        self.loans.shared.admission(db, command)
    }

    /// Whether a write may run now, as far as the log goes.
    pub fn log_admission(&self) -> Admission {
        self.loans.shared.log_admission()
    }

    /// What all shards have in common.
    #[inline]
    pub fn common(&self) -> &'a crate::tx::Common {
        &self.loans.shared.common
    }

    /// Hands what has been done so far to the log, and returns the last sequence.
    pub fn seal(&mut self) -> u64 {
        let (ledger, journal) = (&mut *self.token, self.loans.shared.journal());
        match journal.filter(|_| ledger.context.mode.logging && !ledger.context.records.is_empty())
        {
            Some(journal) => {
                ledger.sequence += 1;
                journal.append(ledger.sequence, 1, &mut ledger.context.records);
            }
            None => ledger.context.records.clear(0),
        }
        ledger.sequence
    }

    /// The sequence that will hold all that has been done so far. It does not split the session.
    pub fn sequence(&self) -> u64 {
        let context = &self.token.context;
        self.token.sequence + u64::from(context.mode.logging && !context.records.is_empty())
    }

    /// The size of what it has yet to hand to the log.
    pub(super) fn record_bytes(&self) -> usize {
        self.token.context.records.len()
    }

    /// Ends the session, and returns the sequence that its replies must wait for, or zero.
    pub(crate) fn finish(mut self) -> u64 {
        self.close()
    }

    fn settle_changed(&mut self) {
        let links = &self.loans.shared.links;
        for position in 0..self.loans.held.len() {
            let loan = &self.loans.held[position];
            if loan.seat.shard.changes != loan.changes_before {
                let shard = loan.number;
                links.settle(&mut self.tx(0), shard);
            }
        }
    }

    fn close(&mut self) -> u64 {
        if let Some(gate) = self.gate {
            return gate;
        }
        self.set_source(None);
        self.tx(0).apply_default_ttl();
        self.serve_waiters();
        let shared = self.loans.shared;
        self.settle_changed();
        self.serve_waiters();
        // Before the shards are let go, so that whoever visits one next sees it.
        if shared.has_waiters.load(Relaxed) == self.token.waiters.is_empty() {
            shared.has_waiters.store(!self.token.waiters.is_empty(), Relaxed);
        }
        let alarm_ms = self.token.waiters.next_alarm_ms();
        if shared.alarm_ms.load(Relaxed) != alarm_ms
            && shared.alarm_ms.swap(alarm_ms, Relaxed) > alarm_ms
        {
            shared.links.owners[0].bell.ring();
        }
        let wrote = !self.token.context.records.is_empty();
        self.seal();
        let gate = shared.gate(&self.token, wrote);
        for (home, client, reply) in self.served.drain(..) {
            home.send(Mail::Served { client, reply, gate });
        }
        *self.gate.insert(gate)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.close();
    }
}
