//! A few kilobytes of a stream's entries, which share the first one's field names.
//!
//! ```text
//! node:  | packed names | entry in a frame | ... |
//! entry: | ms after the node's | sequence | fields * 2 + has own names | [name] value | ... |
//! ```

use super::Id;
use crate::value::allocation::{relocate, rounded_bytes};
use crate::value::framed::{self, End, Frames};
use crate::value::packed;

/// A field's name and value.
pub type Field<'a> = (&'a [u8], &'a [u8]);

/// Entries in order of their IDs.
#[derive(Clone, Debug, Default)]
pub struct Node {
    buffer: Vec<u8>,
    /// No greater than any entry's ID.
    base: Id,
    names_bytes: u32,
    /// Where the entries start. Trimming leaves a gap before it.
    start: u32,
    len: u32,
    /// Counts deleted entries too, so that nodes end where Redis's do.
    added: u32,
}

impl Node {
    pub(super) const EMPTY: Self =
        Self { buffer: Vec::new(), base: Id::MIN, names_bytes: 0, start: 0, len: 0, added: 0 };

    /// How many entries it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether it holds none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// All its entries.
    #[inline]
    pub fn entries(&self) -> NodeEntries<'_> {
        let (names, frames) = (self.names(), Frames(&self.buffer[self.start as usize..]));
        NodeEntries { frames, names, base_ms: self.base.ms }
    }

    #[inline]
    fn names(&self) -> &[u8] {
        &self.buffer[..self.names_bytes as usize]
    }

    #[inline]
    pub(super) fn base(&self) -> Id {
        self.base
    }

    #[inline]
    pub(super) fn added(&self) -> usize {
        self.added as usize
    }

    #[inline]
    pub(super) fn size_bytes(&self) -> usize {
        self.buffer.len()
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        rounded_bytes(self.buffer.capacity())
    }

    pub(super) fn relocate(&mut self) {
        relocate(&mut self.buffer);
    }

    /// A node without entries that expects about `expected_bytes` of them.
    pub(super) fn with_capacity(expected_bytes: usize) -> Self {
        Self { buffer: Vec::with_capacity(rounded_bytes(expected_bytes)), ..Self::EMPTY }
    }

    /// Gives back spare room, if that frees any memory.
    pub(super) fn shrink(&mut self) {
        if rounded_bytes(self.buffer.len()) < self.heap_bytes() {
            self.buffer.shrink_to_fit();
        }
    }

    /// Adds an entry whose ID is greater than all others.
    #[inline]
    pub(super) fn push<'f>(&mut self, id: Id, fields: impl Iterator<Item = Field<'f>> + Clone) {
        let first = self.added == 0;
        let (mut count, mut names_bytes, mut values_bytes) = (0, 0, 0);
        let (mut shared, mut alike) = (packed::Entries(self.names()), true);
        for (name, value) in fields.clone() {
            count += 1;
            names_bytes += packed::entry_bytes(name);
            values_bytes += packed::entry_bytes(value);
            alike = alike && shared.next() == Some(name);
        }
        let own_names = !(first || alike && shared.0.is_empty());
        if first {
            self.base = id;
        }
        let head = [id.ms - self.base.ms, id.sequence, count << 1 | u64::from(own_names)];
        let head_bytes: usize = head.into_iter().map(packed::varint_bytes).sum();
        let length = head_bytes + values_bytes + if own_names { names_bytes } else { 0 };
        let more_bytes = framed::frame_bytes(length) + if first { names_bytes } else { 0 };
        if more_bytes > self.buffer.capacity() - self.buffer.len() {
            self.make_room(more_bytes);
        }
        if first {
            fields.clone().for_each(|(name, _)| packed::push(&mut self.buffer, name));
            (self.names_bytes, self.start) = (names_bytes as u32, names_bytes as u32);
        }
        framed::push_with(&mut self.buffer, length, |buffer| {
            head.into_iter().for_each(|number| packed::push_varint(buffer, number));
            for (name, value) in fields {
                if own_names {
                    packed::push(buffer, name);
                }
                packed::push(buffer, value);
            }
        });
        self.len += 1;
        self.added += 1;
    }

    /// Closes the gap that trimming left, so that a short capped stream stops growing.
    #[cold]
    fn make_room(&mut self, more_bytes: usize) {
        self.buffer.drain(self.names_bytes as usize..self.start as usize);
        self.start = self.names_bytes;
        if self.buffer.capacity() - self.buffer.len() < more_bytes + self.buffer.len() / 4 {
            self.buffer.reserve_exact(more_bytes + self.buffer.len() / 2);
        }
    }

    /// Drops the oldest entry.
    #[inline]
    pub(super) fn pop_first(&mut self) {
        let kept_bytes = self.entries().frames.without(End::Left, 1).0.len();
        self.start = (self.buffer.len() - kept_bytes) as u32;
        self.len -= 1;
    }

    /// Removes the entry with `id`. False if there is none.
    pub(super) fn remove(&mut self, id: Id) -> bool {
        let mut entries = self.seek(End::Left, id);
        let start = self.buffer.len() - entries.frames.0.len();
        let found = entries.pop(End::Left).is_some_and(|entry| entry.id == id);
        if found {
            let end = self.buffer.len() - entries.frames.0.len();
            self.buffer.drain(start..end);
            self.len -= 1;
            if self.buffer.len() < self.buffer.capacity() / 2 {
                self.buffer.shrink_to_fit();
            }
        }
        found
    }

    /// Its entries, less those at `end` that lie beyond `id`.
    pub(super) fn seek(&self, end: End, id: Id) -> NodeEntries<'_> {
        let mut all = self.entries();
        let beyond = |other: Id| if end == End::Left { other < id } else { other > id };
        let Some(outer) = all.peek(end).filter(|outer| beyond(*outer)) else { return all };
        let distance = |other: Id| id.to_bits().abs_diff(other.to_bits());
        let inner = all.peek(end.opposite()).unwrap_or(outer);
        let nearer = if distance(outer) <= distance(inner) { end } else { end.opposite() };
        if nearer == end {
            all.skip_while(end, beyond);
        } else {
            let mut unwanted = all;
            unwanted.skip_while(nearer, |other| !beyond(other));
            let (bytes, unwanted_bytes) = (all.frames.0, unwanted.frames.0.len());
            all.frames.0 = &bytes[nearer.span(bytes.len() - unwanted_bytes, bytes.len())];
        }
        all
    }
}

/// Some neighbouring entries of one node.
#[derive(Clone, Copy, Debug, Default)]
pub struct NodeEntries<'a> {
    frames: Frames<'a>,
    names: &'a [u8],
    base_ms: u64,
}

impl<'a> NodeEntries<'a> {
    /// Takes the entry at `end`.
    #[inline(always)]
    pub fn pop(&mut self, end: End) -> Option<Entry<'a>> {
        let mut body = self.frames.pop(end)?;
        let ms = self.base_ms + packed::take_varint(&mut body)?;
        let id = Id { ms, sequence: packed::take_varint(&mut body)? };
        Some(Entry { id, body, names: self.names })
    }

    /// The ID of the entry at `end`.
    #[inline(always)]
    pub fn peek(mut self, end: End) -> Option<Id> {
        self.pop(end).map(|entry| entry.id)
    }

    #[inline(always)]
    fn skip_while(&mut self, end: End, skips: impl Fn(Id) -> bool) {
        let mut ahead = *self;
        while ahead.pop(end).is_some_and(|entry| skips(entry.id)) {
            self.frames = ahead.frames;
        }
    }
}

/// One entry of a stream.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// Its ID.
    pub id: Id,
    body: &'a [u8],
    names: &'a [u8],
}

impl<'a> Entry<'a> {
    /// Its fields, in the order in which they were given.
    #[inline]
    pub fn fields(mut self) -> Fields<'a> {
        let tag = packed::take_varint(&mut self.body).unwrap_or(0);
        let names = (tag & 1 == 0).then_some(self.names);
        Fields { remaining: (tag >> 1) as usize, body: self.body, names }
    }
}

/// Iterates over an entry's fields.
#[derive(Clone, Debug)]
pub struct Fields<'a> {
    remaining: usize,
    body: &'a [u8],
    /// The node's, unless the entry has its own.
    names: Option<&'a [u8]>,
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline]
    fn next(&mut self) -> Option<Field<'a>> {
        self.remaining = self.remaining.checked_sub(1)?;
        let name = packed::take(self.names.as_mut().unwrap_or(&mut self.body))?;
        Some((name, packed::take(&mut self.body)?))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Fields<'_> {}
