//! Holding the token: plain single-threaded code over shards that are borrowed as it touches them.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrayvec::ArrayVec;

use super::home::{Home, Mail};
use super::meter::Meters;
use super::order::Held;
use super::part::{Part, REPORT_GROWTH_BYTES};
use super::seat::Seat;
use super::shared::{Shared, Token};
use super::waiters::Waiter;
use super::{Admission, Client, WaitId};
use crate::args::Args;
use crate::commands::spec::Command;
use crate::reply::Reply;
use crate::shard::{PREFETCH_BATCH, Settings, Shard, Usage, prefetch_batch};
use crate::tx::{Block, Key, Lender, Origin, Shards, Suspend, Tx, Write};
use crate::value::string::Str;

/// As many as the second-level cache holds with ease.
const PREFETCHED_KEYS: usize = 512;

struct Loan<'a> {
    number: usize,
    seat: Held<'a, Seat>,
    changes_before: u64,
}

struct Loans<'a> {
    shared: &'a Shared,
    held: smallvec::SmallVec<[Loan<'a>; 4]>,
}

impl Lender for Loans<'_> {
    #[inline]
    fn borrow(&mut self, number: usize, records: &mut Vec<u8>) -> &mut Shard {
        let position =
            self.held.iter().position(|loan| loan.number == number).unwrap_or_else(|| {
                let mut seat = self.shared.order.hold(number);
                records.append(&mut seat.context.records);
                self.held.push(Loan { number, changes_before: seat.shard.changes, seat });
                self.held.len() - 1
            });
        &mut self.held[position].seat.shard
    }

    #[inline]
    fn held(&self, number: usize) -> &Shard {
        &self
            .held
            .iter()
            .find(|loan| loan.number == number)
            .expect("the shard is borrowed")
            .seat
            .shard
    }
}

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
            lap.into_iter().for_each(|lap| meter.end(lap, command, args, origin.client_id));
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

    /// Counts and times all later commands of clients that have an id, and all that run in sessions.
    pub fn start_metering(&mut self, hub: &Arc<Meters>) {
        let hub = self.loans.shared.meters.get_or_init(|| Arc::clone(hub));
        self.seats().for_each(|seat| seat.meter = Some(hub.add_meter()));
        self.token.meter = Some(hub.add_meter());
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

    /// Withdraws a blocked command of any worker's, without a reply. False if it has been served.
    pub fn cancel(&mut self, wait: WaitId) -> bool {
        self.token.waiters.remove(wait, self.loans.shared.common.placement)
    }

    /// Zeroes every database's counters.
    pub fn reset_counters(&mut self) {
        for shard in self.shards() {
            for db in 0..shard.keyspaces().len() {
                shard.keyspace_mut(db).0.counters = Default::default();
            }
        }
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

    /// Every shard, by number, with all earlier turns run and handed to the log.
    pub fn shards(&mut self) -> Vec<&mut Shard> {
        self.seats().map(|seat| &mut seat.shard).collect()
    }

    /// Each database's size and counters, up to the highest one that was ever used.
    pub fn usage(&mut self) -> Vec<Usage> {
        let databases = self.seats().map(|seat| seat.shard.keyspaces().len()).max().unwrap_or(0);
        (0..databases).map(|db| self.tx(db).usage(db)).collect()
    }

    /// How many changes all shards have ever seen.
    pub fn changes(&mut self) -> u64 {
        self.seats().map(|seat| seat.shard.saved_changes()).sum()
    }

    /// How many keys clients are blocked on.
    pub fn blocking_keys(&self) -> usize {
        self.token.waiters.key_ids().len()
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.token.context.settings
    }

    /// Changes the settings for all later commands.
    pub fn configure(&mut self, change: impl FnOnce(&mut Settings)) {
        let mut settings = self.settings().clone();
        change(&mut settings);
        self.seats().for_each(|seat| seat.context.settings = settings.clone());
        self.loans.shared.common.budget.set_limit(settings.max_memory_bytes);
        self.token.context.settings = settings;
        self.settle_all();
    }

    /// Brings the budget and the upkeep of every shard up to date, after changes that no command made.
    pub fn settle_all(&mut self) {
        let links = &self.loans.shared.links;
        (0..links.owners.len()).for_each(|shard| links.settle(&mut self.tx(0), shard));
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
            None => ledger.context.records.clear(),
        }
        ledger.sequence
    }

    /// The sequence that will hold all that has been done so far. It does not split the session.
    pub fn sequence(&self) -> u64 {
        let context = &self.token.context;
        self.token.sequence + u64::from(context.mode.logging && !context.records.is_empty())
    }

    /// Starts or stops recording effects for the tap.
    pub fn set_streaming(&mut self, streaming: bool) {
        self.token.context.mode.streaming = streaming;
        self.set_logging(self.token.logs);
    }

    /// Whether another engine says when keys expire or are evicted. Expired keys are then hidden,
    /// so only a replayer may write.
    pub fn set_following(&mut self, following: bool) {
        self.seats().for_each(|seat| seat.context.mode.following = following);
        self.token.context.mode.following = following;
        self.settle_all();
    }

    /// Starts or stops recording effects for the log.
    pub fn set_logging(&mut self, logs: bool) {
        self.token.logs = logs;
        let logging = logs || self.token.context.mode.streaming;
        self.seats().for_each(|seat| seat.context.mode.logging = logging);
        self.seal();
        self.token.context.mode.logging = logging;
    }

    /// Ends the session, and returns the sequence that its replies must wait for, or zero.
    pub(crate) fn finish(mut self) -> u64 {
        self.close()
    }

    /// Runs a whole command that may ask to wait.
    pub(super) fn call_suspending(
        &mut self,
        db: usize,
        command: &Command,
        args: Args<'_>,
        out: &mut Reply,
    ) -> Option<Suspend> {
        self.token.context.may_suspend = true;
        self.call(db, command, args, out);
        self.token.context.may_suspend = false;
        self.token.context.suspended.take()
    }

    /// Borrows the shards of a part's first keys, and loads those keys.
    pub(super) fn prefetch(&mut self, part: &Part) {
        let (placement, mut keys) =
            (self.common().placement, part.keys().take(PREFETCHED_KEYS).peekable());
        while keys.peek().is_some() {
            let mut batch = ArrayVec::<_, PREFETCH_BATCH>::new();
            for (db, key, hash) in keys.by_ref().take(PREFETCH_BATCH) {
                let shard = placement.shard_of(key, hash);
                self.tx(db).shard_mut(shard);
                batch.push((shard, db, hash));
            }
            let keyspace = |shard, db| self.loans.held(shard).keyspaces().get::<usize>(db);
            prefetch_batch(
                batch.iter().filter_map(|&(shard, db, hash)| Some((keyspace(shard, db)?, hash))),
            );
        }
    }

    /// Runs a part's next command as if its client had borrowed the shards.
    pub(super) fn run_next(&mut self, part: &mut Part) {
        let has_grown = |loan: &Loan<'_>| loan.seat.shard.grown_bytes() > REPORT_GROWTH_BYTES;
        if self.loans.held.iter().any(has_grown) && part.may_refuse_next() {
            self.settle_changed();
            self.rechecks = !self.token.context.mode.replaying;
        }
        let ledger = &mut *self.token;
        part.run_next(
            Shards::Any(&mut self.loans),
            &mut ledger.context,
            ledger.meter.as_ref(),
            self.rechecks,
        );
    }

    pub(super) fn add_waiter(
        &mut self,
        home: &Arc<Home>,
        client: Client,
        command: &'static Command,
        args: Args<'_>,
        mut block: Block,
    ) -> WaitId {
        self.serve_waiters();
        let request = block.retry.take().unwrap_or_else(|| args.into());
        let waiter = Waiter { home: Arc::clone(home), client, command, request, block };
        self.token.waiters.add(waiter, self.loans.shared.common.placement)
    }

    /// Has the waiters of one key whose alarm is due run again.
    pub(super) fn ring_alarm(&mut self) {
        let ledger = &mut *self.token;
        ledger.context.touched.keys.extend(ledger.waiters.pop_alarm(ledger.context.mode.now_ms));
    }

    pub(super) fn seats(&mut self) -> impl Iterator<Item = &mut Seat> + use<'_, 'a> {
        self.tx(0).for_each_shard(|_| {});
        self.loans.held.sort_by_key(|loan| loan.number);
        self.loans.held.iter_mut().map(|loan| &mut *loan.seat)
    }

    /// How many invalidations must precede a reply to the current origin. A client that saw the
    /// reply first could learn of a write, and then read from its cache what an earlier one voided.
    #[inline]
    pub(super) fn untold(&mut self) -> usize {
        let origin = self.token.context.origin;
        if !origin.is_told_first {
            return 0;
        }
        // Earlier writes may still wait in their shards' queues.
        self.tx(0).for_each_shard(|_| {});
        self.token.meter.as_ref().map_or(0, |meter| meter.hub().witness.untold(origin.client_id))
    }

    /// Writes the invalidations that [`Self::untold`] counted.
    #[inline]
    pub(super) fn tell(&self, client: Client, count: usize, out: &mut Reply) {
        if let Some(meter) = self.token.meter.as_ref().filter(|_| count > 0) {
            meter.hub().witness.tell(client.origin.client_id, count, out);
        }
    }

    /// Follows a whole reply with the invalidations that its command caused. In a later send they
    /// could come after the client has read, from its cache, what it has just overwritten.
    #[inline]
    pub(super) fn tell_rest(&self, client: Client, out: &mut Reply) {
        if client.origin.is_told_first {
            self.tell(client, usize::MAX, out);
        }
    }

    /// Runs again, oldest first, the commands that wait for the keys which have changed.
    #[inline]
    pub(super) fn serve_waiters(&mut self) {
        let ledger = &mut *self.token;
        if mem::take(&mut ledger.context.touched.everything) {
            ledger.context.touched.keys.extend(ledger.waiters.key_ids());
        }
        let mut next = 0;
        while let Some(&key_id) = self.token.context.touched.keys.get(next) {
            self.serve_key(key_id);
            next += 1;
        }
        self.token.context.touched.keys.clear();
    }

    fn serve_key(&mut self, key_id: u64) -> Option<()> {
        let (db, key) =
            self.token.waiters.queue(key_id).map(|queue| (queue.db, Arc::clone(&queue.key)))?;
        let mut after = WaitId(0);
        loop {
            let kind = self.tx(db).inspect(Key::<Write>::new(&key)).map(|entry| entry.value.kind());
            let (wait, waiter) = self.token.waiters.next_ready(key_id, kind, after)?;
            after = wait;
            let (mut reply, touched) =
                (Reply::new(waiter.client.protocol), self.token.context.touched.keys.len());
            let own =
                mem::replace(self.origin_mut(), Origin { is_retry: true, ..waiter.client.origin });
            let untold = self.untold();
            let suspended =
                self.call_suspending(db, waiter.command, waiter.request.args(), &mut reply);
            *self.origin_mut() = own;
            if let Some(Suspend::Block(block)) = suspended {
                self.token.waiters.set_alarm(key_id, block.retry_at_ms);
                // It found nothing, so whatever it noted must not wake it again.
                self.token.context.touched.keys.truncate(touched);
            } else {
                self.token.waiters.remove(wait, self.loans.shared.common.placement);
                let mut ahead = Reply::new(waiter.client.protocol);
                self.tell(waiter.client, untold, &mut ahead);
                reply.bytes.splice(..0, ahead.bytes);
                self.tell_rest(waiter.client, &mut reply);
                self.served.push((Arc::clone(&waiter.home), waiter.client, reply.bytes));
            }
        }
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
