//! Walking a run of ranks, up or down.

use std::ops::Range;

use super::leaf::Leaf;
use super::{Entry, SortedSet, small};
use crate::value::View;

/// The entries at some ranks of a sorted set.
pub struct Iter<'a>(Form<'a>);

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
