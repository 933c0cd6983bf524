//! For hosts: the data types, as plain structures that know nothing of keys, shards or commands.
//!
//! A small value is *packed*: bytes inside its key's slab item. A *large* one is an [`Object`]
//! on the heap, built from chunks so that it never grows or is freed all at once.

mod ahead;
mod allocation;
pub(crate) mod bitmap;
pub(crate) mod extended;
pub(crate) mod framed;
pub(crate) mod geo;
pub mod glob;
pub mod hash;
pub(crate) mod hyperloglog;
pub(crate) mod inserts;
mod limits;
pub mod list;
pub mod number;
pub(crate) mod packed;
mod pool;
pub mod set;
pub mod stream;
pub mod string;
pub(crate) mod subsequence;
mod table;
pub mod zset;

use std::any::Any;

pub use ahead::{Finder, prefetch_members};
pub use allocation::Piece;
pub use limits::Limits;
pub use pool::Pool;

/// A set that lasts for one command, with a hash that is quick on short members.
pub(crate) type QuickSet<T> = std::collections::HashSet<T, foldhash::fast::RandomState>;

/// The most packed bytes that a collection may have; past this it must become large.
pub const MAX_PACKED_BYTES: usize = 12 * 1024;

/// The type of a key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// Bytes; also counters, bitmaps and HyperLogLogs.
    String = 1,
    /// A sequence.
    List,
    /// Distinct members.
    Set,
    /// Distinct members, ordered by score.
    SortedSet,
    /// Fields with values.
    Hash,
    /// An append-only sequence of entries, with consumer groups.
    Stream,
}

impl Kind {
    /// Every kind, in the order of their numbers.
    pub const ALL: [Self; 6] =
        [Self::String, Self::List, Self::Set, Self::SortedSet, Self::Hash, Self::Stream];

    /// The name that `TYPE` replies with.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::List => "list",
            Self::Set => "set",
            Self::SortedSet => "zset",
            Self::Hash => "hash",
            Self::Stream => "stream",
        }
    }
}

/// A large value, as the keyspace sees it.
pub trait Object: Any + Send {
    /// The heap bytes that it holds, in constant time.
    fn bytes(&self) -> usize;

    /// Whether its key should be removed. Never true of a stream or a string.
    fn is_empty(&self) -> bool;

    /// Frees about 50 µs worth of a deleted value. True once what is left is cheap to drop.
    fn shed(&mut self) -> bool;

    /// A copy that shares nothing mutable.
    fn duplicate(&self) -> Box<dyn Object>;

    /// Moves a few kilobytes of it to new allocations, and names the next piece if there is one.
    fn relocate(&mut self, _piece: Piece) -> Option<Piece> {
        None
    }

    /// A time no later than the earliest deadline of any member.
    fn next_deadline_ms(&self) -> Option<u64> {
        None
    }

    /// Removes up to `most` members whose deadline is before `now_ms`, and names each to `removed`.
    /// If it removes fewer, `next_deadline_ms` is afterwards not before `now_ms`.
    fn expire_members(&mut self, _now_ms: u64, _most: usize, _removed: &mut dyn FnMut(&[u8])) {}

    /// How many members it has, if the deadline of every one is before `now_ms`.
    fn len_if_all_expired(&self, _now_ms: u64) -> Option<usize> {
        None
    }

    /// Whether it holds removed members, for `tidy` to free.
    fn is_untidy(&self) -> bool {
        false
    }

    /// Frees about 5 µs worth of removed members.
    fn tidy(&mut self) {}

    /// What it finds members by, if that is worth loading ahead.
    fn finder(&self) -> Option<Finder<'_>> {
        None
    }
}

/// A data type, named by its large form.
pub trait Type: Object + Sized {
    /// What `TYPE` reports.
    const KIND: Kind;

    /// Elements in a collection, entries in a stream, or bytes in a string.
    fn len(view: View<'_, Self>) -> usize;

    /// The name that Redis's `OBJECT ENCODING` gives such a value.
    fn encoding(view: View<'_, Self>, limits: &Limits) -> &'static str;
}

/// A type that is no more than its elements: all that snapshots and `SORT` need to know.
pub trait Collection: Type {
    /// Visits every element. Allocates nothing, since it also runs in a forked child.
    fn for_each(view: View<'_, Self>, visit: &mut dyn FnMut(Element<'_>));

    /// Adds an element of this type's shape, at the end of a list. False if it was there already.
    fn push(value: &mut Value<Self>, element: Element<'_>, limits: &Limits) -> bool;
}

/// One element of a [`Collection`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element<'a> {
    /// Of a list or a set.
    Member(&'a [u8]),
    /// Of a sorted set.
    Scored(&'a [u8], f64),
    /// Of a hash.
    Field {
        /// The field's name.
        name: &'a [u8],
        /// Its value.
        value: &'a [u8],
        /// When it expires, as Unix time.
        deadline_ms: Option<u64>,
    },
}

/// A value being read.
#[derive(Debug)]
pub enum View<'a, T> {
    /// Its bytes in the slab.
    Packed(&'a [u8]),
    /// Its structure on the heap.
    Large(&'a T),
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

/// A value being written. It starts packed and without bytes, which means empty.
#[derive(Clone, Debug)]
pub enum Value<T> {
    /// A copy of its bytes in the slab.
    Packed(Vec<u8>),
    /// Its structure on the heap.
    Large(Box<T>),
}

impl<T> Default for Value<T> {
    fn default() -> Self {
        Self::Packed(Vec::new())
    }
}

impl<T> Value<T> {
    /// Borrows it for reading.
    pub fn view(&self) -> View<'_, T> {
        match self {
            Self::Packed(bytes) => View::Packed(bytes),
            Self::Large(large) => View::Large(large),
        }
    }
}

/// A value of any type, being read.
#[derive(Clone, Copy)]
pub enum AnyView<'a> {
    /// Its type, and its bytes in the slab.
    Packed(Kind, &'a [u8]),
    /// Its type, and its structure on the heap.
    Large(Kind, &'a dyn Object),
}

impl<'a> AnyView<'a> {
    /// Its type.
    pub fn kind(self) -> Kind {
        let (Self::Packed(kind, _) | Self::Large(kind, _)) = self;
        kind
    }

    /// The memory that it takes.
    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::Packed(_, bytes) => bytes.len(),
            Self::Large(_, object) => object.bytes(),
        }
    }

    /// The typed view, if it is a `T`.
    #[inline]
    pub fn downcast<T: Type>(self) -> Option<View<'a, T>> {
        match self {
            Self::Packed(kind, bytes) => (kind == T::KIND).then_some(View::Packed(bytes)),
            Self::Large(_, object) => (object as &dyn Any).downcast_ref().map(View::Large),
        }
    }

    /// The name that Redis's `OBJECT ENCODING` gives such a value.
    pub fn encoding(self, limits: &Limits) -> &'static str {
        let encoding = match self.kind() {
            Kind::String => Self::encoding_as::<string::Str>,
            Kind::List => Self::encoding_as::<list::List>,
            Kind::Set => Self::encoding_as::<set::Set>,
            Kind::SortedSet => Self::encoding_as::<zset::SortedSet>,
            Kind::Hash => Self::encoding_as::<hash::Hash>,
            Kind::Stream => Self::encoding_as::<stream::Stream>,
        };
        encoding(self, limits)
    }

    fn encoding_as<T: Type>(self, limits: &Limits) -> &'static str {
        T::encoding(self.downcast().expect("a kind has one type"), limits)
    }

    /// An owned copy.
    pub fn duplicate(self) -> AnyValue {
        match self {
            Self::Packed(kind, bytes) => AnyValue::Packed(kind, bytes.to_vec()),
            Self::Large(kind, object) => AnyValue::Large(kind, object.duplicate()),
        }
    }
}

/// An owned value of any type, on its way into or between keys.
pub enum AnyValue {
    /// Its type, and its bytes.
    Packed(Kind, Vec<u8>),
    /// Its type, and its structure on the heap.
    Large(Kind, Box<dyn Object>),
}

impl AnyValue {
    /// Borrows it for reading.
    pub fn view(&self) -> AnyView<'_> {
        match self {
            Self::Packed(kind, bytes) => AnyView::Packed(*kind, bytes),
            Self::Large(kind, object) => AnyView::Large(*kind, &**object),
        }
    }

    /// Whether it is a collection without elements, which no key may hold.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Packed(kind, bytes) => *kind != Kind::String && bytes.is_empty(),
            Self::Large(_, object) => object.is_empty(),
        }
    }
}

impl<T: Type> From<Value<T>> for AnyValue {
    fn from(value: Value<T>) -> Self {
        match value {
            Value::Packed(bytes) => Self::Packed(T::KIND, bytes),
            Value::Large(large) => Self::Large(T::KIND, large),
        }
    }
}
