//! An inner node of the tree: children, how many entries each holds, and the bounds between them.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::{Entry, partition_point};
use crate::sys::cpu::prefetch_all;

pub(super) const BRANCH_LEN: usize = 48;

/// Sorts after every entry to its left, and not after any to its right.
#[derive(Clone, Default)]
pub(super) struct Bound {
    pub score: f64,
    pub member: Box<[u8]>,
}

impl Bound {
    /// The shortest bound between two neighbours.
    pub fn between(left: Entry<'_>, right: Entry<'_>) -> Self {
        let common = left.member.iter().zip(right.member).take_while(|(a, b)| a == b).count();
        let len = if left.score == right.score { common + 1 } else { 0 };
        Self { score: right.score, member: right.member[..len].into() }
    }
}

pub(super) struct Child {
    pub id: u32,
    pub count: usize,
    /// The child's lower bound. That of a branch's first child means nothing.
    pub bound: Bound,
}

/// Kept as columns, because a search, a rank and a count each read only one or two of them.
#[derive(Clone, Default)]
#[repr(C)]
pub(super) struct Branch {
    pub parent: u32,
    pub ids: ArrayVec<u32, BRANCH_LEN>,
    pub counts: ArrayVec<usize, BRANCH_LEN>,
    scores: ArrayVec<f64, BRANCH_LEN>,
    members: ArrayVec<Box<[u8]>, BRANCH_LEN>,
}

impl Branch {
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    #[inline]
    pub fn position(&self, id: u32) -> usize {
        // A sum with one term, which compiles to vector instructions without a branch to mispredict.
        self.ids.iter().zip(0..).map(|(&child, at)| if child == id { at } else { 0 }).sum::<u32>()
            as usize
    }

    #[inline]
    pub fn prefetch_counts(&self) {
        prefetch_all(&self.ids);
        prefetch_all(&self.counts);
    }

    /// The entries under the children at `positions`.
    #[inline]
    pub fn count(&self, positions: Range<usize>) -> usize {
        self.counts[positions].iter().sum()
    }

    #[inline]
    pub fn bound(&self, at: usize) -> Entry<'_> {
        Entry { score: self.scores[at], member: &self.members[at] }
    }

    /// The last child whose lower bound satisfies `is_before`, or else the first child.
    #[inline]
    pub fn route(&self, is_before: impl Fn(Entry<'_>) -> bool) -> usize {
        prefetch_all(&self.scores);
        self.prefetch_counts();
        partition_point(self.len() - 1, |at| is_before(self.bound(at + 1)))
    }

    pub fn replace_bound(&mut self, at: usize, bound: Bound) -> Bound {
        Bound {
            score: std::mem::replace(&mut self.scores[at], bound.score),
            member: std::mem::replace(&mut self.members[at], bound.member),
        }
    }

    pub fn insert(&mut self, at: usize, child: Child) {
        self.ids.insert(at, child.id);
        self.counts.insert(at, child.count);
        self.scores.insert(at, child.bound.score);
        self.members.insert(at, child.bound.member);
    }

    pub fn remove(&mut self, at: usize) -> Child {
        let bound = Bound { score: self.scores.remove(at), member: self.members.remove(at) };
        Child { id: self.ids.remove(at), count: self.counts.remove(at), bound }
    }

    /// Moves the children from `at` on to the end of `other`.
    pub fn move_to(&mut self, at: usize, other: &mut Self) {
        other.ids.extend(self.ids.drain(at..));
        other.counts.extend(self.counts.drain(at..));
        other.scores.extend(self.scores.drain(at..));
        other.members.extend(self.members.drain(at..));
    }
}
