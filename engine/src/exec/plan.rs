//! Deciding whether a command runs on one shard, is split among several, or borrows them.

use super::Client;
use super::turn::Merge;
use crate::args::Args;
use crate::commands::spec::{Command, Flag};
use crate::shard::Placement;
use crate::value::string::Str;

/// How the replies of a command's shares are merged, by the flag that lets it be split.
const SPLITS: [(Flag, Merge); 3] = [
    (Flag::SplitSum, Merge::Addend),
    (Flag::SplitArray, Merge::Element),
    (Flag::SplitOk, Merge::Dropped),
];

/// Whether a command needs a session of its own, at once. A long value does, so that it is not copied.
#[inline(always)]
pub fn stands_alone(client: Client, command: &Command, args: Args<'_>) -> bool {
    let is_long = |bytes| bytes >= Str::ADOPTED_BYTES;
    // Among these are the commands that work in slices.
    let is_open_ended = || !command.is(Flag::Fast) && !command.names_keys();
    (command.is(Flag::Borrows) && is_open_ended())
        || command.may_block(args)
        || client.origin.is_audited
        || (is_long(args.extent_bytes()) && args.iter().map(<[u8]>::len).any(is_long))
}

/// What the places of a command's keys allow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plan {
    /// All are on this shard.
    Whole(usize),
    /// It runs once for each key.
    Split(Merge),
    /// It needs other shards than this one, its first key's.
    Borrow(usize),
}

#[derive(Clone, Copy)]
pub struct KeyPlace {
    /// Among the command's arguments.
    pub position: usize,
    pub shard: usize,
    pub hash: u64,
}

/// One command's keys.
#[derive(Default)]
pub struct KeyPlaces(pub Vec<KeyPlace>);

impl KeyPlaces {
    /// Finds them, in place of the last command's.
    #[inline]
    pub fn plan(&mut self, placement: Placement, command: &Command, args: Args<'_>) -> Plan {
        self.0.clear();
        command.for_each_key(
            args,
            #[inline(always)]
            |position, _| {
                let key = &args[position];
                let hash = placement.hash(key);
                self.0.push(KeyPlace { position, shard: placement.shard_of(key, hash), hash });
            },
        );
        let first = self.0.first().map_or(0, |key| key.shard);
        if command.is(Flag::Borrows) {
            return Plan::Borrow(first);
        } else if self.0.iter().all(|key| key.shard == first) {
            return Plan::Whole(first);
        }
        let stride = command.params.first().map_or(1, |(_, shape)| shape.least);
        let is_regular = args.len() == 1 + self.0.len() * stride;
        let split = SPLITS.into_iter().find(|(flag, _)| command.is(*flag) && is_regular);
        split.map_or(Plan::Borrow(first), |(_, merge)| Plan::Split(merge))
    }
}
