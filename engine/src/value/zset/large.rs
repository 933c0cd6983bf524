//! The large form: a counted tree that holds the entries, and a locator that finds their leaves.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::Entry;
use super::branch::Bound;
use super::leaf::{LEAF_BYTES, LEAF_LEN, Leaf};
use super::locator::Locator;
use super::tree::{Place, Tree};
use crate::value::{Finder, Object, Piece, packed};

/// Allocations freed in one slice of tearing down.
const SHED_STEPS: usize = 128;

/// A range of more entries than this is freed in slices.
const REMOVE_AT_ONCE_LEN: usize = 4 * LEAF_LEN;

/// The large form of a sorted set.
#[derive(Clone, Default)]
pub struct SortedSet {
    pub(super) tree: Tree,
    locator: Locator,
}

impl SortedSet {
    /// Starts loading what lookups of these members will read, a step at a time for all of them.
    pub(crate) fn prefetch<const N: usize>(lookups: &ArrayVec<(&Self, &[u8]), N>) {
        let (mut hashed, mut leaves) = (ArrayVec::<_, N>::new(), ArrayVec::<_, N>::new());
        for (set, member) in lookups {
            hashed.push((set, set.locator.hash(member)));
        }
        hashed.iter().for_each(|(set, hash)| set.locator.prefetch(*hash));
        for &(set, hash) in &hashed {
            if let Some(id) = set.locator.leaves(hash).next() {
                leaves.push((&set.tree.leaves[id], hash));
            }
        }
        leaves.iter().for_each(|(leaf, _)| leaf.prefetch_header());
        for &(leaf, hash) in &leaves {
            leaf.candidates(hash).for_each(|at| leaf.prefetch_entry(at));
        }
    }

    /// `also` sees the leaf early, to start loading what the caller needs next.
    #[inline]
    fn find(&self, member: &[u8], hash: u32, also: impl Fn(&Leaf)) -> Option<(Place, f64)> {
        self.locator.leaves(hash).find_map(|id| {
            let leaf = &self.tree.leaves[id];
            leaf.prefetch_header();
            if !self.tree.holds(leaf) {
                return None;
            }
            also(leaf);
            leaf.candidates(hash).find_map(|at| {
                let entry = leaf.get(at);
                packed::equal(entry.member, member).then_some((Place { leaf: id, at }, entry.score))
            })
        })
    }

    #[inline]
    fn find_to_change(&self, member: &[u8], hash: u32) -> Option<(Place, f64)> {
        self.find(member, hash, |leaf| {
            leaf.prefetch_entries();
            self.tree.branches[leaf.parent].prefetch_counts();
        })
    }

    #[inline]
    fn seek(&self, is_before: impl Fn(Entry<'_>) -> bool) -> Place {
        let leaf = self.tree.route(&is_before);
        self.tree.leaves[leaf].prefetch_header();
        self.tree.leaves[leaf].prefetch_entries();
        Place { leaf, at: self.tree.leaves[leaf].partition_point(is_before) }
    }

    pub(super) fn score(&self, member: &[u8]) -> Option<f64> {
        self.find(member, self.locator.hash(member), |_| ()).map(|(_, score)| score)
    }

    pub(super) fn rank(&self, member: &[u8]) -> Option<(usize, f64)> {
        self.find(member, self.locator.hash(member), |leaf| {
            self.tree.branches[leaf.parent].prefetch_counts()
        })
        .map(|(place, score)| (self.tree.rank(place), score))
    }

    pub(super) fn count_while(&self, is_before: impl Fn(Entry<'_>) -> bool) -> usize {
        self.tree.rank(self.seek(is_before))
    }

    /// The entries with these scores, if they all lie in one leaf that also has a higher one.
    #[inline]
    pub(super) fn short_run(&self, scores: &Range<f64>) -> Option<(&Leaf, Range<usize>)> {
        let Place { leaf, at } = self.seek(|entry| entry.score < scores.start);
        let leaf = &self.tree.leaves[leaf];
        (at..leaf.len()).find(|&end| leaf.get(end).score >= scores.end).map(|end| (leaf, at..end))
    }

    /// The leaf at one end of `ranks`, and those of its positions that lie within them.
    #[inline]
    pub(super) fn run(&self, ranks: Range<usize>, from_end: bool) -> (u32, Range<usize>) {
        if from_end {
            let Place { leaf, at } = self.tree.select(ranks.end - 1);
            (leaf, (at + 1).saturating_sub(ranks.len())..at + 1)
        } else {
            let Place { leaf, at } = self.tree.select(ranks.start);
            (leaf, at..self.tree.leaves[leaf].len().min(at + ranks.len()))
        }
    }

    pub(super) fn scan<'a>(
        &'a self,
        from: u32,
        count: usize,
        mut visit: impl FnMut(Entry<'a>),
    ) -> u32 {
        let next = self.locator.scan(from, count, |wanted| {
            for (nth, id) in self.locator.leaves(wanted).enumerate() {
                let leaf = &self.tree.leaves[id];
                // Two members with one hash may share their leaf too.
                if self.locator.leaves(wanted).take(nth).all(|earlier| earlier != id)
                    && self.tree.holds(leaf)
                {
                    let entries = leaf.candidates(wanted).map(|at| leaf.get(at));
                    entries
                        .filter(|entry| self.locator.hash(entry.member) == wanted)
                        .for_each(&mut visit);
                }
            }
        });
        next.unwrap_or(0)
    }

    #[inline]
    pub(super) fn update(
        &mut self,
        member: &[u8],
        decide: impl FnOnce(Option<f64>) -> Option<f64>,
    ) {
        let hash = self.locator.hash(member);
        let found = self.find_to_change(member, hash);
        let Some(score) = decide(found.map(|(_, score)| score)) else { return };
        let entry = Entry { score, member };
        let Some((Place { leaf: from, at }, _)) = found else {
            let leaf = self.place(entry, hash);
            return self.locator.insert(hash, leaf);
        };
        let leaf = &mut self.tree.leaves[from];
        if at > 0 && at + 1 < leaf.len() && leaf.get(at - 1) < entry && entry < leaf.get(at + 1) {
            return leaf.set_score(at, score);
        }
        self.take_out(from, at..at + 1);
        let to = self.place(entry, hash);
        self.locator.repoint(hash, from, to);
    }

    pub(super) fn remove(&mut self, member: &[u8]) -> bool {
        let hash = self.locator.hash(member);
        let Some((Place { leaf, at }, _)) = self.find_to_change(member, hash) else { return false };
        self.locator.remove(hash, leaf);
        self.take_out(leaf, at..at + 1);
        true
    }

    pub(super) fn remove_ranks(&mut self, mut ranks: Range<usize>) {
        if ranks.len() > REMOVE_AT_ONCE_LEN && ranks.len() < self.tree.len {
            ranks = self.tree.retire(ranks);
        }
        while !ranks.is_empty() {
            let (leaf, positions) = self.run(ranks.clone(), false);
            for at in positions.clone() {
                let hash = self.locator.hash(self.tree.leaves[leaf].get(at).member);
                self.locator.remove(hash, leaf);
            }
            ranks.end -= positions.len();
            self.take_out(leaf, positions);
        }
    }

    /// Puts an entry into the tree and returns its leaf, which the caller tells the locator.
    fn place(&mut self, entry: Entry<'_>, hash: u32) -> u32 {
        loop {
            let place = self.seek(|other| other <= entry);
            if self.tree.leaves[place.leaf].has_room_for(entry.member) {
                self.tree.edit(place.leaf, |leaf| leaf.insert(place.at, entry, hash));
                return place.leaf;
            }
            self.split(place, entry);
        }
    }

    /// Splits the full leaf into which `entry` should go.
    fn split(&mut self, place: Place, entry: Entry<'_>) {
        let leaf = &self.tree.leaves[place.leaf];
        let (len, rank) = (leaf.len(), self.tree.rank(place));
        // A set that grows at one end, as a queue or a loaded snapshot does, leaves full leaves.
        if len == 1 || rank == 0 || rank == self.tree.len {
            let bound = match place.at {
                0 => Bound::between(entry, leaf.get(0)),
                _ => Bound::between(leaf.get(len - 1), entry),
            };
            self.tree.add_leaf(place.leaf, place.at == 0, bound);
            return;
        }
        let bound = Bound::between(leaf.get(len / 2 - 1), leaf.get(len / 2));
        let right = self.tree.add_leaf(place.leaf, false, bound);
        let moved = self.tree.edit(place.leaf, |leaf| leaf.split_off(len / 2));
        self.relocate(&moved, place.leaf, right);
        self.tree.edit(right, |leaf| leaf.absorb(0, &moved));
    }

    /// Removes entries from the tree alone, and then their leaf if a sibling can take the rest.
    fn take_out(&mut self, id: u32, positions: Range<usize>) {
        self.tree.edit(id, |leaf| leaf.remove(positions));
        let leaf = &self.tree.leaves[id];
        if leaf.len() == 0 && self.tree.len > 0 {
            return self.tree.remove_leaf(id, true);
        }
        if leaf.len() >= LEAF_LEN / 4 {
            return;
        }
        let sibling = self.tree.siblings(leaf.parent, id).find(|&(other, _)| {
            let other = &self.tree.leaves[other];
            leaf.len() + other.len() <= LEAF_LEN * 3 / 4
                && leaf.used_bytes() + other.used_bytes() <= LEAF_BYTES * 3 / 4
        });
        if let Some((other, is_left)) = sibling {
            let moved = self.tree.edit(id, |leaf| leaf.split_off(0));
            self.relocate(&moved, id, other);
            self.tree.edit(other, |leaf| leaf.absorb(if is_left { leaf.len() } else { 0 }, &moved));
            self.tree.remove_leaf(id, is_left);
        }
    }

    fn relocate(&mut self, moved: &Leaf, from: u32, to: u32) {
        self.hashes(moved).into_iter().for_each(|hash| self.locator.repoint(hash, from, to));
    }

    /// Hashing a leaf's members first lets the cache misses in the locator overlap.
    fn hashes(&self, leaf: &Leaf) -> ArrayVec<u32, LEAF_LEN> {
        let hashes = (0..leaf.len()).map(|at| self.locator.hash(leaf.get(at).member));
        hashes.inspect(|hash| self.locator.prefetch(*hash)).collect()
    }
}

impl<'a> FromIterator<Entry<'a>> for SortedSet {
    fn from_iter<I: IntoIterator<Item = Entry<'a>>>(entries: I) -> Self {
        let mut set = Self::default();
        entries.into_iter().for_each(|entry| set.update(entry.member, |_| Some(entry.score)));
        set
    }
}

impl Object for SortedSet {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.tree.bytes() + self.locator.bytes()
    }

    fn is_empty(&self) -> bool {
        self.tree.len == 0
    }

    fn shed(&mut self) -> bool {
        let Self { tree, locator } = self;
        let mut steps = 0;
        while steps < SHED_STEPS {
            if let Some(leaf) = tree.leaves.pop() {
                tree.heap_bytes -= leaf.heap_bytes();
                steps += 1 + leaf.heap_bytes() / LEAF_BYTES;
            } else if let Some(branch) = tree.branches.pop() {
                steps += 1 + branch.len() / 2;
            } else if locator.shed() {
                steps += 1;
            } else {
                return true;
            }
        }
        false
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(self.clone())
    }

    fn relocate(&mut self, piece: Piece) -> Option<Piece> {
        let (Self { tree, locator }, id) = (self, piece as usize);
        let moved = [
            tree.leaves.relocate(id).map(Leaf::relocate),
            tree.branches.relocate(id).map(drop),
            locator.relocate(id),
        ];
        moved.iter().any(Option::is_some).then_some(piece + 1)
    }

    fn is_untidy(&self) -> bool {
        !self.tree.retired.is_empty()
    }

    fn tidy(&mut self) {
        if let Some((id, leaf)) = self.tree.take_retired() {
            self.hashes(&leaf).into_iter().for_each(|hash| self.locator.remove(hash, id));
        }
    }

    fn finder(&self) -> Option<Finder<'_>> {
        Some(Finder::Sorted(self))
    }
}
