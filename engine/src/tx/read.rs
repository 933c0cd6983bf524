//! Looking keys up. Every lookup first removes the key if it has expired.

use super::{Access, Class, Event, Key, Spot, Tx};
use crate::args::Request;
use crate::error::{Error, Result};
use crate::memory::Place;
use crate::shard::Entry;
use crate::value::string::Str;
use crate::value::{AnyValue, AnyView, Type, View};

/// The most expired members that a lookup removes. Commands hide the others, which the sweep takes.
const MEMBERS_PER_LOOKUP: usize = 16;

impl Tx<'_> {
    /// A key's value, which must be a `T`.
    #[inline]
    pub fn read<T: Type>(&mut self, key: Key<'_, impl Access>) -> Result<Option<View<'_, T>>> {
        let spot = self.visit(key);
        self.view_at(spot)
    }

    /// A key's string.
    #[inline]
    pub fn read_string(&mut self, key: Key<'_, impl Access>) -> Result<Option<&[u8]>> {
        Ok(self.read::<Str>(key)?.map(View::bytes))
    }

    /// Shows a key's string to `read`, for a caller that has hashed the key to find its shard.
    #[inline(always)]
    pub(crate) fn show_string<R>(
        &mut self,
        (key, hash): (&[u8], u64),
        read: impl FnOnce(&[u8]) -> R,
    ) -> Result<Option<R>> {
        let spot = self.look_up_hashed(key, (hash, Place::NOWHERE), true, self.use_ceiling());
        self.note_use(spot);
        Ok(self.view_at::<Str>(spot)?.map(|string| read(string.bytes())))
    }

    /// Several keys' values at once, which must all be `T`s.
    pub fn read_many<'k, T: Type>(
        &mut self,
        keys: impl IntoIterator<Item = Key<'k, impl Access>>,
    ) -> Result<Vec<Option<View<'_, T>>>> {
        let entries = self.entries(keys).into_iter();
        entries
            .map(|entry| {
                entry.map(|entry| entry.value.downcast().ok_or(Error::WrongType)).transpose()
            })
            .collect()
    }

    /// A key's value of any type, with its deadline.
    #[inline]
    pub fn entry(&mut self, key: Key<'_, impl Access>) -> Option<Entry<'_>> {
        let spot = self.visit(key);
        self.entry_at(spot)
    }

    /// Several keys' values of any types at once.
    pub fn entries<'k>(
        &mut self,
        keys: impl IntoIterator<Item = Key<'k, impl Access>>,
    ) -> Vec<Option<Entry<'_>>> {
        // Removing an expired key moves no other, so the earlier places stay good.
        let spots: Vec<_> = keys.into_iter().map(|key| self.visit(key)).collect();
        spots.into_iter().map(|spot| self.entry_at(spot)).collect()
    }

    /// Like `entry`, but it does not count as a use for eviction.
    #[inline]
    pub fn inspect<A: Access>(&mut self, key: Key<'_, A>) -> Option<Entry<'_>> {
        let spot = self.look_up(&key, !A::RIGHTS.writes, 0);
        self.entry_at(spot)
    }

    /// The memory that a key takes, and its CLOCK count from 0 to 3.
    pub fn footprint(&mut self, key: Key<'_, impl Access>) -> Option<(usize, u8)> {
        let spot = self.locate(&key);
        let keyspace = self.keyspace(spot.shard);
        spot.place.map(|place| (keyspace.entry_bytes(place.item), keyspace.use_count(place)))
    }

    /// Raises a key's CLOCK count as so many uses would.
    pub fn add_uses(&mut self, key: Key<'_, impl Access>, uses: u8) {
        let (spot, ceiling) = (self.locate(&key), self.eviction().clock_ceiling());
        if let Some(place) = spot.place {
            let keyspace = self.keyspace_mut(spot.shard).0;
            (0..uses.min(ceiling)).for_each(|_| keyspace.touch(place, ceiling));
        }
    }

    #[inline(always)]
    pub(super) fn entry_at(&self, spot: Spot) -> Option<Entry<'_>> {
        Some(self.keyspace(spot.shard).entry(spot.place?.item))
    }

    #[inline(always)]
    pub(super) fn view_at<T: Type>(&self, spot: Spot) -> Result<Option<View<'_, T>>> {
        match self.entry_at(spot).map(|entry| entry.value.downcast()) {
            Some(None) => Err(Error::WrongType),
            found => Ok(found.flatten()),
        }
    }

    /// Finds a key for use.
    #[inline(always)]
    pub(super) fn visit<A: Access>(&mut self, key: Key<'_, A>) -> Spot {
        let spot = self.look_up(&key, !A::RIGHTS.writes, self.use_ceiling());
        self.note_use(spot);
        spot
    }

    #[inline(always)]
    fn use_ceiling(&self) -> u8 {
        if self.context.no_touch { 0 } else { self.eviction().clock_ceiling() }
    }

    /// Finds a key, and leaves no trace of that.
    #[inline(always)]
    pub(super) fn locate(&mut self, key: &[u8]) -> Spot {
        self.look_up(key, false, 0)
    }

    /// Counts a hit or a miss if it `counts`, and raises the key's CLOCK count towards `ceiling`.
    #[inline]
    fn look_up(&mut self, key: &[u8], counts: bool, ceiling: u8) -> Spot {
        let named = self.context.named.recall(key);
        let known =
            named.unwrap_or_else(|| (self.context.common.placement.hash(key), Place::NOWHERE));
        self.look_up_hashed(key, known, counts, ceiling)
    }

    #[inline(always)]
    fn look_up_hashed(
        &mut self,
        key: &[u8],
        (hash, likely): (u64, Place),
        counts: bool,
        ceiling: u8,
    ) -> Spot {
        let (placement, horizon_ms) = (self.context.common.placement, self.horizon_ms());
        let shard = match &self.shards {
            super::Shards::One(shard) if !cfg!(debug_assertions) => shard.number(),
            _ => placement.shard_of(key, hash),
        };
        let mut keyspace = self.keyspace_mut(shard).0;
        let mut spot = Spot { shard, hash, place: keyspace.find_again(key, hash, likely) };
        if spot.place.is_some_and(|place| keyspace.is_due(place.item, horizon_ms)) {
            spot = self.expire(spot, key, MEMBERS_PER_LOOKUP);
            keyspace = self.keyspace_mut(shard).0;
        }
        if let Some(place) = spot.place {
            keyspace.counters.hits += u64::from(counts);
            keyspace.touch(place, ceiling);
        } else if counts {
            keyspace.counters.misses += 1;
            self.notify(Event(Class::Miss, "keymiss"), key);
        }
        spot
    }

    /// Removes the key if it or all its members have expired, or else up to `most` of its members that have.
    #[cold]
    pub(super) fn expire(&mut self, spot: Spot, key: &[u8], most: usize) -> Spot {
        let (Some(place), horizon_ms) = (spot.place, self.horizon_ms()) else { return spot };
        let following = self.context.mode.following;
        let (keyspace, heap) = self.keyspace_mut(spot.shard);
        let entry = keyspace.entry(place.item);
        if entry.next_deadline_ms() >= horizon_ms {
            return spot;
        }
        let has_expired = entry.deadline_ms.is_some_and(|deadline_ms| deadline_ms < horizon_ms);
        let len_if_all_expired = match entry.value {
            AnyView::Large(_, object) if !has_expired => object.len_if_all_expired(horizon_ms),
            _ => None,
        };
        if following {
            return Spot {
                place: spot.place.filter(|_| !has_expired && len_if_all_expired.is_none()),
                ..spot
            };
        } else if has_expired {
            keyspace.counters.expired_keys += 1;
            return self.discard(spot, key, Event(Class::Expired, "expired"));
        } else if let Some(len) = len_if_all_expired {
            keyspace.counters.expired_fields += len as u64;
            self.notify(Event(Class::Hash, "hexpired"), key);
            return self.discard(spot, key, Event::generic("del"));
        }
        let AnyValue::Large(_, mut object) = keyspace.take_value(place.item, Vec::new) else {
            unreachable!("only large values have members with deadlines");
        };
        let (mut fields, taken_bytes) = (Request::default(), object.bytes());
        object.expire_members(horizon_ms, most, &mut |field| fields.push(field));
        keyspace.give_back(heap, place.item, object, taken_bytes);
        self.note_expired_fields(spot, key, fields.args().iter());
        spot
    }

    /// Counts, logs and reports fields that were removed from a hash because they had expired.
    pub(super) fn note_expired_fields<'f>(
        &mut self,
        spot: Spot,
        key: &'f [u8],
        fields: impl ExactSizeIterator<Item = &'f [u8]> + Clone,
    ) {
        if fields.len() > 0 {
            self.keyspace_mut(spot.shard).0.counters.expired_fields += fields.len() as u64;
            self.log_aside([b"HDEL", key].into_iter().chain(fields));
            self.unasked(|tx| tx.signal(spot, key));
            self.notify(Event(Class::Hash, "hexpired"), key);
        }
    }

    /// Removes a key that no command asked to remove.
    pub(super) fn discard(&mut self, spot: Spot, key: &[u8], event: Event) -> Spot {
        self.log_aside([b"DEL", key].into_iter());
        self.unasked(|tx| tx.remove_at(spot, key, event));
        Spot { place: None, ..spot }
    }

    /// Makes a change that is news even to the client whose command came upon it.
    fn unasked<R>(&mut self, change: impl FnOnce(&mut Self) -> R) {
        let client_id = std::mem::take(&mut self.context.origin.client_id);
        change(self);
        self.context.origin.client_id = client_id;
    }
}
