//! A stream's entries: a tree of full nodes, and the one that is being filled.

use std::collections::{BTreeMap, btree_map};
use std::mem;
use std::ops::Bound;

use super::Id;
use super::node::{Entry, Field, Node, NodeEntries};
use crate::value::framed::End;
use crate::value::{Limits, Piece};

/// Searching and editing a node take time by its size, so no option makes one larger.
const MOST_NODE_BYTES: usize = 32 * 1024;
/// A node's share of the tree, whose leaves are half full, and of the allocator's bookkeeping.
const NODE_OVERHEAD_BYTES: usize = 2 * size_of::<(Id, Node)>() + 16;
/// How many nodes an approximate trim removes at most, unless it is told otherwise.
const DEFAULT_TRIM_NODES: usize = 100;

/// Which of the oldest entries to remove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trim {
    /// What must be left.
    pub keep: Keep,
    /// If set, only whole nodes go, holding at most this many entries together.
    pub approximate: Option<usize>,
}

/// What a [`Trim`] leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// This many of the newest entries.
    Newest(usize),
    /// The entries from this ID on.
    From(Id),
}

impl Trim {
    /// The most entries that an approximate trim removes by default.
    pub fn default_limit(limits: &Limits) -> usize {
        match limits.stream_node_max_entries {
            0 => 10_000,
            entries => entries.saturating_mul(DEFAULT_TRIM_NODES).min(1_000_000),
        }
    }
}

/// Entries in order of their IDs.
#[derive(Debug, Default)]
pub struct Entries {
    /// Under the last ID that each had when it was sealed. None is empty.
    sealed: BTreeMap<Id, Node>,
    tail: Node,
    len: usize,
    sealed_bytes: usize,
}

impl Entries {
    pub(super) const fn new() -> Self {
        Self { sealed: BTreeMap::new(), tail: Node::EMPTY, len: 0, sealed_bytes: 0 }
    }

    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.sealed_bytes + self.tail.heap_bytes()
    }

    /// Moves the first node after the ID that `piece` stands for.
    pub(super) fn relocate(&mut self, piece: Piece) -> Option<Piece> {
        let after = Id { ms: (piece >> 64) as u64, sequence: piece as u64 };
        let Some((id, node)) =
            self.sealed.range_mut((Bound::Excluded(after), Bound::Unbounded)).next()
        else {
            self.tail.relocate();
            return None;
        };
        node.relocate();
        Some(Piece::from(id.ms) << 64 | Piece::from(id.sequence))
    }

    /// The nodes that hold them, oldest first.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = &Node> {
        self.sealed.values().chain(Some(&self.tail).filter(|tail| !tail.is_empty()))
    }

    /// How many nodes there are.
    pub fn node_count(&self) -> usize {
        self.sealed.len() + usize::from(!self.tail.is_empty())
    }

    /// The oldest or the newest.
    pub fn edge(&self, end: End) -> Option<Entry<'_>> {
        let node = match end {
            End::Left => self.sealed.first_key_value().map_or(&self.tail, |(_, node)| node),
            End::Right if self.tail.is_empty() => self.sealed.last_key_value()?.1,
            End::Right => &self.tail,
        };
        node.entries().pop(end)
    }

    /// The one with `id`.
    pub fn get(&self, id: Id) -> Option<Entry<'_>> {
        let node = if self.in_tail(id) { &self.tail } else { self.sealed.range(id..).next()?.1 };
        node.seek(End::Left, id).pop(End::Left).filter(|entry| entry.id == id)
    }

    fn in_tail(&self, id: Id) -> bool {
        !self.tail.is_empty() && id >= self.tail.base()
    }

    /// Those from `first` to `last` inclusive, starting at `end`.
    pub fn range(&self, first: Id, last: Id, end: End) -> Range<'_> {
        let (from, until) = if end == End::Left { (first, last) } else { (last, first) };
        let mut range = Range { current: NodeEntries::default(), next: None, end, until };
        let mut node = &self.tail;
        if !self.in_tail(from) {
            let mut later = self.sealed.range(from..);
            node = later.next().map_or(node, |(_, node)| node);
            if end == End::Left && !std::ptr::eq(node, &self.tail) {
                range.next = Some((later, Some(&self.tail)));
            }
        }
        range.current = node.seek(end, from);
        if end == End::Right {
            let bound =
                if node.is_empty() { Bound::Unbounded } else { Bound::Excluded(node.base()) };
            range.next = Some((self.sealed.range((Bound::Unbounded, bound)), None));
        }
        range
    }

    /// Adds an entry whose ID is greater than all others.
    #[inline]
    pub fn push<'f>(
        &mut self,
        id: Id,
        fields: impl Iterator<Item = Field<'f>> + Clone,
        limits: &Limits,
    ) {
        let text_bytes: usize = fields.clone().map(|(name, value)| name.len() + value.len()).sum();
        // Taking one away turns 0, which means no limit, into the greatest number.
        let most_bytes = limits.stream_node_max_bytes.wrapping_sub(1).min(MOST_NODE_BYTES);
        let full = self.tail.size_bytes() + text_bytes > most_bytes
            || self.tail.added() > limits.stream_node_max_entries.wrapping_sub(1);
        if full {
            self.seal();
        }
        if self.tail.is_empty() {
            self.rekey_last();
        }
        self.tail.push(id, fields);
        self.len += 1;
    }

    #[cold]
    fn seal(&mut self) {
        let Some(last) = self.tail.entries().peek(End::Right) else { return };
        let expected_bytes = if self.tail.added() > 1 { self.tail.size_bytes() } else { 0 };
        let mut node = mem::replace(&mut self.tail, Node::with_capacity(expected_bytes));
        node.shrink();
        self.sealed_bytes += sealed_bytes(&node);
        self.sealed.insert(last, node);
    }

    /// Files the last node under the last ID that it still has, so that new IDs lie beyond it:
    /// `XSETID` can move them back to below those of deleted entries.
    #[cold]
    fn rekey_last(&mut self) {
        if let Some(slot) = self.sealed.last_entry()
            && let Some(last) = slot.get().entries().peek(End::Right)
            && last != *slot.key()
        {
            let node = slot.remove();
            self.sealed.insert(last, node);
        }
    }

    /// Removes the one with `id`. False if there is none.
    pub(super) fn remove(&mut self, id: Id) -> bool {
        let found = if self.in_tail(id) {
            self.tail.remove(id)
        } else if let Some((&key, node)) = self.sealed.range_mut(id..).next() {
            self.sealed_bytes -= sealed_bytes(node);
            let found = node.remove(id);
            if node.is_empty() {
                self.sealed.remove(&key);
            } else {
                self.sealed_bytes += sealed_bytes(node);
            }
            found
        } else {
            false
        };
        self.len -= usize::from(found);
        self.forget_empty_tail();
        found
    }

    fn forget_empty_tail(&mut self) {
        if self.tail.is_empty() {
            self.tail = Node::EMPTY;
        }
    }

    /// Removes the oldest, and says how many. The bulk of a long trim is returned, to be freed
    /// in slices.
    pub(super) fn trim(&mut self, trim: Trim) -> (usize, Option<Self>) {
        let (len_before, most) = (self.len, trim.approximate.unwrap_or(usize::MAX));
        // No entry of a node is past its key, which spares a long trim from reading the nodes.
        let goes_whole = |node: &Node, key: Id, len: usize| {
            len_before - len + node.len() <= most
                && match trim.keep {
                    Keep::Newest(count) => len - node.len() >= count,
                    Keep::From(id) => key < id || node.entries().peek(End::Right) < Some(id),
                }
        };
        let (mut cut, mut nodes, mut last_key) = (Self::new(), 0, None);
        for (key, node) in &self.sealed {
            if !goes_whole(node, *key, self.len) {
                break;
            }
            self.len -= node.len();
            cut.sealed_bytes += sealed_bytes(node);
            (nodes, last_key) = (nodes + 1, Some(*key));
        }
        self.sealed_bytes -= cut.sealed_bytes;
        if let Some(next) = last_key.and_then(Id::next).filter(|_| nodes > DEFAULT_TRIM_NODES) {
            let kept = self.sealed.split_off(&next);
            cut.sealed = mem::replace(&mut self.sealed, kept);
        } else {
            (0..nodes).for_each(|_| drop(self.sealed.pop_first()));
            if nodes > 0 && self.sealed.is_empty() {
                // An emptied tree keeps its root, which outweighs a short stream.
                self.sealed = BTreeMap::new();
            }
        }
        if self.sealed.is_empty() && goes_whole(&self.tail, Id::MAX, self.len) {
            self.len -= mem::take(&mut self.tail).len();
        }
        if trim.approximate.is_none() {
            let node = self.sealed.first_entry().map_or(&mut self.tail, |slot| slot.into_mut());
            while match trim.keep {
                Keep::Newest(count) => self.len > count,
                Keep::From(id) => node.entries().peek(End::Left).is_some_and(|first| first < id),
            } {
                node.pop_first();
                self.len -= 1;
            }
        }
        (len_before - self.len, (!cut.sealed.is_empty()).then_some(cut))
    }

    /// Frees about `budget_bytes`. True if nothing much is left.
    pub(super) fn shed(&mut self, budget_bytes: usize) -> bool {
        let target_bytes = self.sealed_bytes.saturating_sub(budget_bytes);
        while self.sealed_bytes > target_bytes
            && let Some((_, node)) = self.sealed.pop_first()
        {
            self.sealed_bytes -= sealed_bytes(&node);
        }
        self.sealed.is_empty()
    }
}

impl Clone for Entries {
    fn clone(&self) -> Self {
        // The copied nodes have no room to spare, so they are counted anew.
        let sealed = self.sealed.clone();
        let sealed_bytes = sealed.values().map(sealed_bytes).sum();
        Self { sealed, tail: self.tail.clone(), len: self.len, sealed_bytes }
    }
}

fn sealed_bytes(node: &Node) -> usize {
    node.heap_bytes() + NODE_OVERHEAD_BYTES
}

/// Iterates over a range of entries in either direction.
#[derive(Clone, Debug)]
pub struct Range<'a> {
    current: NodeEntries<'a>,
    /// The sealed nodes still to come, then the tail.
    next: Option<(btree_map::Range<'a, Id, Node>, Option<&'a Node>)>,
    end: End,
    until: Id,
}

impl<'a> Iterator for Range<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        loop {
            if let Some(entry) = self.current.pop(self.end) {
                let within = match self.end {
                    End::Left => entry.id <= self.until,
                    End::Right => entry.id >= self.until,
                };
                return within.then_some(entry);
            }
            let (sealed, tail) = self.next.as_mut()?;
            let next = if self.end == End::Left { sealed.next() } else { sealed.next_back() };
            self.current = next.map(|(_, node)| node).or_else(|| tail.take())?.entries();
        }
    }
}
