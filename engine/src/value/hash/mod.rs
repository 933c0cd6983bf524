//! Hashes: fields with values, and perhaps deadlines.
//!
//! A small hash is flat, and packed in its key's item. It moves to the heap, still flat,
//! once it has a deadline for the keyspace to watch or is too long for an item. Past the limits it
//! is indexed, and stays so. A few long values are no reason for that, though they are for Redis.

mod flat;
mod indexed;
mod live;
mod read;
#[cfg(test)]
mod tests;
mod write;

use indexed::Indexed;
pub use live::Live;
use read::Shape;

use super::allocation::rounded_bytes;
use super::{Collection, Element, Finder, Kind, Limits, Object, Piece, Pool, Type, Value, View};

/// The large form of a hash.
#[derive(Clone)]
pub struct Hash(Form);

#[derive(Clone)]
enum Form {
    Flat {
        bytes: Vec<u8>,
        /// No deadline is earlier. None if no field ever had one.
        earliest_ms: Option<u64>,
    },
    Indexed(Box<Indexed>),
}

/// The `earliest_ms` of a hash whose deadlines are all gone.
const NEVER_MS: u64 = u64::MAX;

/// One field of a hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// Its value.
    pub value: &'a [u8],
    /// The last millisecond of its life, as Unix time.
    pub deadline_ms: Option<u64>,
}

/// What setting a field does to its deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// It keeps the one that it has.
    Keep,
    /// It gets this one, or none.
    Until(Option<u64>),
}

impl Lifetime {
    /// No deadline.
    pub const ENDLESS: Self = Self::Until(None);
}

impl Object for Hash {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + match &self.0 {
                Form::Flat { bytes, .. } => rounded_bytes(bytes.capacity()),
                Form::Indexed(indexed) => indexed.bytes(),
            }
    }

    fn is_empty(&self) -> bool {
        View::Large(self).len() == 0
    }

    fn shed(&mut self) -> bool {
        match &mut self.0 {
            Form::Flat { .. } => true,
            Form::Indexed(indexed) => indexed.shed(),
        }
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(self.clone())
    }

    fn relocate(&mut self, piece: Piece) -> Option<Piece> {
        match &mut self.0 {
            Form::Flat { .. } => None,
            Form::Indexed(indexed) => indexed.relocate(piece),
        }
    }

    fn next_deadline_ms(&self) -> Option<u64> {
        match &self.0 {
            Form::Flat { earliest_ms, .. } => earliest_ms.filter(|&ms| ms != NEVER_MS),
            Form::Indexed(indexed) => indexed.next_deadline_ms(),
        }
    }

    fn expire_members(&mut self, now_ms: u64, most: usize, removed: &mut dyn FnMut(&[u8])) {
        match &mut self.0 {
            Form::Flat { earliest_ms: None, .. } => {}
            Form::Flat { bytes, earliest_ms: Some(earliest_ms) } => {
                let mut allowance = most;
                *earliest_ms = NEVER_MS;
                flat::retain(bytes, |field| {
                    let deadline_ms = field.deadline_ms.unwrap_or(NEVER_MS);
                    let expires = deadline_ms < now_ms && allowance > 0;
                    if expires {
                        allowance -= 1;
                        removed(field.name);
                    } else {
                        *earliest_ms = deadline_ms.min(*earliest_ms);
                    }
                    !expires
                });
            }
            Form::Indexed(indexed) => indexed.expire(now_ms, most, removed),
        }
    }

    fn len_if_all_expired(&self, now_ms: u64) -> Option<usize> {
        let hash = View::Large(self);
        (hash.at(now_ms).size() == 0).then(|| hash.len())
    }

    fn is_untidy(&self) -> bool {
        matches!(&self.0, Form::Indexed(indexed) if indexed.is_untidy())
    }

    fn tidy(&mut self) {
        if let Form::Indexed(indexed) = &mut self.0 {
            indexed.tidy();
        }
    }

    fn finder(&self) -> Option<Finder<'_>> {
        match &self.0 {
            Form::Flat { .. } => None,
            Form::Indexed(indexed) => Some(Finder::Table(&indexed.values)),
        }
    }
}

impl Type for Hash {
    const KIND: Kind = Kind::Hash;

    fn len(view: View<'_, Self>) -> usize {
        view.len()
    }

    fn encoding(view: View<'_, Self>, _: &Limits) -> &'static str {
        if !matches!(view.shape(), Shape::Flat(bytes) if !flat::is_long(bytes)) {
            return "hashtable";
        }
        match view {
            View::Large(Self(Form::Flat { earliest_ms: Some(_), .. })) => "listpackex",
            _ => "listpack",
        }
    }
}

impl Collection for Hash {
    fn for_each(view: View<'_, Self>, visit: &mut dyn FnMut(Element<'_>)) {
        view.fields().for_each(|Field { name, value, deadline_ms }| {
            visit(Element::Field { name, value, deadline_ms })
        });
    }

    fn push(hash: &mut Value<Self>, element: Element<'_>, limits: &Limits) -> bool {
        let Element::Field { name, value, deadline_ms } = element else {
            unreachable!("a hash is made of fields")
        };
        hash.set(name, value, Lifetime::Until(deadline_ms), limits)
    }
}
