//! Streams and their consumer groups.
//!
//! A stream is always large, though its structure starts at about 200 bytes. The packed form
//! stands only for one that is about to be made.

mod entries;
mod group;
mod history;
mod id;
mod node;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use entries::{Entries, Keep, Range, Trim};
pub use group::{Consumer, Delivery, Group};
pub use history::History;
pub use id::{Id, IdText};
pub use node::{Entry, Field, Fields, Node, NodeEntries};

use super::{Kind, Limits, Object, Piece, Type, Value, View};

const SHED_BYTES: usize = 256 * 1024;
const SHED_PENDING: usize = 512;

/// A stream.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    /// Its entries and counters.
    pub history: History,
    groups: BTreeMap<Box<[u8]>, Box<Group>>,
    groups_bytes: usize,
}

static NEW: Stream = Stream {
    history: History {
        entries: Entries::new(),
        last_id: Id::MIN,
        max_deleted_id: Id::MIN,
        entries_added: 0,
    },
    groups: BTreeMap::new(),
    groups_bytes: 0,
};

impl<'a> View<'a, Stream> {
    /// The stream.
    #[inline]
    pub fn get(self) -> &'a Stream {
        match self {
            View::Packed(_) => &NEW,
            View::Large(stream) => stream,
        }
    }
}

impl Value<Stream> {
    /// The stream. From here on it exists, even without entries.
    #[inline]
    pub fn get_mut(&mut self) -> &mut Stream {
        match self {
            Self::Large(stream) => stream,
            Self::Packed(_) => {
                *self = Self::Large(Box::default());
                self.get_mut()
            }
        }
    }
}

impl Stream {
    /// Appends an entry. Its ID is greater than the last.
    #[inline]
    pub fn add<'f>(
        &mut self,
        id: Id,
        fields: impl Iterator<Item = Field<'f>> + Clone,
        limits: &Limits,
    ) {
        self.history.entries.push(id, fields, limits);
        self.history.last_id = id;
        self.history.entries_added = self.history.entries_added.wrapping_add(1);
    }

    /// Removes the oldest entries, and says how many. The bulk of a long trim is returned, to be
    /// freed in slices.
    #[inline]
    pub fn trim(&mut self, trim: Trim) -> (usize, Option<Self>) {
        let (count, cut) = self.history.entries.trim(trim);
        let history = |entries| History { entries, ..History::default() };
        (count, cut.map(|entries| Self { history: history(entries), ..Self::default() }))
    }

    /// Its groups, in order of their names.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = (&[u8], &Group)> {
        self.groups.iter().map(|(name, group)| (&**name, &**group))
    }

    /// The group with `name`.
    pub fn group(&self, name: &[u8]) -> Option<&Group> {
        self.groups.get(name).map(|group| &**group)
    }

    /// Runs `update` on the group with `name`, if there is one.
    pub fn update_group<R>(
        &mut self,
        name: &[u8],
        update: impl FnOnce(&History, &mut Group) -> R,
    ) -> Option<R> {
        let group = self.groups.get_mut(name)?;
        self.groups_bytes -= group.heap_bytes();
        let result = update(&self.history, group);
        self.groups_bytes += group.heap_bytes();
        Some(result)
    }

    /// Adds a group. False if the name is taken.
    pub fn add_group(&mut self, name: &[u8], group: Group) -> bool {
        let free = !self.groups.contains_key(name);
        if free {
            self.groups_bytes += name.len() + group.heap_bytes();
            self.groups.insert(name.into(), Box::new(group));
        }
        free
    }

    /// Removes a group, and returns it in a stream of its own, to be freed in slices.
    pub fn remove_group(&mut self, name: &[u8]) -> Option<Self> {
        let (group, mut rest) = (self.groups.remove(name)?, Self::default());
        rest.add_group(name, *group);
        self.groups_bytes -= rest.groups_bytes;
        Some(rest)
    }
}

impl Object for Stream {
    #[inline]
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.history.entries.heap_bytes() + self.groups_bytes
    }

    fn is_empty(&self) -> bool {
        false
    }

    fn shed(&mut self) -> bool {
        for _ in 0..SHED_PENDING {
            let Some(mut slot) = self.groups.first_entry() else {
                return self.history.entries.shed(SHED_BYTES);
            };
            self.groups_bytes -= slot.get().heap_bytes();
            if slot.get_mut().shed_one() {
                self.groups_bytes += slot.get().heap_bytes();
            } else {
                self.groups_bytes -= slot.remove_entry().0.len();
            }
        }
        false
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(self.clone())
    }

    fn relocate(&mut self, piece: Piece) -> Option<Piece> {
        self.history.entries.relocate(piece)
    }
}

impl Type for Stream {
    const KIND: Kind = Kind::Stream;

    fn len(view: View<'_, Self>) -> usize {
        view.get().history.entries.len()
    }

    fn encoding(_: View<'_, Self>, _: &Limits) -> &'static str {
        "stream"
    }
}
