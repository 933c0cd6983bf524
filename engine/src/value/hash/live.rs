//! A hash as clients see it. Expired fields are removed in slices, and on a replica only when the
//! primary says so: until then they are hidden.

use rand::Rng;

use super::read::Shape;
use super::{Field, Hash, flat};
use crate::value::{Object, Pool, View};

/// The fields of a hash that have not expired.
#[derive(Clone, Copy)]
pub struct Live<'a> {
    hash: View<'a, Hash>,
    /// Fields with an earlier deadline are hidden. Zero if there can be none.
    horizon_ms: u64,
}

impl<'a> View<'a, Hash> {
    /// Its fields but for those with a deadline before `now_ms`.
    #[inline]
    pub fn at(self, now_ms: u64) -> Live<'a> {
        let hides = matches!(self, View::Large(hash) if hash.next_deadline_ms().is_some_and(|ms| ms < now_ms));
        Live { hash: self, horizon_ms: if hides { now_ms } else { 0 } }
    }
}

impl<'a> Live<'a> {
    #[inline]
    fn shows(self, field: &Field<'_>) -> bool {
        field.deadline_ms.is_none_or(|deadline_ms| deadline_ms >= self.horizon_ms)
    }

    /// The value of the field called `name`.
    #[inline]
    pub fn value(self, name: &[u8]) -> Option<&'a [u8]> {
        match self.horizon_ms {
            0 => self.hash.value(name),
            _ => self.get(name).map(|field| field.value),
        }
    }

    /// The field called `name`.
    pub fn get(self, name: &[u8]) -> Option<Field<'a>> {
        self.hash.get(name).filter(|field| self.shows(field))
    }

    /// Whether any field may have expired.
    #[inline]
    pub fn hides_any(self) -> bool {
        self.horizon_ms != 0
    }

    /// Whether there is a field called `name` that has expired.
    pub fn hides(self, name: &[u8]) -> bool {
        self.hash.get(name).is_some_and(|field| !self.shows(&field))
    }
}

impl<'a> Pool for Live<'a> {
    type Item = Field<'a>;

    fn name(field: &Self::Item) -> &[u8] {
        field.name
    }

    #[inline]
    fn size(self) -> usize {
        match self.hash.shape() {
            _ if self.horizon_ms == 0 => self.hash.len(),
            Shape::Flat(_) => self.items().count(),
            Shape::Indexed(indexed) => self.hash.len() - indexed.expired_len(self.horizon_ms),
        }
    }

    /// Not while most fields are hidden, when a pick takes many tries.
    fn is_indexed(self) -> bool {
        matches!(self.hash.shape(), Shape::Indexed(_)) && self.size() > self.hash.len() / 8
    }

    /// Those of a small hash come in the order in which they were added.
    #[inline]
    fn items(self) -> impl Iterator<Item = Field<'a>> {
        self.hash.fields().filter(move |field| self.shows(field))
    }

    fn random(self, rng: &mut impl Rng) -> Option<Field<'a>> {
        let size = Some(self.size()).filter(|size| *size > 0)?;
        match self.hash.shape() {
            Shape::Flat(bytes) => {
                flat::fields(bytes).filter(|field| self.shows(field)).nth(rng.random_range(0..size))
            }
            Shape::Indexed(indexed) => std::iter::from_fn(|| indexed.values.random(rng))
                .map(|(name, value)| indexed.field(name, value))
                .find(|field| self.shows(field)),
        }
    }

    fn scan(self, cursor: u64, count: usize, mut visit: impl FnMut(Field<'a>)) -> u64 {
        let Shape::Indexed(indexed) = self.hash.shape() else {
            self.items().for_each(visit);
            return 0;
        };
        indexed.values.scan(cursor, count, |name, value| {
            let field = indexed.field(name, value);
            if self.shows(&field) {
                visit(field);
            }
        })
    }
}
