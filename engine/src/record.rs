//! One deterministic command, as the log holds it.
//!
//! ```text
//! | database | argument count | length | bytes | length | bytes | ...     all numbers are varints
//! ```

use std::borrow::Cow;

use crate::args::{Args, Span};
use crate::value::inserts::Inserts;
use crate::value::packed;
use crate::value::string::Str;

/// Records on their way to the log, which share long values with the keyspace.
#[derive(Default)]
pub struct Records {
    bytes: Vec<u8>,
    inserts: Inserts,
}

impl Records {
    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Their size in the log.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() + self.inserts.bytes()
    }

    /// Appends one. An argument that fills `source` is shared.
    #[inline(never)]
    pub fn push<A: AsRef<[u8]>>(
        &mut self,
        db: usize,
        args: impl Iterator<Item = A> + Clone,
        source: Option<&Str>,
    ) {
        packed::push_varint(&mut self.bytes, db as u64);
        packed::push_varint(&mut self.bytes, args.clone().count() as u64);
        args.for_each(|argument| match source.and_then(|source| source.adopt(argument.as_ref())) {
            Some(string) => {
                packed::push_varint(&mut self.bytes, string.len() as u64);
                self.inserts.push(self.bytes.len(), string);
            }
            None => packed::push(&mut self.bytes, argument.as_ref()),
        });
    }

    /// Appends others.
    #[inline]
    pub fn extend(&mut self, others: &Self) {
        self.inserts.extend(self.bytes.len(), &others.inserts);
        self.bytes.extend_from_slice(&others.bytes);
    }

    /// Empties it, and keeps at most `keep_bytes` of its memory.
    #[inline]
    pub fn clear(&mut self, keep_bytes: usize) {
        self.bytes.clear();
        self.bytes.shrink_to(keep_bytes);
        self.inserts.truncate(0);
    }

    /// Their bytes, in the pieces in which they lie.
    pub fn pieces(&self) -> Vec<&[u8]> {
        let mut pieces = Vec::new();
        let rest = self.inserts.split(0..usize::MAX, |before, string| {
            pieces.extend([&self.bytes[before], string]);
        });
        pieces.push(&self.bytes[rest.start..]);
        pieces
    }

    /// Their bytes in one piece, which copies any long values.
    pub fn joined(&self) -> Cow<'_, [u8]> {
        if self.inserts.is_empty() {
            Cow::Borrowed(&self.bytes)
        } else {
            self.pieces().concat().into()
        }
    }

    /// Their memory, for reuse.
    pub fn into_buffer(self) -> Vec<u8> {
        self.bytes
    }

    /// Their bytes in one piece, by value.
    pub fn into_joined(self) -> Vec<u8> {
        if self.inserts.is_empty() { self.bytes } else { self.joined().into_owned() }
    }
}

impl<B: Into<Vec<u8>>> From<B> for Records {
    fn from(bytes: B) -> Self {
        Self { bytes: bytes.into(), inserts: Inserts::default() }
    }
}

/// Takes a record off the front of `records`, as its database and arguments. None if it is malformed.
pub fn take<'a, 'r: 'a>(
    records: &mut &'r [u8],
    spans: &'a mut Vec<Span>,
) -> Option<(usize, Args<'a>)> {
    let whole = *records;
    let db = packed::take_varint(records)? as usize;
    spans.clear();
    for _ in 0..packed::take_varint(records)? {
        let length = packed::take(records)?.len();
        let end = u32::try_from(whole.len() - records.len()).ok()?;
        spans.push(Span { start: end - length as u32, end });
    }
    Some((db, Args::new(whole, spans)))
}
