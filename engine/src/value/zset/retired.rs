//! Removing a long range at once: its subtrees are cut out of the tree, and taken apart later.
//!
//! Until then the locator still names their leaves, so whoever follows it must ask [`Tree::holds`].

use std::mem::replace;
use std::ops::Range;

use super::leaf::Leaf;
use super::tree::{Node, Tree};

/// The parent of a node that has been cut out.
const RETIRED: u32 = u32::MAX;

impl Tree {
    /// Whether a leaf hangs from the root.
    #[inline]
    pub fn holds(&self, leaf: &Leaf) -> bool {
        let mut above = leaf.parent;
        while !self.retired.is_empty() && above != self.root {
            if above == RETIRED {
                return false;
            }
            above = self.branches[above].parent;
        }
        true
    }

    /// Cuts out every node that lies within `ranks`, which are not all there are. Returns the ranks
    /// that their other entries then have, in at most two leaves.
    pub fn retire(&mut self, mut ranks: Range<usize>) -> Range<usize> {
        while let Some((node, count)) = self.node_within(self.height, self.root, 0, &ranks) {
            let parent = replace(self.parent_mut(node.height, node.id), RETIRED);
            self.recount(node.height, node.id, parent, -(count as isize));
            self.unlink(node.height + 1, parent, node.id, true);
            self.retired.push(node);
            ranks.end -= count;
        }
        ranks
    }

    /// A high node within `ranks`, and its entries, under the branch `id` that begins at `start`.
    fn node_within(
        &self,
        height: u32,
        id: u32,
        mut start: usize,
        ranks: &Range<usize>,
    ) -> Option<(Node, usize)> {
        let (branch, mut astride) = (&self.branches[id], arrayvec::ArrayVec::<_, 2>::new());
        for (&child, &count) in branch.ids.iter().zip(&branch.counts) {
            if ranks.start <= start && start + count <= ranks.end {
                return Some((Node { height: height - 1, id: child }, count));
            }
            if height > 1 && start < ranks.end && ranks.start < start + count {
                astride.push((child, start));
            }
            start += count;
        }
        astride
            .into_iter()
            .find_map(|(child, start)| self.node_within(height - 1, child, start, ranks))
    }

    /// Takes one retired leaf out, with its number, and frees the branches on the way to it.
    pub fn take_retired(&mut self) -> Option<(u32, Leaf)> {
        loop {
            let Node { height, id } = self.retired.pop()?;
            let Some(height) = height.checked_sub(1) else {
                let leaf = self.leaves.take(id);
                self.heap_bytes -= leaf.heap_bytes();
                return Some((id, leaf));
            };
            let branch = self.branches.take(id);
            for (at, &id) in branch.ids.iter().enumerate() {
                self.heap_bytes -= branch.bound(at).member.len();
                *self.parent_mut(height, id) = RETIRED;
                self.retired.push(Node { height, id });
            }
        }
    }
}
