//! Reading a hash, whatever its form.

use rand::Rng;

use super::{Field, Form, Hash, Indexed, flat};
use crate::value::View;
use crate::value::table::sample_in_order;

enum Shape<'a> {
    Flat(&'a [u8]),
    Indexed(&'a Indexed),
}

impl<'a> View<'a, Hash> {
    #[inline]
    fn shape(self) -> Shape<'a> {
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

    /// One step of a scan, which for a small hash is the only one. Gives the next cursor.
    pub fn scan(self, cursor: u64, count: usize, mut visit: impl FnMut(Field<'a>)) -> u64 {
        match self.shape() {
            Shape::Flat(bytes) => {
                flat::fields(bytes).for_each(visit);
                0
            }
            Shape::Indexed(indexed) => {
                indexed.values.scan(cursor, count, |name, value| visit(indexed.field(name, value)))
            }
        }
    }

    /// A field picked by chance.
    pub fn random(self, rng: &mut impl Rng) -> Option<Field<'a>> {
        match self.shape() {
            Shape::Flat(bytes) => {
                flat::fields(bytes).nth(rng.random_range(0..flat::len(bytes).max(1)))
            }
            Shape::Indexed(indexed) => {
                indexed.values.random(rng).map(|(name, value)| indexed.field(name, value))
            }
        }
    }

    /// Visits `count` distinct fields picked by chance, or all if there are no more than that.
    pub fn sample(self, rng: &mut impl Rng, count: usize, mut visit: impl FnMut(Field<'a>)) {
        match self.shape() {
            Shape::Flat(bytes) => {
                sample_in_order(flat::fields(bytes), flat::len(bytes), rng, count).for_each(visit)
            }
            Shape::Indexed(indexed) => {
                indexed.values.sample(rng, count, |name, value| visit(indexed.field(name, value)));
            }
        }
    }
}
