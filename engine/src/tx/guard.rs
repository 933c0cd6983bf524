//! Changing a value piece by piece.

use std::any::Any;
use std::mem;
use std::ops::{Deref, DerefMut};

use super::{Class, Event, Key, Spot, Tx, Writable};
use crate::args::Args;
use crate::error::{Error, Result};
use crate::value::hash::Hash;
use crate::value::{AnyValue, AnyView, Type, Value};

/// A key's value, open for writing. Whoever changes it must call [`Guard::changed`].
///
/// Dropping the guard stores the value, or removes the key if the value is empty.
pub struct Guard<'t, 'a, T: Type> {
    tx: &'t mut Tx<'a>,
    key: &'t [u8],
    spot: Spot,
    value: Value<T>,
    deadline_ms: Option<u64>,
    /// The size of a large value when it was taken out.
    taken_bytes: Option<usize>,
    changed: bool,
}

impl<'a> Tx<'a> {
    /// Opens a key's value, which must be a `T`, if the key exists.
    #[inline]
    pub fn write<'t, T: Type>(
        &'t mut self,
        key: Key<'t, impl Writable>,
    ) -> Result<Option<Guard<'t, 'a, T>>> {
        let spot = self.visit(key);
        spot.place.map(|_| self.guard_at(spot, key.name())).transpose()
    }

    /// Opens a key's value, which must be a `T`. That of an absent key is packed and empty, and
    /// the key comes into being only if it is changed and no longer empty.
    #[inline]
    pub fn write_or_create<'t, T: Type>(
        &'t mut self,
        key: Key<'t, impl Writable>,
    ) -> Result<Guard<'t, 'a, T>> {
        let spot = self.visit(key);
        self.guard_at(spot, key.name())
    }

    #[inline(always)]
    pub(super) fn guard_at<'t, T: Type>(
        &'t mut self,
        spot: Spot,
        key: &'t [u8],
    ) -> Result<Guard<'t, 'a, T>> {
        let entry = self.entry_at(spot);
        if entry.is_some_and(|entry| entry.value.kind() != T::KIND) {
            return Err(Error::WrongType);
        }
        let deadline_ms = entry.and_then(|entry| entry.deadline_ms);
        let is_large = entry.is_some_and(|entry| matches!(entry.value, AnyView::Large(..)));
        let scratch = if is_large { Vec::new() } else { self.context.take_scratch() };
        let taken = match spot.place {
            Some(place) => self.keyspace_mut(spot.shard).0.take_value(place.item, || scratch),
            None => AnyValue::Packed(T::KIND, scratch),
        };
        let (value, taken_bytes) = match taken {
            AnyValue::Packed(_, bytes) => (Value::Packed(bytes), None),
            AnyValue::Large(_, object) => {
                let large: Box<T> =
                    (object as Box<dyn Any>).downcast().expect("a kind has one type");
                let bytes = large.bytes();
                (Value::Large(large), Some(bytes))
            }
        };
        Ok(Guard { tx: self, key, spot, value, deadline_ms, taken_bytes, changed: false })
    }
}

impl<T: Type> Guard<'_, '_, T> {
    /// Whether the key was absent when it was opened.
    pub fn is_new(&self) -> bool {
        self.spot.place.is_none()
    }

    /// Notes a change, and reports `event` in the type's class. It may be called several times.
    #[inline]
    pub fn changed(&mut self, event: &'static str) {
        self.changed_quietly();
        self.tx.notify(Event(Class::of(T::KIND), event), self.key);
    }

    /// Notes a change that has no event.
    #[inline]
    pub fn changed_quietly(&mut self) {
        if !mem::replace(&mut self.changed, true) && self.is_new() {
            self.tx.notify(Event(Class::New, "new"), self.key);
            self.tx.note_without_ttl(self.key);
        }
    }

    /// Notes a change to a large value's bookkeeping, such as a consumer group's. It is logged,
    /// but as in Redis, those who watch or wait for the key are not told.
    #[inline]
    pub fn changed_unwatched(&mut self, event: Option<&'static str>) {
        debug_assert!(self.changed || self.taken_bytes.is_some(), "the value would not be stored");
        self.tx.changed = true;
        self.tx.shard_mut(self.spot.shard).changes += 1;
        if let Some(event) = event {
            self.tx.notify(Event(Class::of(T::KIND), event), self.key);
        }
    }

    /// Frees in slices a part that was cut off the value.
    pub fn bury(&mut self, part: T) {
        self.tx.keyspace_mut(self.spot.shard).1.bury(Box::new(part));
    }

    /// As [`Tx::log_as`].
    pub fn log_as(&mut self, args: &[&[u8]]) {
        self.tx.log_as(args);
    }

    /// As [`Tx::log_with`].
    pub fn log_with(&mut self, head: &[&[u8]], tail: Args<'_>) {
        self.tx.log_with(head, tail);
    }

    /// As [`Tx::log_each`].
    pub fn log_each<A: AsRef<[u8]>>(&mut self, args: impl Iterator<Item = A> + Clone) {
        self.tx.log_each(args);
    }

    /// Replaces the value, and frees a large old one in slices.
    pub fn replace(&mut self, value: Value<T>) {
        if let Value::Large(old) = mem::replace(&mut self.value, value) {
            self.tx.keyspace_mut(self.spot.shard).1.bury(old);
        }
    }
}

impl Guard<'_, '_, Hash> {
    /// Removes those of `names` that have expired, so that the command finds them absent, here and
    /// when it is replayed.
    #[inline]
    pub fn expire_fields<'f>(&mut self, names: impl IntoIterator<Item = &'f [u8]>) {
        let live = self.view().at(self.tx.horizon_ms());
        if live.hides_any() {
            let mut expired: Vec<_> = names.into_iter().filter(|name| live.hides(name)).collect();
            expired.retain(|name| self.value.remove(name));
            self.tx.note_expired_fields(self.spot, self.key, expired.iter().copied());
        }
    }
}

impl<T: Type> Deref for Guard<'_, '_, T> {
    type Target = Value<T>;

    #[inline]
    fn deref(&self) -> &Value<T> {
        &self.value
    }
}

impl<T: Type> DerefMut for Guard<'_, '_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Value<T> {
        &mut self.value
    }
}

impl<T: Type> Drop for Guard<'_, '_, T> {
    fn drop(&mut self) {
        let Self { key, spot, deadline_ms, taken_bytes, changed, .. } = *self;
        self.tx.changed |= changed;
        match (mem::take(&mut self.value), spot.place.zip(taken_bytes)) {
            // Here its type is known, which spares it several calls.
            (Value::Large(large), Some((place, taken_bytes))) if !large.is_empty() => {
                let (keyspace, heap) = self.tx.keyspace_mut(spot.shard);
                let bytes = keyspace.give_back(heap, place.item, large, taken_bytes);
                if bytes > taken_bytes {
                    self.tx.note_size(key, bytes);
                }
            }
            (Value::Packed(bytes), None) if !changed => self.tx.context.scratch = bytes,
            (Value::Large(_), None) if !changed => {}
            (value, _) => {
                let value = AnyValue::from(value);
                if value.is_empty() {
                    return self.tx.remove_emptied(spot, key, value);
                }
                self.tx.note_size(key, value.view().bytes());
                self.tx.put_back(spot, key, value, deadline_ms);
            }
        }
        if changed {
            self.tx.signal(spot, key);
        }
    }
}

impl Tx<'_> {
    #[inline(never)]
    fn remove_emptied(&mut self, spot: Spot, key: &[u8], value: AnyValue) {
        if let AnyValue::Large(_, object) = value {
            self.keyspace_mut(spot.shard).1.bury(object);
        }
        if !self.remove_at(spot, key, Event::generic("del")) {
            // It was announced as new, and never stored.
            self.announce(spot, key, Event::generic("del"));
        }
    }
}
