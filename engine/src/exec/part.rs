//! A turn's commands for one shard, and their replies.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use super::ahead::Ahead;
use super::home::Home;
use super::meter::Meter;
use super::{Client, Delivery};
use crate::args::{Args, Request};
use crate::commands::spec::{Command, Flag};
use crate::error::Error;
use crate::memory::Place;
use crate::reply::{Protocol, Reply};
use crate::shard::{Keyspace, PREFETCH_BATCH, Shard, key_id};
use crate::sys::ticks;
use crate::tx::{Context, Mode, NamedKey, Shards, Tx};
use crate::value::{AnyView, Object, prefetch_members};

/// Which arguments each flag marks as members: the first, and how many.
const MEMBER_ARGS: [(Flag, usize, usize); 3] =
    [(Flag::Member2, 2, 1), (Flag::Member3, 3, 1), (Flag::Members, 2, usize::MAX)];
/// A part keeps this much of each buffer for its next turn.
const KEEP_BYTES: usize = 256 << 10;
/// Large values that grow this much are reported at once, so that a pipeline of short commands
/// with huge effects cannot run far past the memory limit.
pub const REPORT_GROWTH_BYTES: usize = 1 << 20;

/// One command.
struct Op {
    command: &'static Command,
    args: Range<u32>,
    /// Where its keys end in the part's list.
    keys_end: u32,
    db: u32,
    protocol: Protocol,
    no_touch: bool,
    /// False for one key's share of a command, and for a command of a transaction.
    may_refuse: bool,
    /// Of the shares of one command, only the first has it, and counts as the call.
    client_id: u64,
    reply_end: usize,
}

#[derive(Default)]
pub struct Part {
    request: Request,
    ops: Vec<Op>,
    keys: Vec<NamedKey>,
    /// Whether any command looks for a member of a collection.
    has_members: bool,
    replies: Reply,
    /// How many commands have run.
    ran: usize,
    pub shard: usize,
    /// Whether the shard's upkeep is done first.
    pub upkeep: bool,
    pub mode: Mode,
    /// Its sequence in the log, and how many parts share that.
    pub sequence: Option<(u64, u32)>,
    /// Where it returns to: the worker, the number of its turn, and its position there.
    pub sender: Option<(Arc<Home>, u64, usize)>,
}

impl Part {
    #[inline]
    pub fn len(&self) -> usize {
        self.ops.len()
    }

    #[inline]
    pub fn request_bytes(&self) -> usize {
        self.request.bytes()
    }

    /// Adds a command. One key's share of a command has its `name` apart from its `args`.
    /// Its `keys` are positions in the whole command, each with a hash.
    #[inline(always)]
    pub fn push(
        &mut self,
        client: Client,
        command: &'static Command,
        (name, args): (Option<Args<'_>>, Args<'_>),
        keys: impl IntoIterator<Item = (usize, u64)>,
        may_refuse: bool,
    ) {
        let start = self.request.args().len() as u32;
        if let Some(name) = name {
            self.request.append(name);
        }
        self.request.append(args);
        for (position, hash) in keys {
            let span = self.request.args().span(start as usize + position);
            self.keys.push(NamedKey { hash, span, db: client.db as u32, likely: Place::NOWHERE });
        }
        self.has_members |= MEMBER_ARGS.iter().any(|(flag, ..)| command.is(*flag));
        self.ops.push(Op {
            command,
            args: start..self.request.args().len() as u32,
            keys_end: self.keys.len() as u32,
            db: client.db as u32,
            protocol: client.protocol,
            no_touch: client.no_touch,
            may_refuse,
            client_id: client.origin.client_id,
            reply_end: 0,
        });
    }

    /// Lets its replies hold long strings without a copy.
    pub fn share_strings(&mut self, shares_strings: bool) {
        self.replies.shares_strings = shares_strings;
    }

    /// The replies of some commands, without any long strings that they share.
    #[inline]
    pub fn replies(&self, ops: Range<usize>) -> &[u8] {
        &self.replies.bytes[self.reply_span(ops)]
    }

    #[inline]
    fn reply_span(&self, ops: Range<usize>) -> Range<usize> {
        let start = ops.start.checked_sub(1).map_or(0, |before| self.ops[before].reply_end);
        start..self.ops[ops.end - 1].reply_end
    }

    /// Hands over the replies of some commands but for their first bytes, as so many `replies`.
    #[inline(always)]
    pub fn deliver(
        &self,
        (ops, skipped_bytes): (Range<usize>, usize),
        (tag, replies): (u64, u32),
        deliver: &mut impl FnMut(Delivery<'_>),
    ) {
        let Range { start, end } = self.reply_span(ops);
        Delivery::completing(tag, replies).send(&self.replies, start + skipped_bytes..end, deliver);
    }

    /// The ids of the keys that its writing commands name.
    pub fn written_keys(&self) -> impl Iterator<Item = u64> {
        let starts = [0].into_iter().chain(self.ops.iter().map(|op| op.keys_end as usize));
        let writes = self.ops.iter().zip(starts).filter(|(op, _)| op.command.is(Flag::Writes));
        let keys = writes.flat_map(|(op, start)| &self.keys[start..op.keys_end as usize]);
        keys.map(|key| key_id(key.db as usize, key.hash))
    }

    /// Runs every command on the part's own shard.
    pub fn run(&mut self, shard: &mut Shard, context: &mut Context, meter: Option<&Meter>) {
        context.named.begin(&mut self.keys, self.request.args().buffer());
        let (mut ahead, mut members_end, mut first_key, mut rechecks) =
            (Ahead::new(shard), 0, 0, false);
        let has_members =
            self.has_members && shard.keyspaces().iter().any(Keyspace::has_uncached_values);
        let mut ended_ticks = None;
        for position in 0..self.ops.len() {
            let keys_end = self.ops[position].keys_end as usize;
            let keys = &mut context.named.all;
            if has_members && members_end < keys_end {
                members_end = keys_end + PREFETCH_BATCH - 1;
                ahead.reach(members_end, keys, shard);
                self.prefetch_members(position, keys, members_end, shard);
            }
            ahead.reach(keys_end, keys, shard);
            context.named.current = mem::replace(&mut first_key, keys_end);
            if shard.grown_bytes() > REPORT_GROWTH_BYTES && self.may_refuse_next() {
                Tx::new(Shards::One(shard), context, 0).settle(self.shard);
                (rechecks, ended_ticks) = (!self.mode.replaying, None);
            }
            ended_ticks =
                self.run_next(Shards::One(shard), context, (meter, ended_ticks), rechecks);
        }
        context.named.end(&mut self.keys);
    }

    /// Whether the next command stands alone, so that keys may be evicted before it.
    #[inline(always)]
    pub fn may_refuse_next(&self) -> bool {
        self.ops[self.ran].may_refuse
    }

    /// The database, name and hash of each key that its commands name.
    pub fn keys(&self) -> impl Iterator<Item = (usize, &[u8], u64)> + Clone {
        let bytes = self.request.args().buffer();
        let name = |key: &NamedKey| &bytes[key.span.start as usize..key.span.end as usize];
        self.keys.iter().map(move |key| (key.db as usize, name(key), key.hash))
    }

    /// Runs the next command, unless it `rechecks` memory and there is none for it.
    ///
    /// If it was timed, returns when it ended. That serves as the next one's start, and spares a reading.
    #[inline(always)]
    pub fn run_next<'a>(
        &mut self,
        shards: Shards<'a>,
        context: &'a mut Context,
        (meter, started_ticks): (Option<&Meter>, Option<u64>),
        rechecks: bool,
    ) -> Option<u64> {
        let (op, mut ended_ticks) = (&mut self.ops[self.ran], None);
        (self.replies.protocol, context.no_touch) = (op.protocol, op.no_touch);
        if rechecks
            && op.command.is(Flag::DenyOom)
            && op.may_refuse
            && context.common.is_exhausted(op.db as usize)
        {
            self.replies.error(&Error::OutOfMemory);
        } else {
            let args = self.request.slice(op.args.start as usize..op.args.end as usize);
            let meter = meter.filter(|_| op.client_id != 0);
            let now = || started_ticks.unwrap_or_else(ticks::now);
            let (lap, mark) =
                (meter.and_then(|it| it.begin_at(op.command, args, now)), self.replies.mark());
            let tx = &mut Tx::new(shards, context, op.db as usize);
            if !op.command.execute(tx, args, &mut self.replies)
                && let Some(meter) = meter
            {
                meter.hub().count_failure(op.command.number(), &self.replies.bytes[mark + 1..]);
            }
            if let Some((meter, lap)) = meter.zip(lap) {
                ended_ticks = Some(meter.end(lap, op.command, args, op.client_id));
            }
        }
        op.reply_end = self.replies.mark();
        self.ran += 1;
        ended_ticks
    }

    /// Empties it for another turn.
    pub fn clear(&mut self) {
        self.request.clear(KEEP_BYTES);
        self.replies.clear(KEEP_BYTES);
        self.ops.clear();
        self.ops.shrink_to(KEEP_BYTES / size_of::<Op>());
        self.keys.clear();
        self.keys.shrink_to(KEEP_BYTES / size_of::<NamedKey>());
        (self.ran, self.upkeep, self.has_members) = (0, false, false);
    }

    /// Loads the members that the commands from `position` on look for, up to the key at `keys_end`.
    #[inline(never)]
    fn prefetch_members(&self, position: usize, keys: &[NamedKey], keys_end: usize, shard: &Shard) {
        let mut last: Option<(u64, Option<&dyn Object>)> = None;
        let ops = self.ops[position..].iter().take_while(|op| op.keys_end as usize <= keys_end);
        let members = ops.filter_map(|op| {
            let (_, first, count) =
                MEMBER_ARGS.into_iter().find(|(flag, ..)| op.command.is(*flag))?;
            let args = self.request.slice(op.args.start as usize..op.args.end as usize);
            let key = keys[op.keys_end as usize - 1];
            // Commands on one collection come in rows. A mix-up would only load the wrong lines.
            if last.is_none_or(|(hash, _)| hash != key.hash) {
                last = Some((key.hash, large_value(shard, key, args.get(1)?)));
            }
            let object = last?.1?;
            Some(args.iter().skip(first).take(count).map(move |member| (object, member)))
        });
        prefetch_members(members.flatten());
    }
}

#[inline]
fn large_value<'a>(shard: &'a Shard, key: NamedKey, name: &[u8]) -> Option<&'a dyn Object> {
    let keyspace = shard.keyspaces().get(key.db as usize).filter(|it| it.has_uncached_values())?;
    match keyspace.entry(keyspace.find_near(name, key.hash, key.likely)?.item).value {
        AnyView::Large(_, object) => Some(object),
        AnyView::Packed(..) => None,
    }
}
