//! A turn's commands for one shard, and their replies.

use std::ops::Range;
use std::sync::Arc;

use super::Client;
use super::home::Home;
use crate::args::{Args, Request};
use crate::commands::spec::{Command, Flag};
use crate::error::Error;
use crate::reply::{Protocol, Reply};
use crate::shard::{Keyspace, Shard, key_id};
use crate::tx::{Context, Mode, Shards, Tx};
use crate::value::AnyView;

/// How many commands ahead of the running one buckets are loaded, and then items.
const BUCKET_DISTANCE: usize = 16;
const ITEM_DISTANCE: usize = 8;
/// How many commands ahead a large collection's member is loaded.
const MEMBER_DISTANCE: usize = 4;
/// A part keeps this much of each buffer for its next turn.
const KEEP_BYTES: usize = 256 << 10;
/// Large values that grow this much are reported at once, so that a pipeline of short commands
/// with huge effects cannot run far past the memory limit.
const REPORT_GROWTH_BYTES: usize = 1 << 20;

/// The hashes of a command's keys.
#[derive(Clone, Copy)]
pub struct Hashes<'a> {
    pub first: u64,
    pub others: &'a [u64],
}

/// One command.
struct Op {
    command: &'static Command,
    args: Range<u32>,
    first_hash: u64,
    /// Where the hashes of its other keys are in the part's list.
    other_hashes: Range<u32>,
    db: u32,
    protocol: Protocol,
    no_touch: bool,
    /// It is one key's share of a command, and so must not be refused.
    is_share: bool,
    reply_end: usize,
}

#[derive(Default)]
pub struct Part {
    request: Request,
    ops: Vec<Op>,
    other_hashes: Vec<u64>,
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
    #[inline(always)]
    pub fn push(
        &mut self,
        client: Client,
        command: &'static Command,
        name: Option<Args<'_>>,
        args: Args<'_>,
        hashes: Hashes<'_>,
    ) {
        let (start, hashes_start) =
            (self.request.args().len() as u32, self.other_hashes.len() as u32);
        if let Some(name) = name {
            self.request.append(name);
        }
        self.request.append(args);
        if !hashes.others.is_empty() {
            self.other_hashes.extend_from_slice(hashes.others);
        }
        self.ops.push(Op {
            command,
            args: start..self.request.args().len() as u32,
            first_hash: hashes.first,
            other_hashes: hashes_start..self.other_hashes.len() as u32,
            db: client.db as u32,
            protocol: client.protocol,
            no_touch: client.no_touch,
            is_share: name.is_some(),
            reply_end: 0,
        });
    }

    /// The replies of some commands.
    #[inline]
    pub fn replies(&self, ops: Range<usize>) -> &[u8] {
        let start = ops.start.checked_sub(1).map_or(0, |before| self.ops[before].reply_end);
        &self.replies.bytes[start..self.ops[ops.end - 1].reply_end]
    }

    /// The ids of the keys that its writing commands name.
    pub fn written_keys(&self) -> impl Iterator<Item = u64> {
        self.ops.iter().filter(|op| op.command.is(Flag::Writes)).flat_map(|op| {
            let hashes = self.other_hashes_of(op).iter().chain([&op.first_hash]);
            hashes.map(|hash| key_id(op.db as usize, *hash))
        })
    }

    /// Runs every command on the part's own shard.
    pub fn run(&mut self, shard: &mut Shard, context: &mut Context) {
        let mut exhausted = false;
        let near = |distance| 0..self.ops.len().min(distance);
        near(BUCKET_DISTANCE)
            .for_each(|position| self.prefetch(position, shard, Keyspace::prefetch_bucket));
        near(ITEM_DISTANCE)
            .for_each(|position| self.prefetch(position, shard, Keyspace::prefetch_item));
        for position in 0..self.ops.len() {
            self.prefetch(position + BUCKET_DISTANCE, shard, Keyspace::prefetch_bucket);
            self.prefetch(position + ITEM_DISTANCE, shard, Keyspace::prefetch_item);
            if let Some(op) = self.ops.get(position + MEMBER_DISTANCE)
                && (op.command.is(Flag::Member2) || op.command.is(Flag::Member3))
            {
                self.prefetch_member(op, shard);
            }
            self.run_next(Shards::One(shard), context, exhausted);
            if shard.grown_bytes() > REPORT_GROWTH_BYTES {
                Tx::new(Shards::One(shard), context, 0).settle(self.shard);
                exhausted = !self.mode.replaying && context.common.budget.is_exhausted();
            }
        }
    }

    /// Runs the next command, unless memory is `exhausted` and it needs some.
    #[inline(always)]
    pub fn run_next<'a>(&mut self, shards: Shards<'a>, context: &'a mut Context, exhausted: bool) {
        let op = &mut self.ops[self.ran];
        (self.replies.protocol, context.no_touch) = (op.protocol, op.no_touch);
        if exhausted && op.command.is(Flag::DenyOom) && !op.is_share {
            self.replies.error(&Error::OutOfMemory);
        } else {
            let args = self.request.slice(op.args.start as usize..op.args.end as usize);
            op.command.execute(
                &mut Tx::new(shards, context, op.db as usize),
                args,
                &mut self.replies,
            );
        }
        op.reply_end = self.replies.mark();
        self.ran += 1;
    }

    /// Empties it for another turn.
    pub fn clear(&mut self) {
        self.request.clear(KEEP_BYTES);
        self.replies.bytes.clear();
        self.replies.bytes.shrink_to(KEEP_BYTES);
        self.ops.clear();
        self.ops.shrink_to(KEEP_BYTES / size_of::<Op>());
        self.other_hashes.clear();
        self.other_hashes.shrink_to(KEEP_BYTES / size_of::<u64>());
        (self.ran, self.upkeep) = (0, false);
    }

    fn other_hashes_of(&self, op: &Op) -> &[u64] {
        &self.other_hashes[op.other_hashes.start as usize..op.other_hashes.end as usize]
    }

    #[inline(always)]
    fn prefetch(&self, position: usize, shard: &Shard, load: impl Fn(&Keyspace, u64)) {
        if let Some(op) = self.ops.get(position)
            && let Some(keyspace) = shard.keyspaces().get(op.db as usize)
        {
            load(keyspace, op.first_hash);
            if !op.other_hashes.is_empty() {
                self.prefetch_others(op, keyspace, &load);
            }
        }
    }

    #[inline(never)]
    fn prefetch_others(&self, op: &Op, keyspace: &Keyspace, load: &impl Fn(&Keyspace, u64)) {
        self.other_hashes_of(op).iter().for_each(|hash| load(keyspace, *hash));
    }

    #[inline(never)]
    fn prefetch_member(&self, op: &Op, shard: &Shard) -> Option<()> {
        let keyspace =
            shard.keyspaces().get(op.db as usize).filter(|keyspace| keyspace.has_large_values())?;
        let args = self.request.slice(op.args.start as usize..op.args.end as usize);
        let place = keyspace.find(args.get(1)?, op.first_hash)?;
        if let AnyView::Large(_, object) = keyspace.entry(place.item).value {
            object.prefetch(args.get(2 + usize::from(op.command.is(Flag::Member3)))?);
        }
        Some(())
    }
}
