//! Writes values and the records of a file, without allocating.
//!
//! Collections go out in the plain layouts, one string after another. Every reader takes those and
//! repacks them by its own limits, and they need no buffer.

use super::format::{Version, layout, opcode};
use super::{Writer, stream};
use crate::value::{AnyView, Collection, Element, Kind, Type, View};
use crate::value::{hash::Hash, list::List, set::Set, string::Str, zset::SortedSet};

/// The earliest deadline of any field, if `value` is a hash that has one.
pub fn earliest_field_deadline_ms(value: AnyView<'_>) -> Option<u64> {
    // Only a large value can tell the keyspace of a deadline, and it tells only a lower bound.
    let AnyView::Large(_, object) = value else { return None };
    object.next_deadline_ms()?;
    let mut earliest_ms = None;
    Hash::for_each(value.downcast()?, &mut |element| {
        if let Element::Field { deadline_ms: Some(time_ms), .. } = element {
            earliest_ms = Some(time_ms.min(earliest_ms.unwrap_or(u64::MAX)));
        }
    });
    earliest_ms
}

impl Writer<'_> {
    /// Starts a file. With [`Version::SHARED`], no hash in it may have a field deadline.
    pub fn start_file(&mut self, version: Version) {
        self.raw(&version.magic());
    }

    /// A named fact about the file. Readers ignore names that they do not know.
    pub fn aux(&mut self, name: &[u8], value: &[u8]) {
        self.byte(opcode::AUX);
        self.string(name);
        self.string(value);
    }

    /// The source code of a function library.
    pub fn function(&mut self, source: &[u8]) {
        self.byte(opcode::FUNCTION);
        self.string(source);
    }

    /// Starts a database. The counts let a reader size its index once.
    pub fn select_db(&mut self, db: usize, key_count: usize, expiring_count: usize) {
        self.byte(opcode::SELECT_DB);
        self.length(db as u64);
        self.byte(opcode::RESIZE_DB);
        self.length(key_count as u64);
        self.length(expiring_count as u64);
    }

    /// A key of the current database.
    #[inline]
    pub fn key(&mut self, key: &[u8], value: AnyView<'_>, deadline_ms: Option<u64>, of: Version) {
        if let Some(deadline_ms) = deadline_ms {
            self.byte(opcode::DEADLINE_MS);
            self.millis(deadline_ms as i64);
        }
        self.value(Some(key), value, of);
    }

    /// Ends a file, and reports the sink's first error.
    pub fn finish_file(&mut self) -> std::io::Result<()> {
        self.byte(opcode::END);
        self.finish()
    }

    /// A layout byte, the key if there is one, and the value.
    #[inline]
    pub(super) fn value(&mut self, key: Option<&[u8]>, value: AnyView<'_>, version: Version) {
        match value.kind() {
            Kind::String => {
                self.head(layout::STRING, key);
                self.string(typed::<Str>(value).bytes());
            }
            Kind::List => self.head(layout::LIST, key).elements::<List>(value),
            Kind::Set => self.head(layout::SET, key).elements::<Set>(value),
            Kind::SortedSet => self.head(layout::ZSET, key).elements::<SortedSet>(value),
            Kind::Hash => self.hash(key, value, version),
            Kind::Stream => stream::write(self.head(layout::STREAM_3, key), typed(value)),
        }
    }

    #[inline]
    fn head(&mut self, layout: u8, key: Option<&[u8]>) -> &mut Self {
        self.byte(layout);
        if let Some(key) = key {
            self.string(key);
        }
        self
    }

    fn hash(&mut self, key: Option<&[u8]>, value: AnyView<'_>, version: Version) {
        let earliest_ms = (version > Version::SHARED).then(|| earliest_field_deadline_ms(value));
        let Some(earliest_ms) = earliest_ms.flatten() else {
            return self.head(layout::HASH, key).elements::<Hash>(value);
        };
        if version.is_valkey() {
            self.head(layout::VALKEY_HASH_TTL, key);
            self.each::<Hash>(value, |writer, element| {
                writer.element(element);
                writer.millis(deadline_ms(element).map_or(-1, |time_ms| time_ms as i64));
            });
        } else {
            self.head(layout::HASH_TTL, key).millis(earliest_ms as i64);
            self.each::<Hash>(value, |writer, element| {
                writer.length(deadline_ms(element).map_or(0, |time_ms| time_ms - earliest_ms + 1));
                writer.element(element);
            });
        }
    }

    fn elements<T: Collection>(&mut self, value: AnyView<'_>) {
        self.each::<T>(value, Self::element);
    }

    fn each<T: Collection>(&mut self, value: AnyView<'_>, write: impl Fn(&mut Self, Element<'_>)) {
        let view = typed::<T>(value);
        self.length(T::len(view) as u64);
        T::for_each(view, &mut |element| write(self, element));
    }

    #[inline]
    fn element(&mut self, element: Element<'_>) {
        match element {
            Element::Member(member) => self.string(member),
            Element::Scored(member, score) => {
                self.string(member);
                self.raw(&score.to_le_bytes());
            }
            Element::Field { name, value, .. } => {
                self.string(name);
                self.string(value);
            }
        }
    }
}

#[inline]
fn typed<T: Type>(value: AnyView<'_>) -> View<'_, T> {
    value.downcast().expect("a value has the type that its kind names")
}

fn deadline_ms(element: Element<'_>) -> Option<u64> {
    match element {
        Element::Field { deadline_ms, .. } => deadline_ms,
        Element::Member(_) | Element::Scored(..) => None,
    }
}
