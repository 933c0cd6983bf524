//! Sets: distinct members in no order.
//!
//! A small set is packed, as sorted integers for as long as it has nothing else. Past the limits
//! it is a table, and stays one.

mod flat;
mod ints;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::ops::Deref;

use super::number::Text;
use super::table::Table;
use super::{Collection, Element, Finder, Kind, Limits, Object, Piece, Type, Value, View};

/// The large form of a set: a table whose values are empty.
#[derive(Clone, Default)]
pub struct Set(Table);

/// A member's bytes, which for an integer in a small set have to be written out first.
#[derive(Clone, Copy, Debug)]
pub enum Member<'a> {
    /// Borrowed from the set.
    Stored(&'a [u8]),
    /// An integer's digits.
    Printed(Text),
}

impl Deref for Member<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Stored(bytes) => bytes,
            Self::Printed(text) => text,
        }
    }
}

impl AsRef<[u8]> for Member<'_> {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Member<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Member<'_> {}

impl std::hash::Hash for Member<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write(self);
    }
}

impl Object for Set {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.0.bytes()
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn shed(&mut self) -> bool {
        self.0.shed()
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(self.clone())
    }

    fn relocate(&mut self, piece: Piece) -> Option<Piece> {
        self.0.relocate(piece)
    }

    fn finder(&self) -> Option<Finder<'_>> {
        Some(Finder::Table(&self.0))
    }
}

impl Type for Set {
    const KIND: Kind = Kind::Set;

    fn len(view: View<'_, Self>) -> usize {
        view.len()
    }

    fn encoding(view: View<'_, Self>, _: &Limits) -> &'static str {
        match view {
            View::Packed([flat::MARK, ..]) => "listpack",
            View::Packed(_) => "intset",
            View::Large(_) => "hashtable",
        }
    }
}

impl Collection for Set {
    fn for_each(view: View<'_, Self>, visit: &mut dyn FnMut(Element<'_>)) {
        view.members().for_each(|member| visit(Element::Member(&member)));
    }

    fn push(set: &mut Value<Self>, element: Element<'_>, limits: &Limits) -> bool {
        let Element::Member(member) = element else { unreachable!("a set is made of members") };
        set.insert(member, limits)
    }
}
