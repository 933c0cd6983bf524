//! A B+tree whose branches count the entries under each child, so that a rank costs one descent.
//!
//! Nodes are numbered, and each knows its parent: from a leaf that the locator names, a rank or a
//! removal climbs to the root without comparing anything. This file keeps the branches in shape;
//! what goes into which leaf is decided in `large`.

use super::Entry;
use super::arena::Arena;
use super::branch::{BRANCH_LEN, Bound, Branch, Child};
use super::leaf::Leaf;

/// Where an entry is, or would go.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub leaf: u32,
    pub at: usize,
}

/// A leaf or a branch.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub height: u32,
    pub id: u32,
}

#[derive(Clone)]
pub(super) struct Tree {
    pub leaves: Arena<Leaf>,
    pub branches: Arena<Branch>,
    /// Always a branch, with at least one leaf under it.
    pub root: u32,
    /// Levels of branches. A node's own height is 0 if it is a leaf.
    pub height: u32,
    pub len: usize,
    /// What leaves and bounds hold outside the arenas.
    pub heap_bytes: usize,
    /// Nodes that were cut out, and are still in the arenas.
    pub retired: Vec<Node>,
}

impl Default for Tree {
    fn default() -> Self {
        let (mut leaves, mut branches) = (Arena::default(), Arena::default());
        let mut root = Branch::default();
        root.insert(
            0,
            Child { id: leaves.add(Leaf::default()), count: 0, bound: Bound::default() },
        );
        Self {
            root: branches.add(root),
            leaves,
            branches,
            height: 1,
            len: 0,
            heap_bytes: 0,
            retired: Vec::new(),
        }
    }
}

impl Tree {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.leaves.bytes() + self.branches.bytes() + self.heap_bytes
    }

    /// The leaf in which `is_before` turns false.
    #[inline]
    pub fn route(&self, is_before: impl Fn(Entry<'_>) -> bool) -> u32 {
        (0..self.height).fold(self.root, |id, _| {
            let branch = &self.branches[id];
            branch.ids[branch.route(&is_before)]
        })
    }

    /// The place of the entry with this rank, which must exist.
    #[inline]
    pub fn select(&self, mut rank: usize) -> Place {
        let mut id = self.root;
        for _ in 0..self.height {
            let branch = &self.branches[id];
            branch.prefetch_counts();
            let mut at = 0;
            while rank >= branch.counts[at] {
                rank -= branch.counts[at];
                at += 1;
            }
            id = branch.ids[at];
        }
        self.leaves[id].prefetch_header();
        Place { leaf: id, at: rank }
    }

    #[inline]
    pub fn rank(&self, place: Place) -> usize {
        let (mut rank, mut child, mut parent) =
            (place.at, place.leaf, self.leaves[place.leaf].parent);
        for _ in 0..self.height {
            let branch = &self.branches[parent];
            rank += branch.count(0..branch.position(child));
            (child, parent) = (parent, branch.parent);
        }
        rank
    }

    /// Changes a leaf, and then the counts above it.
    #[inline]
    pub fn edit<R>(&mut self, id: u32, change: impl FnOnce(&mut Leaf) -> R) -> R {
        let leaf = &mut self.leaves[id];
        let (len, bytes) = (leaf.len(), leaf.heap_bytes());
        let result = change(leaf);
        self.heap_bytes = self.heap_bytes - bytes + leaf.heap_bytes();
        let (parent, growth) = (leaf.parent, leaf.len() as isize - len as isize);
        self.recount(0, id, parent, growth);
        result
    }

    /// Adds `growth` to every count above `child`, a node of this height.
    #[inline]
    pub fn recount(&mut self, height: u32, mut child: u32, mut parent: u32, growth: isize) {
        for _ in height..self.height {
            let branch = &mut self.branches[parent];
            let at = branch.position(child);
            branch.counts[at] = branch.counts[at].wrapping_add_signed(growth);
            (child, parent) = (parent, branch.parent);
        }
        self.len = self.len.wrapping_add_signed(growth);
    }

    /// Adds an empty leaf on one side of `beside`, with `bound` between the two.
    pub fn add_leaf(&mut self, beside: u32, on_the_left: bool, bound: Bound) -> u32 {
        let id = self.leaves.add(Leaf::default());
        self.heap_bytes += bound.member.len();
        let (parent, at) = self.link(0, beside, Child { id, count: 0, bound });
        if on_the_left {
            let parent = &mut self.branches[parent];
            parent.ids.swap(at - 1, at);
            parent.counts.swap(at - 1, at);
        }
        id
    }

    /// Removes an empty leaf. Its range goes to the sibling on the side given, if it has one there.
    pub fn remove_leaf(&mut self, id: u32, to_the_left: bool) {
        let leaf = self.leaves.take(id);
        self.heap_bytes -= leaf.heap_bytes();
        self.unlink(1, leaf.parent, id, to_the_left);
    }

    /// The children of `parent` next to `id`, each with whether it is the one on the left.
    pub fn siblings(&self, parent: u32, id: u32) -> impl Iterator<Item = (u32, bool)> {
        let parent = &self.branches[parent];
        let at = parent.position(id);
        let sides = [(at.wrapping_sub(1), true), (at + 1, false)];
        sides.into_iter().filter_map(|(at, is_left)| Some((*parent.ids.get(at)?, is_left)))
    }

    pub fn parent_mut(&mut self, height: u32, id: u32) -> &mut u32 {
        if height == 0 { &mut self.leaves[id].parent } else { &mut self.branches[id].parent }
    }

    /// Points the children of a branch back at it.
    fn adopt(&mut self, height: u32, id: u32) {
        for child in self.branches[id].ids.clone() {
            *self.parent_mut(height - 1, child) = id;
        }
    }

    /// Puts `child` after `left`, whose count so far includes it. Returns its parent and position.
    fn link(&mut self, height: u32, left: u32, child: Child) -> (u32, usize) {
        if height == self.height {
            let mut root = Branch::default();
            root.insert(0, Child { id: left, count: self.len, bound: Bound::default() });
            self.root = self.branches.add(root);
            self.height += 1;
            self.adopt(self.height, self.root);
        }
        let parent = *self.parent_mut(height, left);
        if self.branches[parent].len() == BRANCH_LEN {
            self.split(height + 1, parent);
        }
        let parent = *self.parent_mut(height, left);
        *self.parent_mut(height, child.id) = parent;
        let branch = &mut self.branches[parent];
        let at = branch.position(left) + 1;
        branch.counts[at - 1] -= child.count;
        branch.insert(at, child);
        (parent, at)
    }

    fn split(&mut self, height: u32, id: u32) {
        let mut right = Branch::default();
        self.branches[id].move_to(BRANCH_LEN / 2, &mut right);
        let (count, bound) =
            (right.count(0..right.len()), right.replace_bound(0, Bound::default()));
        let right = self.branches.add(right);
        self.adopt(height, right);
        self.link(height, id, Child { id: right, count, bound });
    }

    /// Removes from branch `id` a child that counts no entries.
    pub fn unlink(&mut self, height: u32, id: u32, child: u32, to_the_left: bool) {
        let branch = &mut self.branches[id];
        let at = branch.position(child);
        let mut bound = branch.remove(at).bound;
        if at < branch.len() && (at == 0 || !to_the_left) {
            bound = branch.replace_bound(at, bound);
        }
        self.heap_bytes -= bound.member.len();

        let (len, parent) = (branch.len(), branch.parent);
        if id == self.root {
            while self.height > 1 && self.branches[self.root].len() == 1 {
                self.root = self.branches.take(self.root).ids[0];
                self.height -= 1;
            }
        } else if len == 0 {
            self.branches.take(id);
            self.unlink(height + 1, parent, id, true);
        } else if len < BRANCH_LEN / 4 {
            let fits = |&(other, _): &_| len + self.branches[other].len() <= BRANCH_LEN * 3 / 4;
            let sibling = self.siblings(parent, id).find(fits);
            match sibling {
                Some((left, true)) => self.merge(height, left, id),
                Some((right, false)) => self.merge(height, id, right),
                None => {}
            }
        }
    }

    fn merge(&mut self, height: u32, left: u32, right: u32) {
        let mut emptied = self.branches.take(right);
        let parent = &mut self.branches[emptied.parent];
        let at = parent.position(right);
        parent.counts[at - 1] += std::mem::take(&mut parent.counts[at]);
        emptied.replace_bound(0, parent.replace_bound(at, Bound::default()));
        emptied.move_to(0, &mut self.branches[left]);
        self.adopt(height, left);
        self.unlink(height + 1, emptied.parent, right, true);
    }
}
