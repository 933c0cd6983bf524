//! Walking a run of ranks, up or down, and picking entries by chance.

use std::ops::Range;

use rand::Rng;

use super::leaf::Leaf;
use super::{Entry, SortedSet, small};
use crate::value::{Pool, View};

/// The entries at some ranks of a sorted set.
#[derive(Clone)]
pub struct Iter<'a>(Form<'a>);

#[derive(Clone)]
enum Form<'a> {
    PackedUp(std::iter::Take<small::Entries<'a>>),
    /// Packed entries can only be read upwards, so these were collected first.
    PackedDown(Vec<Entry<'a>>),
    Large(Walk<'a>),
}

#[derive(Clone)]
struct Walk<'a> {
    set: &'a SortedSet,
    reverse: bool,
    /// What is left after the current leaf.
    ranks: Range<usize>,
    leaf: &'a Leaf,
    positions: Range<usize>,
}

impl<'a> View<'a, SortedSet> {
    /// The entries at `ranks`, which must exist. Going up allocates nothing.
    #[inline]
    pub fn range(self, ranks: Range<usize>, reverse: bool) -> Iter<'a> {
        Iter(match self {
            View::Packed(bytes) => {
                let mut entries = small::entries(bytes);
                entries.by_ref().take(ranks.start).for_each(drop);
                let entries = entries.take(ranks.len());
                if reverse && ranks.len() > 1 {
                    let mut collected = Vec::with_capacity(ranks.len());
                    collected.extend(entries);
                    Form::PackedDown(collected)
                } else {
                    Form::PackedUp(entries)
                }
            }
            View::Large(set) => Form::Large(Walk {
                set,
                reverse,
                ranks,
                leaf: &set.tree.leaves[0],
                positions: 0..0,
            }),
        })
    }

    /// The entries with these scores, going up. A short stretch is found without any ranks.
    pub fn scored(self, scores: Range<f64>) -> Iter<'a> {
        if let View::Large(set) = self
            && let Some((leaf, positions)) = set.short_run(&scores)
        {
            return Iter(Form::Large(Walk { set, reverse: false, ranks: 0..0, leaf, positions }));
        }
        if let View::Packed(bytes) = self {
            let entries = small::entries(bytes).without(|entry| entry.score < scores.start);
            let len = entries.clone().take_while(|entry| entry.score < scores.end).count();
            return Iter(Form::PackedUp(entries.take(len)));
        }
        let [start, end] =
            [scores.start, scores.end].map(|score| self.count_while(|entry| entry.score < score));
        self.range(start..end.max(start), false)
    }

    /// Every entry, from the lowest up.
    pub fn iter(self) -> Iter<'a> {
        self.range(0..self.len(), false)
    }
}

impl<'a> Pool for View<'a, SortedSet> {
    type Item = Entry<'a>;

    fn name(entry: &Self::Item) -> &[u8] {
        entry.member
    }

    fn size(self) -> usize {
        self.len()
    }

    fn is_indexed(self) -> bool {
        matches!(self, View::Large(_))
    }

    fn items(self) -> impl Iterator<Item = Entry<'a>> {
        self.iter()
    }

    fn random(self, rng: &mut impl Rng) -> Option<Entry<'a>> {
        let rank = (!self.is_empty()).then(|| rng.random_range(0..self.len()))?;
        self.range(rank..rank + 1, false).next()
    }

    fn scan(self, cursor: u64, count: usize, visit: impl FnMut(Entry<'a>)) -> u64 {
        match self {
            View::Packed(bytes) => {
                small::entries(bytes).for_each(visit);
                0
            }
            View::Large(set) => set.scan(cursor as u32, count.max(1), visit).into(),
        }
    }
}

impl<'a> Iterator for Iter<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        match &mut self.0 {
            Form::PackedUp(entries) => entries.next(),
            Form::PackedDown(entries) => entries.pop(),
            Form::Large(walk) => walk.next(),
        }
    }

    /// Looks at the form once, and not for each entry.
    #[inline]
    fn fold<B, F: FnMut(B, Entry<'a>) -> B>(self, start: B, step: F) -> B {
        match self.0 {
            Form::PackedUp(entries) => entries.fold(start, step),
            Form::PackedDown(entries) => entries.into_iter().rfold(start, step),
            Form::Large(walk) => walk.fold(start, step),
        }
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        let Self { set, reverse, ranks, leaf, positions } = self;
        if Range::is_empty(positions) && !Range::is_empty(ranks) {
            let (id, run) = set.run(ranks.clone(), *reverse);
            match reverse {
                true => ranks.end -= run.len(),
                false => ranks.start += run.len(),
            }
            (*leaf, *positions) = (&set.tree.leaves[id], run);
        }
        let at = if *reverse { positions.next_back() } else { positions.next() };
        at.map(|at| leaf.get(at))
    }
}
