//! Keyspace events, for notifications.

use crate::value::Kind;

/// The classes of `notify-keyspace-events`, each one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub enum Class {
    /// `del`, `expire`, `rename_to` and others that do not depend on the type.
    Generic = 1,
    /// Of strings.
    String = 1 << 1,
    /// Of lists.
    List = 1 << 2,
    /// Of sets.
    Set = 1 << 3,
    /// Of sorted sets.
    SortedSet = 1 << 4,
    /// Of hashes.
    Hash = 1 << 5,
    /// Of streams.
    Stream = 1 << 6,
    /// A key reached its deadline.
    Expired = 1 << 7,
    /// A key made room.
    Evicted = 1 << 8,
    /// A read did not find its key.
    Miss = 1 << 9,
    /// A key came into being.
    New = 1 << 10,
}

impl Class {
    /// The classes whose events are reported in the order of their commands, across shards.
    pub const ORDERED: u16 = !(Self::Expired as u16 | Self::Evicted as u16 | Self::Miss as u16);

    /// The class of a type's own events.
    #[inline]
    pub fn of(kind: Kind) -> Self {
        [Self::String, Self::List, Self::Set, Self::SortedSet, Self::Hash, Self::Stream]
            [kind as usize - 1]
    }
}

/// Something that happened to a key.
#[derive(Clone, Copy, Debug)]
pub struct Event(pub Class, pub &'static str);

impl Event {
    /// An event of the generic class.
    pub const fn generic(name: &'static str) -> Self {
        Self(Class::Generic, name)
    }
}

/// Hears the events whose class the settings name, on whichever thread holds the key's shard.
pub trait Observer: Send + Sync {
    /// Something happened to `key` in `db`.
    fn key_event(&self, event: Event, db: usize, key: &[u8]);
}
