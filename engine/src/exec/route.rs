//! Building a turn: which shard gets each command, and publishing the parts.

use std::mem;
use std::sync::Arc;

use super::home::Home;
use super::part::Part;
use super::plan::{KeyPlace, KeyPlaces, Plan, stands_alone};
use super::shared::{Shared, Token};
use super::turn::{Merge, Turn};
use super::{Client, Session};
use crate::args::{Args, Request};
use crate::commands::spec::{Command, Flag};
use crate::shard::MAX_SHARDS;
use crate::tx::Class;

/// A part of at most this many commands is run by its publisher if the shard is free, which
/// costs less than waking the owner and being woken in return.
const RUN_IN_PLACE_OPS: usize = 128;
/// A turn is published early when a part holds this much.
const PART_LIMIT_BYTES: usize = Request::MAX_BYTES / 4;
/// The most commands that share a session, which others wait for.
const SESSION_COMMANDS: usize = 256;
/// More than this many in a row that need no session are worth running in parallel.
const SESSION_GAP_COMMANDS: usize = 16;
const SPARE_PARTS_LIMIT: usize = 2 * MAX_SHARDS;

/// The turn that is being built.
pub struct Router {
    pub turn: Turn,
    /// The number of that turn.
    pub number: u64,
    pub home: Arc<Home>,
    pub replaying: bool,
    /// Whether the host takes long strings without a copy.
    pub shares_strings: bool,
    /// The shards that have an unpublished part, and for each its position in the turn.
    open: u64,
    positions: [u32; MAX_SHARDS],
    /// Whether an unpublished part may write.
    writes: bool,
    is_full: bool,
    /// How many commands they have.
    commands: usize,
    /// If they need a session, the number of commands at which they are published.
    session_ends_at: usize,
    /// The shards whose parts were published and not yet seen to.
    unattended: u64,
    /// Of those, the ones with much to do.
    heavy: u64,
    keys: KeyPlaces,
    #[allow(clippy::vec_box, reason = "parts travel boxed")]
    spare_parts: Vec<Box<Part>>,
}

impl Router {
    pub fn new(home: Arc<Home>, replaying: bool) -> Self {
        let (turn, keys, spare_parts) = Default::default();
        let positions = [0; MAX_SHARDS];
        Self {
            turn,
            number: 0,
            home,
            replaying,
            shares_strings: false,
            open: 0,
            positions,
            writes: false,
            is_full: false,
            commands: 0,
            session_ends_at: usize::MAX,
            unattended: 0,
            heavy: 0,
            keys,
            spare_parts,
        }
    }

    /// Adds a command to the parts. False if it needs a session of its own instead.
    #[inline(always)]
    pub fn route(
        &mut self,
        shared: &Shared,
        client: Client,
        command: &'static Command,
        args: Args<'_>,
    ) -> bool {
        if stands_alone(client, command, args) {
            return false;
        }
        self.add_command(shared, client, (command, args), Merge::Whole);
        self.publish_if_full(shared);
        true
    }

    /// Adds commands to one turn, so that they are atomic. Their replies complete a single one.
    pub fn route_together<'a>(
        &mut self,
        shared: &Shared,
        client: Client,
        commands: impl Iterator<Item = (&'static Command, Args<'a>)>,
    ) {
        commands.for_each(|whole| self.add_command(shared, client, whole, Merge::Inner));
        self.turn.own_written(client.tag, 1, false);
        self.publish_if_full(shared);
    }

    #[inline(always)]
    fn publish_if_full(&mut self, shared: &Shared) {
        if self.is_full || self.commands >= self.session_ends_at {
            self.publish(shared);
        }
    }

    #[inline(always)]
    fn add_command(
        &mut self,
        shared: &Shared,
        client: Client,
        (command, args): (&'static Command, Args<'_>),
        merge: Merge,
    ) {
        match command.only_key().filter(|_| !command.is(Flag::Borrows)) {
            Some(position) => {
                let (key, placement) = (&args[position], shared.common.placement);
                let hash = placement.hash(key);
                self.add(
                    placement.shard_of(key, hash),
                    client,
                    merge,
                    #[inline(always)]
                    |part| {
                        part.push(
                            client,
                            command,
                            (None, args),
                            [(position, hash)],
                            merge == Merge::Whole,
                        );
                    },
                );
            }
            None => self.add_by_keys(shared, client, (command, args), merge),
        }
        self.writes |= command.is(Flag::Writes);
        self.commands += 1;
    }

    #[inline(never)]
    fn add_by_keys(
        &mut self,
        shared: &Shared,
        client: Client,
        (command, args): (&'static Command, Args<'_>),
        merge: Merge,
    ) {
        let mut keys = mem::take(&mut self.keys);
        let plan = keys.plan(shared.common.placement, command, args);
        if let Plan::Borrow(_) = plan {
            self.want_session(shared, merge == Merge::Whole);
        }
        match plan {
            Plan::Whole(shard) | Plan::Borrow(shard) => self.add(shard, client, merge, |part| {
                let keys = keys.0.iter().map(|key| (key.position, key.hash));
                part.push(client, command, (None, args), keys, merge == Merge::Whole);
            }),
            Plan::Split(shares) => {
                self.add_shares(&keys, client, (command, args), shares);
                self.turn.own_written(client.tag, (merge == Merge::Whole).into(), false);
            }
        }
        self.keys = keys;
    }

    /// Has the unpublished parts run in a session. Commands that borrow and come close together
    /// share one, so that the token and the shards change hands once for all of them.
    fn want_session(&mut self, shared: &Shared, may_publish: bool) {
        let is_first = self.session_ends_at == usize::MAX;
        if may_publish && is_first && self.commands > SESSION_GAP_COMMANDS {
            self.publish(shared);
        }
        self.session_ends_at = SESSION_COMMANDS.min(self.commands + SESSION_GAP_COMMANDS);
    }

    /// Gives each key's shard a command for that key alone.
    fn add_shares(
        &mut self,
        keys: &KeyPlaces,
        mut client: Client,
        (command, mut args): (&'static Command, Args<'_>),
        merge: Merge,
    ) {
        if merge == Merge::Element {
            self.turn.own(client).array(keys.0.len());
            self.turn.own_written(client.tag, 0, false);
        }
        let name = args.split_off(1);
        let stride = args.len() / keys.0.len();
        for &KeyPlace { shard, hash, .. } in &keys.0 {
            let share = (name, args.split_off(stride).unwrap_or_default());
            self.add(shard, client, merge, |part| {
                part.push(client, command, share, [(1, hash)], false)
            });
            client.origin.client_id = 0;
        }
        match merge {
            Merge::Addend => self.turn.expect_total(client.tag),
            Merge::Dropped => self.turn.own(client).ok(),
            _ => {}
        }
    }

    #[inline(always)]
    fn add(&mut self, shard: usize, client: Client, merge: Merge, push: impl FnOnce(&mut Part)) {
        let position = self.position_of(shard);
        let part = self.turn.part(position);
        push(part);
        self.is_full |= part.request_bytes() > PART_LIMIT_BYTES;
        let ops = part.len();
        self.turn.expect(client.tag, position, ops, merge);
    }

    /// Where in the turn a shard's unpublished part is.
    #[inline(always)]
    fn position_of(&mut self, shard: usize) -> usize {
        if self.open >> shard & 1 == 0 {
            self.open_part(shard);
        }
        self.positions[shard % MAX_SHARDS] as usize
    }

    #[inline(never)]
    fn open_part(&mut self, shard: usize) {
        let mut part = self.spare_parts.pop().unwrap_or_default();
        part.shard = shard;
        part.share_strings(self.shares_strings);
        self.open |= 1 << shard;
        self.positions[shard] = self.turn.parts.len() as u32;
        self.turn.parts.push(Some(part));
    }

    /// Publishes a slice of a shard's upkeep. Its effects are logged at once if `may_log`.
    pub fn publish_upkeep(&mut self, shared: &Shared, shard: usize, may_log: bool) {
        self.publish(shared);
        let gate = self.turn.gate;
        let position = self.position_of(shard);
        self.turn.part(position).upkeep = true;
        self.writes = may_log;
        self.publish(shared);
        self.turn.gate = gate;
    }

    /// Gives the parts built so far their place in the order.
    #[inline]
    pub fn publish(&mut self, shared: &Shared) {
        if self.open != 0 {
            self.publish_under(shared, shared.token(self.replaying));
        }
    }

    fn publish_under(&mut self, shared: &Shared, mut token: Token<'_>) {
        let (open, writes) = (mem::take(&mut self.open), mem::take(&mut self.writes));
        let borrows = mem::replace(&mut self.session_ends_at, usize::MAX) != usize::MAX;
        (self.is_full, self.commands) = (false, 0);
        let gate = if borrows || (writes && self.needs_exact_order(open, &token)) {
            let mut session = Session::with_token(shared, token);
            for shard in shards_in(open) {
                session.prefetch(self.turn.part(self.positions[shard] as usize));
            }
            self.turn.run_in_order(&mut session);
            session.finish()
        } else {
            let mode = token.context.mode;
            let sequence = (writes && mode.logging).then(|| {
                token.sequence += 1;
                (token.sequence, open.count_ones())
            });
            let parts = shards_in(open).filter_map(|shard| {
                let position = self.positions[shard] as usize;
                let mut part = self.turn.parts[position].take()?;
                (part.mode, part.sequence) = (mode, sequence);
                part.sender = Some((Arc::clone(&self.home), self.number, position));
                self.heavy |= u64::from(part.len() > RUN_IN_PLACE_OPS) << shard;
                Some((shard, part))
            });
            shared.order.publish(&mut token, parts);
            self.turn.parts_out += open.count_ones() as usize;
            self.unattended |= open;
            shared.gate(&token, writes)
        };
        self.turn.gate = self.turn.gate.max(gate);
        self.turn.mark_published();
    }

    /// Whether someone can see the order of writes across shards: a blocked client that one of
    /// them may serve, or a subscriber to their events.
    fn needs_exact_order(&mut self, open: u64, token: &Token<'_>) -> bool {
        let reports_events =
            token.context.settings.event_classes & Class::ORDERED != 0 && open.count_ones() > 1;
        let mut serves_waiter = |shard: usize| {
            let mut written = self.turn.part(self.positions[shard] as usize).written_keys();
            written.any(|id| token.waiters.queue(id).is_some())
        };
        reports_events || (!token.waiters.is_empty() && shards_in(open).any(&mut serves_waiter))
    }

    /// Sees to it that the published parts get run: by their shards' owners, or right here.
    pub fn attend(&mut self, shared: &Shared, own_shard: Option<usize>) {
        let own = own_shard.map_or(0, |shard| 1 << shard);
        let (unattended, heavy) =
            (mem::take(&mut self.unattended) & !own, mem::take(&mut self.heavy));
        let (order, owners) = (&shared.order, &shared.links.owners);
        shards_in(unattended & heavy).for_each(|shard| owners[shard].bell.ring());
        if let Some(shard) = own_shard.filter(|shard| order.is_behind(*shard)) {
            order.hold(shard);
        }
        let mut light = shards_in(unattended & !heavy).peekable();
        while let Some(shard) = light.next() {
            light.peek().inspect(|next| order.prefetch_seat(**next));
            if order.is_behind(shard) && order.try_hold(shard).is_none() {
                owners[shard].bell.ring();
            }
        }
    }

    pub fn recycle(&mut self, turn: &mut Turn) {
        for mut part in turn.parts.drain(..).flatten() {
            if self.spare_parts.len() < SPARE_PARTS_LIMIT {
                part.clear();
                self.spare_parts.push(part);
            }
        }
    }
}

fn shards_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let shard = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (shard < MAX_SHARDS).then_some(shard)
    })
}
