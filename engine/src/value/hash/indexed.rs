//! A hash with many fields, or long ones.

use super::{Field, Lifetime};
use crate::value::table::Table;
use crate::value::zset::{Entry, SortedSet};
use crate::value::{Limits, Object, Piece, Value};

/// Deadlines are kept apart, so that a hash without any pays nothing for them.
#[derive(Clone, Default)]
pub(super) struct Indexed {
    pub values: Table,
    /// The names that have a deadline, which is their score. None is too late to be exact.
    deadlines: Value<SortedSet>,
    earliest_ms: Option<u64>,
}

impl Indexed {
    #[inline]
    pub fn bytes(&self) -> usize {
        let deadline_bytes = match &self.deadlines {
            Value::Packed(bytes) => bytes.capacity(),
            Value::Large(set) => set.bytes(),
        };
        size_of::<Self>() + self.values.bytes() + deadline_bytes
    }

    /// Moves the values, and then the deadlines.
    pub fn relocate(&mut self, piece: Piece) -> Option<Piece> {
        const FIRST_OF_DEADLINES: Piece = 1 << 64;
        match (piece.checked_sub(FIRST_OF_DEADLINES), &mut self.deadlines) {
            (None, _) => self.values.relocate(piece).or(Some(FIRST_OF_DEADLINES)),
            (Some(piece), Value::Large(set)) => Some(FIRST_OF_DEADLINES + set.relocate(piece)?),
            (Some(_), Value::Packed(_)) => None,
        }
    }

    /// Completes an entry of `values`.
    #[inline]
    pub fn field<'a>(&self, name: &'a [u8], value: &'a [u8]) -> Field<'a> {
        let score = self.earliest_ms.and_then(|_| self.deadlines.view().score(name));
        Field { name, value, deadline_ms: score.map(|score| score as u64) }
    }

    #[inline]
    pub fn set(&mut self, name: &[u8], value: &[u8], lifetime: Lifetime) -> bool {
        if let Lifetime::Until(deadline_ms) = lifetime {
            self.set_deadline(name, deadline_ms);
        }
        self.values.insert(name, value)
    }

    #[inline]
    pub fn set_deadline(&mut self, name: &[u8], deadline_ms: Option<u64>) {
        if deadline_ms.or(self.earliest_ms).is_some() {
            self.change_deadline(name, deadline_ms);
        }
    }

    fn change_deadline(&mut self, name: &[u8], deadline_ms: Option<u64>) {
        // Every field that is read is looked up there, so only a few may be packed.
        let limits = Limits { zset_max_listpack_entries: 16, ..Limits::default() };
        match deadline_ms {
            Some(ms) => self.deadlines.insert(Entry { score: ms as f64, member: name }, &limits),
            None => self.deadlines.remove(name),
        };
        self.find_earliest();
    }

    fn find_earliest(&mut self) {
        self.earliest_ms = self.deadlines.view().iter().next().map(|entry| entry.score as u64);
    }

    pub fn remove(&mut self, name: &[u8]) -> bool {
        self.set_deadline(name, None);
        self.values.remove(name)
    }

    pub fn next_deadline_ms(&self) -> Option<u64> {
        self.earliest_ms
    }

    /// How many fields have a deadline before `now_ms`.
    pub fn expired_len(&self, now_ms: u64) -> usize {
        self.deadlines.view().count_while(|entry| (entry.score as u64) < now_ms)
    }

    /// Removes up to `most` of those, soonest first, and names each to `removed`.
    pub fn expire(&mut self, now_ms: u64, most: usize, removed: &mut dyn FnMut(&[u8])) {
        let ranks = 0..self.expired_len(now_ms).min(most);
        for Entry { member, .. } in self.deadlines.view().range(ranks.clone(), false) {
            self.values.remove(member);
            removed(member);
        }
        self.deadlines.remove_ranks(ranks);
        self.find_earliest();
    }

    pub fn is_untidy(&self) -> bool {
        matches!(&self.deadlines, Value::Large(set) if set.is_untidy())
    }

    pub fn tidy(&mut self) {
        if let Value::Large(set) = &mut self.deadlines {
            set.tidy();
        }
    }

    pub fn shed(&mut self) -> bool {
        let Value::Large(set) = &mut self.deadlines else { return self.values.shed() };
        if set.shed() {
            self.deadlines = Value::default();
        }
        false
    }
}
