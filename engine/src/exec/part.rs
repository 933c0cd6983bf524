//! A turn's commands for one shard, and their replies.

use std::ops::Range;
use std::sync::Arc;

use super::Client;
use super::home::Home;
use crate::args::{Args, Request};
use crate::commands::spec::{Command, Flag};
use crate::error::Error;
use crate::reply::{Protocol, Reply};
use crate::shard::Shard;
use crate::tx::{Context, Mode, Shards, Tx};
use crate::value::AnyView;

/// How many keys ahead of the running command buckets are loaded, and then items.
const BUCKET_DISTANCE: usize = 16;
const ITEM_DISTANCE: usize = 8;
/// How many commands ahead a large collection's member is loaded.
const MEMBER_DISTANCE: usize = 4;
/// A part keeps this much of each buffer for its next turn.
const KEEP_BYTES: usize = 256 << 10;
/// Large values that grow this much are reported at once, so that a pipeline of short commands
/// with huge effects cannot run far past the memory limit.
const REPORT_GROWTH_BYTES: usize = 1 << 20;

/// One command.
pub struct Op {
    command: &'static Command,
    args: Range<u32>,
    /// Where its keys end in the part's list.
    keys_end: u32,
    db: u32,
    protocol: Protocol,
    no_touch: bool,
    /// It is one key's share of a command, and so must not be refused.
    is_share: bool,
    reply_end: usize,
}

/// A key that a command names.
#[derive(Clone, Copy)]
pub struct Target {
    pub hash: u64,
    pub db: u32,
    pub written: bool,
}

#[derive(Default)]
pub struct Part {
    request: Request,
    ops: Vec<Op>,
    pub targets: Vec<Target>,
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

    /// Adds a command, made of `pieces`, whose keys have been added to `targets`.
    #[inline]
    pub fn push(&mut self, client: Client, command: &'static Command, pieces: &[Args<'_>]) {
        let start = self.request.args().len() as u32;
        pieces.iter().for_each(|piece| self.request.append(*piece));
        self.ops.push(Op {
            command,
            args: start..self.request.args().len() as u32,
            keys_end: self.targets.len() as u32,
            db: client.db as u32,
            protocol: client.protocol,
            no_touch: client.no_touch,
            is_share: pieces.len() > 1,
            reply_end: 0,
        });
    }

    /// The replies of some commands.
    #[inline]
    pub fn replies(&self, ops: Range<usize>) -> &[u8] {
        let start = ops.start.checked_sub(1).map_or(0, |before| self.ops[before].reply_end);
        &self.replies.bytes[start..self.ops[ops.end - 1].reply_end]
    }

    /// Runs every command on the part's own shard.
    pub fn run(&mut self, shard: &mut Shard, context: &mut Context) {
        let (mut buckets_loaded, mut items_loaded, mut exhausted) = (0, 0, false);
        for position in 0..self.ops.len() {
            let (keys_end, keyspaces) = (self.ops[position].keys_end as usize, shard.keyspaces());
            let ahead = |loaded: &mut usize, distance: usize| {
                let end = (keys_end + distance).min(self.targets.len());
                let targets = self.targets[std::mem::replace(loaded, end)..end].iter();
                targets.filter_map(|target| Some((keyspaces.get(target.db as usize)?, target.hash)))
            };
            ahead(&mut buckets_loaded, BUCKET_DISTANCE)
                .for_each(|(keyspace, hash)| keyspace.prefetch_bucket(hash));
            ahead(&mut items_loaded, ITEM_DISTANCE)
                .for_each(|(keyspace, hash)| keyspace.prefetch_item(hash));
            self.prefetch_member(position + MEMBER_DISTANCE, shard);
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
        self.targets.clear();
        self.targets.shrink_to(KEEP_BYTES / size_of::<Target>());
        (self.ran, self.upkeep) = (0, false);
    }

    #[inline(always)]
    fn prefetch_member(&self, position: usize, shard: &Shard) -> Option<()> {
        let op = self
            .ops
            .get(position)
            .filter(|op| op.command.is(Flag::Member2) || op.command.is(Flag::Member3))?;
        let keyspace =
            shard.keyspaces().get(op.db as usize).filter(|keyspace| keyspace.has_large_values())?;
        let args = self.request.slice(op.args.start as usize..op.args.end as usize);
        let place = keyspace.find(args.get(1)?, self.targets[op.keys_end as usize - 1].hash)?;
        if let AnyView::Large(_, object) = keyspace.entry(place.item).value {
            object.prefetch(args.get(2 + usize::from(op.command.is(Flag::Member3)))?);
        }
        Some(())
    }
}
