//! A small hash as one run of bytes, in the order in which its fields were added.
//!
//! ```text
//! hash:  u16 has had a long string << 15 | count, fields (no bytes at all if there are no fields)
//! field: varint name length << 1 | has deadline, varint value length, name, value, [u64 deadline]
//! ```

use std::ops::Range;

use super::Field;
use crate::sys::cpu::prefetch_all;
use crate::value::packed;

const HEADER_BYTES: usize = 2;

/// The most fields that the header can count.
pub(super) const MAX_FIELDS: usize = (1 << 15) - 1;
/// In the second byte of the header.
const LONG_BIT: u8 = 0x80;
/// A search loads ahead a hash of this size, or that much of it. The keyspace sees to shorter ones.
const LOADED_BYTES: Range<usize> = 384..4096;

pub(super) fn len(bytes: &[u8]) -> usize {
    bytes.first_chunk().map_or(0, |&count| usize::from(u16::from_le_bytes(count)) & MAX_FIELDS)
}

/// Whether it has ever had a name or a value past `hash-max-listpack-value`.
pub(super) fn is_long(bytes: &[u8]) -> bool {
    bytes.get(1).is_some_and(|byte| byte & LONG_BIT != 0)
}

/// Notes that of a hash that has fields.
pub(super) fn mark_long(bytes: &mut [u8]) {
    bytes[1] |= LONG_BIT;
}

fn set_len(bytes: &mut Vec<u8>, len: usize) {
    match len {
        0 => bytes.clear(),
        _ => (bytes[0], bytes[1]) = (len as u8, (len >> 8) as u8 | bytes[1] & LONG_BIT),
    }
}

/// The fields that remain to be read.
pub(super) struct Fields<'a>(&'a [u8]);

pub(super) fn fields(bytes: &[u8]) -> Fields<'_> {
    Fields(bytes.get(HEADER_BYTES..).unwrap_or_default())
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        let (head, value_bytes) = match *self.0 {
            // Both are nearly always a byte long.
            [head, value_bytes, ref rest @ ..] if (head | value_bytes) < 0x80 => {
                self.0 = rest;
                (head.into(), value_bytes.into())
            }
            _ => (
                packed::take_varint(&mut self.0)? as usize,
                packed::take_varint(&mut self.0)? as usize,
            ),
        };
        let (name, value) = self.0.split_off(..(head >> 1) + value_bytes)?.split_at(head >> 1);
        let deadline_ms = match head & 1 {
            0 => None,
            _ => Some(u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?)),
        };
        Some(Field { name, value, deadline_ms })
    }
}

/// The field called `name`, and the bytes that it takes.
#[inline]
pub(super) fn find<'a>(bytes: &'a [u8], name: &[u8]) -> Option<(Field<'a>, Range<usize>)> {
    if bytes.len() >= LOADED_BYTES.start {
        prefetch_all(&bytes[..bytes.len().min(LOADED_BYTES.end)]);
    }
    let mut rest = fields(bytes);
    if let [head @ ..0x80, value_bytes @ ..0x80, ..] = *rest.0 {
        let (name_bytes, deadline_bytes) = (usize::from(head >> 1), usize::from(head & 1) * 8);
        let field_bytes = 2 + name_bytes + usize::from(value_bytes) + deadline_bytes;
        let is_other = |field: &[u8]| !packed::equal(&field[..name_bytes], name);
        packed::skip_alike::<2>(&mut rest.0, field_bytes, is_other);
    }
    loop {
        let start = bytes.len() - rest.0.len();
        let field = rest.next()?;
        if packed::equal(field.name, name) {
            return Some((field, start..bytes.len() - rest.0.len()));
        }
    }
}

/// Writes `field` over the one that takes `old`, or else at the end.
pub(super) fn put(bytes: &mut Vec<u8>, old: Option<Range<usize>>, field: Field<'_>) {
    if old.is_none() {
        let len = len(bytes) + 1;
        bytes.resize(bytes.len().max(HEADER_BYTES), 0);
        set_len(bytes, len);
    }
    let end = bytes.len();
    packed::push_varint(
        bytes,
        (field.name.len() as u64) << 1 | u64::from(field.deadline_ms.is_some()),
    );
    packed::push_varint(bytes, field.value.len() as u64);
    bytes.extend_from_slice(field.name);
    bytes.extend_from_slice(field.value);
    if let Some(deadline_ms) = field.deadline_ms {
        bytes.extend_from_slice(&deadline_ms.to_le_bytes());
    }
    let new_bytes = bytes.len() - end;
    match old {
        Some(old) if old.len() == new_bytes => {
            bytes.copy_within(end.., old.start);
            bytes.truncate(end);
        }
        Some(old) => {
            bytes[old.end..].rotate_right(new_bytes);
            bytes.drain(old);
        }
        None => {}
    }
}

/// Changes the deadline of the field that takes `range`.
pub(super) fn set_deadline(bytes: &mut Vec<u8>, range: Range<usize>, deadline_ms: Option<u64>) {
    let (head, new) = (&mut bytes[range.start], deadline_ms.map(u64::to_le_bytes));
    let old = range.end - usize::from(*head & 1) * size_of::<u64>()..range.end;
    *head = *head & !1 | u8::from(new.is_some());
    match new {
        Some(new) if !old.is_empty() => bytes[old].copy_from_slice(&new),
        _ => _ = bytes.splice(old, new.as_ref().map_or(&[][..], |new| new).iter().copied()),
    }
}

/// Removes the field that takes `range`.
pub(super) fn remove(bytes: &mut Vec<u8>, range: Range<usize>) {
    bytes.drain(range);
    set_len(bytes, len(bytes) - 1);
}

/// Removes the fields that `keep` refuses, in one pass.
pub(super) fn retain(bytes: &mut Vec<u8>, mut keep: impl FnMut(Field<'_>) -> bool) {
    let mut kept = Vec::with_capacity(bytes.len());
    fields(bytes).filter(|&field| keep(field)).for_each(|field| put(&mut kept, None, field));
    if is_long(bytes) && !kept.is_empty() {
        mark_long(&mut kept);
    }
    kept.shrink_to_fit();
    *bytes = kept;
}
