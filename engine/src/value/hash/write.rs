//! Changing a hash, and with it its form.

use std::mem::take;

use super::{Field, Form, Hash, Indexed, Lifetime, NEVER_MS, flat};
use crate::value::{Limits, MAX_PACKED_BYTES, Value};

/// A search reads a flat hash from end to end, so no setting lets one grow longer than this.
const MAX_FLAT_BYTES: usize = 128 << 10;
/// With a string past `hash-max-listpack-value`, it stays flat only while that is quicker than a table.
const MAX_LONG_FLAT_BYTES: usize = 2 << 10;

enum Shape<'a> {
    Flat(&'a mut Vec<u8>),
    Indexed(&'a mut Indexed),
}

impl Value<Hash> {
    #[inline]
    fn shape(&mut self) -> Shape<'_> {
        match self {
            Self::Packed(bytes) => Shape::Flat(bytes),
            Self::Large(hash) => match &mut hash.0 {
                Form::Flat { bytes, .. } => Shape::Flat(bytes),
                Form::Indexed(indexed) => Shape::Indexed(indexed),
            },
        }
    }

    /// Makes ready for `fields` fields to be set at once.
    pub fn expect(&mut self, fields: usize, limits: &Limits) {
        if fields > limits.hash_max_listpack_entries {
            self.index();
        }
    }

    /// Adds or replaces a field, and tells whether it is new.
    pub fn set(&mut self, name: &[u8], value: &[u8], lifetime: Lifetime, limits: &Limits) -> bool {
        let is_long =
            name.len().max(value.len()) > limits.hash_max_listpack_value.min(MAX_FLAT_BYTES);
        if is_long && name.len() + value.len() > MAX_LONG_FLAT_BYTES {
            self.index();
        }
        let bytes = match self.shape() {
            Shape::Flat(bytes) => bytes,
            Shape::Indexed(indexed) => return indexed.set(name, value, lifetime),
        };
        let (old, range) = flat::find(bytes, name).unzip();
        let is_new = old.is_none();
        let deadline_ms = match lifetime {
            Lifetime::Keep => old.and_then(|old| old.deadline_ms),
            Lifetime::Until(deadline_ms) => deadline_ms,
        };
        flat::put(bytes, range, Field { name, value, deadline_ms });
        if is_long {
            flat::mark_long(bytes);
        }
        let most_bytes = if flat::is_long(bytes) { MAX_LONG_FLAT_BYTES } else { MAX_FLAT_BYTES };
        let most_fields = limits.hash_max_listpack_entries.min(flat::MAX_FIELDS - 1);
        if flat::len(bytes) > most_fields || bytes.len() > most_bytes {
            self.index();
        } else if bytes.len() > MAX_PACKED_BYTES || deadline_ms.is_some() {
            self.unpack(deadline_ms);
        }
        is_new
    }

    /// Sets a field to what `change` makes of its value, and keeps its deadline.
    #[inline]
    pub fn update<B: AsRef<[u8]>, E>(
        &mut self,
        name: &[u8],
        limits: &Limits,
        change: impl FnOnce(Option<&[u8]>) -> Result<B, E>,
    ) -> Result<B, E> {
        let Shape::Indexed(indexed) = self.shape() else {
            let new = change(self.view().value(name))?;
            self.set(name, new.as_ref(), Lifetime::Keep, limits);
            return Ok(new);
        };
        let entry = indexed.values.entry(name);
        change(entry.value()).inspect(|new| entry.set(new.as_ref()))
    }

    /// Gives a field a deadline or takes it away, if its present one is `wanted`. Tells whether it
    /// was, if there is such a field.
    pub fn set_deadline_if(
        &mut self,
        name: &[u8],
        deadline_ms: Option<u64>,
        wanted: impl FnOnce(Option<u64>) -> bool,
    ) -> Option<bool> {
        match self.shape() {
            Shape::Flat(bytes) => {
                let (old, range) = flat::find(bytes, name)?;
                if !wanted(old.deadline_ms) {
                    return Some(false);
                }
                flat::set_deadline(bytes, range, deadline_ms);
                self.unpack(deadline_ms.or(Some(NEVER_MS)));
            }
            Shape::Indexed(indexed) => {
                if !wanted(indexed.field(name, indexed.values.get(name)?).deadline_ms) {
                    return Some(false);
                }
                indexed.set_deadline(name, deadline_ms);
            }
        }
        Some(true)
    }

    /// Removes a field, and tells whether it was there.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        match self.shape() {
            Shape::Flat(bytes) => {
                let range = flat::find(bytes, name).map(|(_, range)| range);
                range.map(|range| flat::remove(bytes, range)).is_some()
            }
            Shape::Indexed(indexed) => indexed.remove(name),
        }
    }

    /// Moves a flat hash to the heap, if it is not there, and takes note of a deadline in it.
    fn unpack(&mut self, deadline_ms: Option<u64>) {
        if let Self::Packed(bytes) = self {
            // A copy, because the scratch buffer may be far longer than the hash.
            *self =
                Self::Large(Box::new(Hash(Form::Flat { bytes: bytes.clone(), earliest_ms: None })));
        }
        if let Self::Large(hash) = self
            && let Form::Flat { earliest_ms, .. } = &mut hash.0
        {
            *earliest_ms = earliest_ms.take().into_iter().chain(deadline_ms).min();
        }
    }

    fn index(&mut self) {
        let Shape::Flat(bytes) = self.shape() else { return };
        let mut indexed = Box::<Indexed>::default();
        for field in flat::fields(&take(bytes)) {
            indexed.set(field.name, field.value, Lifetime::Until(field.deadline_ms));
        }
        *self = Self::Large(Box::new(Hash(Form::Indexed(indexed))));
    }
}
