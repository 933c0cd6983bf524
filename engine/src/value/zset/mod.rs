//! Sorted sets: distinct members, ordered by score and then by their bytes.

pub mod algebra;
mod arena;
mod branch;
mod iter;
mod large;
mod leaf;
mod locator;
mod range;
mod retired;
mod small;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::Range;

pub use iter::Iter;
pub use large::SortedSet;
pub use range::{Interval, MemberBound};

use super::{Collection, Element, Kind, Limits, Type, Value, View, packed};

/// A member with its score, which is never NaN. Entries compare in a sorted set's order.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Entry<'a> {
    /// What orders it first.
    pub score: f64,
    /// What identifies it, and breaks ties.
    pub member: &'a [u8],
}

/// How many of `len` positions satisfy `is_before`, which must hold for a prefix of them.
///
/// Strides, then steps: unlike those of a binary search, the probes' cache misses overlap.
#[inline]
fn partition_point(len: usize, is_before: impl Fn(usize) -> bool) -> usize {
    const STRIDE: usize = 7;
    let mut at = 0;
    while at + STRIDE <= len && is_before(at + STRIDE - 1) {
        at += STRIDE;
    }
    while at < len && is_before(at) {
        at += 1;
    }
    at
}

impl<'a> View<'a, SortedSet> {
    /// The number of members.
    #[inline]
    pub fn len(self) -> usize {
        match self {
            View::Packed(bytes) => small::len(bytes),
            View::Large(set) => set.tree.len,
        }
    }

    /// Whether it has no members.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// A member's score.
    #[inline]
    pub fn score(self, member: &[u8]) -> Option<f64> {
        match self {
            View::Packed(bytes) => small::find(bytes, member).map(|(_, score)| score),
            View::Large(set) => set.score(member),
        }
    }

    /// How many entries come before a member, and its score.
    pub fn rank(self, member: &[u8]) -> Option<(usize, f64)> {
        match self {
            View::Packed(bytes) => small::entries(bytes)
                .enumerate()
                .find(|(_, entry)| packed::equal(entry.member, member))
                .map(|(rank, entry)| (rank, entry.score)),
            View::Large(set) => set.rank(member),
        }
    }

    /// How many entries satisfy `is_before`, which must hold for a prefix of the order.
    #[inline]
    pub fn count_while(self, is_before: impl Fn(Entry<'_>) -> bool) -> usize {
        match self {
            View::Packed(bytes) => {
                small::entries(bytes).take_while(|&entry| is_before(entry)).count()
            }
            View::Large(set) => set.count_while(is_before),
        }
    }
}

impl Value<SortedSet> {
    /// A set of these entries, whose members are distinct. It fills fastest in their order.
    pub fn from_entries<'a>(
        entries: impl Iterator<Item = Entry<'a>> + Clone,
        limits: &Limits,
    ) -> Self {
        let overflows = |(index, entry): (usize, Entry<'_>)| {
            index >= limits.zset_max_listpack_entries
                || entry.member.len() > limits.zset_max_listpack_value
        };
        if entries.clone().enumerate().any(overflows) {
            return Self::Large(Box::new(entries.collect()));
        }
        let (mut set, mut highest) = (Self::default(), None);
        for entry in entries {
            let is_highest = highest.is_none_or(|highest| entry > highest);
            highest = if is_highest { Some(entry) } else { highest };
            match &mut set {
                Self::Packed(bytes) if is_highest && small::has_room(bytes, entry.member) => {
                    small::insert_at(bytes, None, entry)
                }
                _ => _ = set.insert(entry, limits),
            }
        }
        set
    }

    /// Leaves the packed form, if it has not already.
    pub fn make_large(&mut self) {
        if let Value::Packed(bytes) = self {
            *self = Value::Large(Box::new(small::entries(bytes).collect()));
        }
    }

    /// Shows `decide` a member's score, if it has one, and stores the score that it returns, if any.
    #[inline]
    pub fn update(
        &mut self,
        member: &[u8],
        limits: &Limits,
        decide: impl FnOnce(Option<f64>) -> Option<f64>,
    ) {
        let bytes = match self {
            Value::Packed(bytes) => bytes,
            Value::Large(set) => return set.update(member, decide),
        };
        let found = small::find(bytes, member);
        let Some(score) = decide(found.as_ref().map(|(_, score)| *score)) else { return };
        let within_limits = found.is_some()
            || (small::len(bytes) < limits.zset_max_listpack_entries
                && member.len() <= limits.zset_max_listpack_value);
        if let Some((span, _)) = found {
            small::remove(bytes, span, 1);
        }
        if within_limits && small::has_room(bytes, member) {
            small::insert(bytes, Entry { score, member });
        } else {
            self.make_large();
            self.insert(Entry { score, member }, limits);
        }
    }

    /// Sets a member's score. Returns whether the member is new.
    pub fn insert(&mut self, entry: Entry<'_>, limits: &Limits) -> bool {
        let len = self.view().len();
        self.update(entry.member, limits, |_| Some(entry.score));
        self.view().len() > len
    }

    /// Removes a member. Returns whether it was there.
    pub fn remove(&mut self, member: &[u8]) -> bool {
        match self {
            Value::Packed(bytes) => {
                small::find(bytes, member).map(|(span, _)| small::remove(bytes, span, 1)).is_some()
            }
            Value::Large(set) => set.remove(member),
        }
    }

    /// Removes the entries at `ranks`, which must exist.
    pub fn remove_ranks(&mut self, ranks: Range<usize>) {
        match self {
            Value::Packed(bytes) => small::remove_ranks(bytes, ranks),
            Value::Large(set) => set.remove_ranks(ranks),
        }
    }
}

impl Type for SortedSet {
    const KIND: Kind = Kind::SortedSet;

    fn len(view: View<'_, Self>) -> usize {
        view.len()
    }

    fn encoding(view: View<'_, Self>, _: &Limits) -> &'static str {
        match view {
            View::Packed(_) => "listpack",
            View::Large(_) => "skiplist",
        }
    }
}

impl Collection for SortedSet {
    fn for_each(view: View<'_, Self>, visit: &mut dyn FnMut(Element<'_>)) {
        view.iter().for_each(|entry| visit(Element::Scored(entry.member, entry.score)));
    }

    fn push(value: &mut Value<Self>, element: Element<'_>, limits: &Limits) -> bool {
        let Element::Scored(member, score) = element else {
            unreachable!("a sorted set is given scored members")
        };
        value.insert(Entry { score, member }, limits)
    }
}
