//! Reading all that a hash holds, expired or not, whatever its form.

use super::{Field, Form, Hash, Indexed, flat};
use crate::value::View;

pub(super) enum Shape<'a> {
    Flat(&'a [u8]),
    Indexed(&'a Indexed),
}

impl<'a> View<'a, Hash> {
    #[inline]
    pub(super) fn shape(self) -> Shape<'a> {
        match self {
            View::Packed(bytes) => Shape::Flat(bytes),
            View::Large(Hash(Form::Flat { bytes, .. })) => Shape::Flat(bytes),
            View::Large(Hash(Form::Indexed(indexed))) => Shape::Indexed(indexed),
        }
    }

    /// The number of fields.
    pub fn len(self) -> usize {
        match self.shape() {
            Shape::Flat(bytes) => flat::len(bytes),
            Shape::Indexed(indexed) => indexed.values.len(),
        }
    }

    /// The value of the field called `name`.
    #[inline]
    pub fn value(self, name: &[u8]) -> Option<&'a [u8]> {
        match self.shape() {
            Shape::Flat(bytes) => flat::find(bytes, name).map(|(field, _)| field.value),
            Shape::Indexed(indexed) => indexed.values.get(name),
        }
    }

    /// The field called `name`.
    #[inline]
    pub fn get(self, name: &[u8]) -> Option<Field<'a>> {
        match self.shape() {
            Shape::Flat(bytes) => flat::find(bytes, name).map(|(field, _)| field),
            Shape::Indexed(indexed) => {
                indexed.values.get_pair(name).map(|(name, value)| indexed.field(name, value))
            }
        }
    }

    /// Every field. Those of a small hash come in the order in which they were added.
    pub fn fields(self) -> impl Iterator<Item = Field<'a>> {
        let (bytes, indexed) = match self.shape() {
            Shape::Flat(bytes) => (bytes, None),
            Shape::Indexed(indexed) => (&[][..], Some(indexed)),
        };
        let fields_of = |indexed: &'a Indexed| {
            indexed.values.iter().map(|(name, value)| indexed.field(name, value))
        };
        flat::fields(bytes).chain(indexed.into_iter().flat_map(fields_of))
    }
}
