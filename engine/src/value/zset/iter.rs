//! Walking a run of ranks, up or down, and picking entries by chance.

use std::collections::HashSet;
use std::ops::Range;

use rand::Rng;

use super::leaf::Leaf;
use super::{Entry, SortedSet, small};
use crate::value::View;
use crate::value::table::sample_in_order;

/// The entries at some ranks of a sorted set.
#[derive(Clone)]
pub struct Iter<'a>(Form<'a>);

#[derive(Clone)]
enum Form<'a> {
    PackedUp(std::iter::Take<std::iter::Skip<small::Entries<'a>>>),
    /// Packed entries can only be read upwards, so these were collected first.
    PackedDown(Vec<Entry<'a>>),
    Large {
        set: &'a SortedSet,
        reverse: bool,
        /// What is left after the current leaf.
        ranks: Range<usize>,
        leaf: &'a Leaf,
        positions: Range<usize>,
    },
}

impl<'a> View<'a, SortedSet> {
    /// The entries at `ranks`, which must exist. Going up allocates nothing.
    #[inline]
    pub fn range(self, ranks: Range<usize>, reverse: bool) -> Iter<'a> {
        Iter(match self {
            View::Packed(bytes) => {
                let entries = small::entries(bytes).skip(ranks.start).take(ranks.len());
                if reverse && ranks.len() > 1 {
                    let mut collected = Vec::with_capacity(ranks.len());
                    collected.extend(entries);
                    Form::PackedDown(collected)
                } else {
                    Form::PackedUp(entries)
                }
            }
            View::Large(set) => {
                Form::Large { set, reverse, ranks, leaf: &set.tree.leaves[0], positions: 0..0 }
            }
        })
    }

    /// Every entry, from the lowest up.
    pub fn iter(self) -> Iter<'a> {
        self.range(0..self.len(), false)
    }

    /// An entry picked by chance.
    pub fn random(self, rng: &mut impl Rng) -> Option<Entry<'a>> {
        let rank = (!self.is_empty()).then(|| rng.random_range(0..self.len()))?;
        self.range(rank..rank + 1, false).next()
    }

    /// Visits `count` distinct entries picked by chance, or all if there are no more than that.
    pub fn sample(self, rng: &mut impl Rng, count: usize, mut visit: impl FnMut(Entry<'a>)) {
        if matches!(self, View::Packed(_)) || count > self.len() / 8 {
            return sample_in_order(self.iter(), self.len(), rng, count).for_each(visit);
        }
        let mut picked = HashSet::with_capacity(count);
        while picked.len() < count {
            let rank = rng.random_range(0..self.len());
            if picked.insert(rank) {
                self.range(rank..rank + 1, false).for_each(&mut visit);
            }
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
            Form::Large { set, reverse, ranks, leaf, positions } => {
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
    }
}
