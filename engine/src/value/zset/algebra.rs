//! Unions, intersections and differences of sorted sets and plain ones, whose scores are all 1.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::{Entry, SortedSet};
use crate::value::set::{Member, Set};
use crate::value::{AnyView, QuickSet, View};

/// A member and its score.
pub type Scored<'a> = (Member<'a>, f64);

#[derive(Clone, Copy)]
enum Members<'a> {
    Sorted(View<'a, SortedSet>),
    Plain(View<'a, Set>),
}

/// One operand.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    members: Members<'a>,
    /// What its scores are multiplied by.
    pub weight: f64,
}

impl<'a> Input<'a> {
    /// A key's value with a weight of 1, unless it is of another type. No value is an empty set.
    pub fn new(value: Option<AnyView<'a>>) -> Option<Self> {
        let members = match value {
            None => Members::Sorted(View::Packed(&[])),
            Some(value) => {
                value.downcast().map(Members::Sorted).or(value.downcast().map(Members::Plain))?
            }
        };
        Some(Self { members, weight: 1.0 })
    }

    fn len(&self) -> usize {
        match self.members {
            Members::Sorted(set) => set.len(),
            Members::Plain(set) => set.len(),
        }
    }

    fn score(&self, member: &[u8]) -> Option<f64> {
        match self.members {
            Members::Sorted(set) => set.score(member),
            Members::Plain(set) => set.contains(member).then_some(1.0),
        }
    }

    fn iter(self) -> Box<dyn Iterator<Item = Scored<'a>> + 'a> {
        match self.members {
            Members::Sorted(set) => {
                Box::new(set.iter().map(|entry| (Member::Stored(entry.member), entry.score)))
            }
            Members::Plain(set) => Box::new(set.members().map(|member| (member, 1.0))),
        }
    }
}

/// How a member's weighted scores become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    /// Their sum.
    Sum,
    /// The lowest.
    Min,
    /// The highest.
    Max,
    /// The sum of the weights alone.
    Count,
}

impl Aggregate {
    fn term(self, score: f64, weight: f64) -> f64 {
        if self == Self::Count { weight } else { score * weight }
    }

    fn fold(self, total: f64, term: f64) -> f64 {
        match self {
            Self::Sum | Self::Count => zero_if_nan(total + term),
            Self::Min if term < total => term,
            Self::Max if term > total => term,
            Self::Min | Self::Max => total,
        }
    }
}

fn zero_if_nan(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

/// The members of any input.
pub fn union(mut inputs: Vec<Input<'_>>, aggregate: Aggregate) -> impl Iterator<Item = Scored<'_>> {
    // The order of adding shows in a sum's last bits, and Redis starts with the smallest input.
    inputs.sort_by_key(Input::len);
    let expected_len = inputs.iter().rev().take(2).map(Input::len).sum();
    let mut totals = HashMap::with_capacity_and_hasher(expected_len, RandomState::default());
    for input in inputs {
        for (member, score) in input.iter() {
            let term = zero_if_nan(aggregate.term(score, input.weight));
            totals
                .entry(member)
                .and_modify(|total| *total = aggregate.fold(*total, term))
                .or_insert(term);
        }
    }
    totals.into_iter()
}

/// The members of every input, of which there is at least one.
pub fn intersection(
    mut inputs: Vec<Input<'_>>,
    aggregate: Aggregate,
) -> impl Iterator<Item = Scored<'_>> {
    inputs.sort_by_key(Input::len);
    inputs[0].iter().filter_map(move |(member, score)| {
        let first = zero_if_nan(aggregate.term(score, inputs[0].weight));
        let total = inputs[1..].iter().try_fold(first, |total, input| {
            Some(aggregate.fold(total, aggregate.term(input.score(&member)?, input.weight)))
        })?;
        Some((member, total))
    })
}

/// The members of the first input that are in no other.
pub fn difference(mut inputs: Vec<Input<'_>>) -> impl Iterator<Item = Scored<'_>> {
    let first = inputs.remove(0);
    // Asking each of many small inputs about each member would take quadratic time.
    let small = inputs.extract_if(.., |input| input.len() < first.len() / 2);
    let excluded: QuickSet<_> = small.flat_map(Input::iter).map(|(member, _)| member).collect();
    first.iter().filter(move |(member, _)| {
        !excluded.contains(member) && inputs.iter().all(|input| input.score(member).is_none())
    })
}

/// A result, in a sorted set's order.
pub struct Combined<'a>(Vec<Scored<'a>>);

fn entry<'a>((member, score): &'a Scored<'_>) -> Entry<'a> {
    Entry { score: *score, member }
}

impl<'a> FromIterator<Scored<'a>> for Combined<'a> {
    fn from_iter<I: IntoIterator<Item = Scored<'a>>>(members: I) -> Self {
        let mut members = Vec::from_iter(members);
        members.sort_unstable_by(|left, right| {
            entry(left).partial_cmp(&entry(right)).expect("no score is NaN")
        });
        Self(members)
    }
}

impl Combined<'_> {
    /// Its entries, lowest first.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry<'_>> + Clone {
        self.0.iter().map(entry)
    }
}
