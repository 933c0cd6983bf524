//! Replacing and removing whole values, and changing deadlines.

use super::{Class, Event, Key, Spot, Tx, Writable};
use crate::error::{Error, Result};
use crate::shard::{NewValue, key_id};
use crate::value::string::Str;
use crate::value::{AnyValue, Kind, MAX_PACKED_BYTES, Value, View};

/// What becomes of a key's deadline when its value is replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ttl {
    /// It stays.
    Keep,
    /// The key lasts.
    Clear,
    /// The key expires at this Unix time in milliseconds.
    At(u64),
}

impl From<Option<u64>> for Ttl {
    fn from(deadline_ms: Option<u64>) -> Self {
        deadline_ms.map_or(Self::Clear, Self::At)
    }
}

impl Tx<'_> {
    /// Makes a key hold a string, whatever it held.
    #[inline]
    pub fn put(&mut self, key: Key<'_, impl Writable>, bytes: &[u8], ttl: Ttl, event: Event) {
        let spot = self.visit(key);
        let value = match self.context.source.as_ref().and_then(|source| source.adopt(bytes)) {
            Some(string) => NewValue::Large(Kind::String, Box::new(string)),
            None => NewValue::Packed(Kind::String, bytes),
        };
        self.replace(spot, &key, value, ttl, event);
    }

    /// Replaces a key's string with what `change` makes of it, and keeps its deadline.
    #[inline]
    pub fn update_string<B: AsRef<[u8]>, R>(
        &mut self,
        key: Key<'_, impl Writable>,
        event: &'static str,
        change: impl FnOnce(Option<&[u8]>) -> Result<(B, R)>,
    ) -> Result<R> {
        let spot = self.visit(key);
        let (bytes, result) = change(self.view_at::<Str>(spot)?.map(View::bytes))?;
        let value = NewValue::Packed(Kind::String, bytes.as_ref());
        self.replace(spot, &key, value, Ttl::Keep, Event(Class::String, event));
        Ok(result)
    }

    /// Lets `edit` change a key's string in place, after creating it or padding it with zeros
    /// to `length`. It keeps its deadline, and counts as changed.
    pub fn edit_string<R>(
        &mut self,
        key: Key<'_, impl Writable>,
        length: usize,
        event: &'static str,
        edit: impl FnOnce(&mut [u8]) -> R,
    ) -> Result<R> {
        let spot = self.visit(key);
        let fits = self.view_at::<Str>(spot)?.is_some_and(|found| length <= found.bytes().len());
        if length > self.settings().limits.proto_max_bulk_len && !self.context.mode.replaying {
            return Err(Error::TooLong);
        }
        if let Some(place) = spot.place.filter(|_| fits)
            && let Some(bytes) = self.keyspace_mut(spot.shard).0.string_mut(place.item)
        {
            let result = edit(bytes);
            self.announce(spot, &key, Event(Class::String, event));
            return Ok(result);
        }
        let mut guard = self.guard_at::<Str>(spot, key.name())?;
        guard.changed(event);
        if let Value::Packed(bytes) = &mut *guard
            && length > MAX_PACKED_BYTES
        {
            *guard = Value::Large(Box::new(Str::from(bytes.clone())));
        }
        Ok(edit(match &mut *guard {
            Value::Large(large) => large.grown_to(length),
            Value::Packed(bytes) => {
                bytes.resize(length, 0);
                bytes
            }
        }))
    }

    /// Makes a key hold `value`, whatever it held, and drops its deadline. An empty collection
    /// removes the key instead. `event` is of the value's class.
    pub fn store(
        &mut self,
        key: Key<'_, impl Writable>,
        value: impl Into<AnyValue>,
        event: &'static str,
    ) {
        let value = value.into();
        let event = Event(Class::of(value.view().kind()), event);
        self.insert(key, value, Ttl::Clear, event);
    }

    /// Like `store`, with any deadline and any event.
    pub fn insert(&mut self, key: Key<'_, impl Writable>, value: AnyValue, ttl: Ttl, event: Event) {
        if value.is_empty() {
            self.remove(key);
        } else {
            let spot = self.visit(key);
            value.into_new(|value| self.replace(spot, &key, value, ttl, event));
        }
    }

    /// Like `insert`, but the key is reported as new even if it replaces one.
    pub fn insert_anew(
        &mut self,
        key: Key<'_, impl Writable>,
        value: AnyValue,
        ttl: Ttl,
        event: Event,
    ) {
        if self.settings().event_classes & Class::New as u16 != 0 && self.inspect(key).is_some() {
            self.notify(Event(Class::New, "new"), &key);
        }
        self.insert(key, value, ttl, event);
    }

    /// Removes a key. False if there was none, which voids its lease all the same.
    pub fn remove(&mut self, key: Key<'_, impl Writable>) -> bool {
        let spot = self.locate(&key);
        self.changed |= spot.place.is_some();
        let id = key_id(self.db, spot.hash);
        if self.shard_mut(spot.shard).leases.void(id) {
            self.context.touched.note(id);
        }
        self.remove_at(spot, &key, Event::generic("del"))
    }

    /// Removes a key, and returns its value and deadline. Reporting an event is left to the caller.
    pub fn take(&mut self, key: Key<'_, impl Writable>) -> Option<(AnyValue, Option<u64>)> {
        let spot = self.locate(&key);
        let (place, deadline_ms) = (spot.place?, self.entry_at(spot)?.deadline_ms);
        let (keyspace, heap) = self.keyspace_mut(spot.shard);
        let value = keyspace.take_value(place.item, Vec::new);
        keyspace.remove(heap, place, spot.hash);
        self.changed = true;
        self.signal(spot, &key);
        Some((value, deadline_ms))
    }

    /// Sets or clears a key's deadline, with the event `expire` or `persist`. False if there is no key.
    pub fn set_deadline(&mut self, key: Key<'_, impl Writable>, deadline_ms: Option<u64>) -> bool {
        let spot = self.visit(key);
        let Some(place) = spot.place else { return false };
        let scratch = self.context.take_scratch();
        let value = self.keyspace_mut(spot.shard).0.take_value(place.item, || scratch);
        self.put_back(spot, &key, value, deadline_ms);
        self.announce(
            spot,
            &key,
            Event::generic(if deadline_ms.is_some() { "expire" } else { "persist" }),
        );
        true
    }

    #[inline(always)]
    fn replace(&mut self, spot: Spot, key: &[u8], value: NewValue<'_>, ttl: Ttl, event: Event) {
        let deadline_ms = match ttl {
            Ttl::Keep => self.entry_at(spot).and_then(|entry| entry.deadline_ms),
            Ttl::Clear => None,
            Ttl::At(deadline_ms) => Some(deadline_ms),
        };
        match &value {
            NewValue::Packed(_, bytes) => self.note_size(key, bytes.len()),
            NewValue::Large(_, object) => self.note_size(key, object.bytes()),
        }
        let (keyspace, heap) = self.keyspace_mut(spot.shard);
        keyspace.put(heap, (key, spot.hash, spot.place), value, deadline_ms);
        if spot.place.is_none() {
            self.notify(Event(Class::New, "new"), key);
        }
        if ttl == Ttl::Clear || (deadline_ms.is_none() && spot.place.is_none()) {
            self.note_without_ttl(key);
        }
        self.announce(spot, key, event);
    }

    /// Stores a value that was taken out, and keeps its buffer for the next one.
    pub(super) fn put_back(
        &mut self,
        spot: Spot,
        key: &[u8],
        value: AnyValue,
        deadline_ms: Option<u64>,
    ) {
        let (keyspace, heap) = self.keyspace_mut(spot.shard);
        let at = (key, spot.hash, spot.place);
        match value {
            AnyValue::Large(kind, object) => {
                keyspace.put(heap, at, NewValue::Large(kind, object), deadline_ms);
            }
            AnyValue::Packed(kind, bytes) => {
                keyspace.put(heap, at, NewValue::Packed(kind, &bytes), deadline_ms);
                self.context.scratch = bytes;
            }
        }
    }

    pub(super) fn remove_at(&mut self, spot: Spot, key: &[u8], event: Event) -> bool {
        let Some(place) = spot.place else { return false };
        let (keyspace, heap) = self.keyspace_mut(spot.shard);
        keyspace.remove(heap, place, spot.hash);
        self.signal(spot, key);
        self.notify(event, key);
        true
    }

    #[inline(always)]
    pub(super) fn announce(&mut self, spot: Spot, key: &[u8], event: Event) {
        self.changed = true;
        self.signal(spot, key);
        self.notify(event, key);
    }
}
