//! The packed form: a count, then the entries in order.
//!
//! ```text
//! count: u16 | member length << 3 | score width - 1: u8 | [long length: u16] | score | member | ...
//! ```
//!
//! A score is its big-endian bits less their trailing zero bytes, so that a whole number below two
//! million takes at most four bytes.

use std::ops::Range;

use super::Entry;
use crate::value::{MAX_PACKED_BYTES, packed};

const COUNT_BYTES: usize = 2;
/// In place of a length this long or longer, which then follows.
const LONG: usize = 31;
const LONG_HEADER_BYTES: usize = 3;
/// The most that packing a member adds to its length.
const MAX_OVERHEAD_BYTES: usize = COUNT_BYTES + LONG_HEADER_BYTES + size_of::<f64>();

/// The entries of a packed set. The field is what remains to be read.
#[derive(Clone)]
pub(super) struct Entries<'a>(&'a [u8]);

impl<'a> Entries<'a> {
    /// What is left after the first entries that it `skips`.
    #[inline]
    pub fn without(mut self, skips: impl Fn(Entry<'a>) -> bool) -> Self {
        let mut ahead = self.clone();
        while ahead.next().is_some_and(&skips) {
            self = ahead.clone();
        }
        self
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        let (&header, mut rest) = self.0.split_first()?;
        let (width, mut member_bytes) = (usize::from(header & 7) + 1, usize::from(header >> 3));
        if member_bytes == LONG {
            let (length, after) = rest.split_first_chunk()?;
            (member_bytes, rest) = (u16::from_le_bytes(*length).into(), after);
        }
        let bits = match rest.first_chunk() {
            Some(wide) => u64::from_be_bytes(*wide) & !u64::MAX.unbounded_shr(8 * width as u32),
            None => {
                rest.iter().take(width).rfold(0, |bits, &byte| bits >> 8 | u64::from(byte) << 56)
            }
        };
        let (entry, rest) = rest.split_at_checked(width + member_bytes)?;
        self.0 = rest;
        Some(Entry { score: f64::from_bits(bits), member: &entry[width..] })
    }
}

#[inline]
pub(super) fn len(bytes: &[u8]) -> usize {
    bytes.first_chunk().map_or(0, |count| u16::from_le_bytes(*count).into())
}

#[inline]
pub(super) fn entries(bytes: &[u8]) -> Entries<'_> {
    Entries(bytes.get(COUNT_BYTES..).unwrap_or_default())
}

/// The entries, each with the bytes that it occupies.
#[inline]
fn spans(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, Entry<'_>)> {
    let mut entries = entries(bytes);
    std::iter::from_fn(move || {
        let start = bytes.len() - entries.0.len();
        entries.next().map(|entry| (start..bytes.len() - entries.0.len(), entry))
    })
}

/// The bytes that a member's entry occupies, and its score.
#[inline]
pub(super) fn find(bytes: &[u8], member: &[u8]) -> Option<(Range<usize>, f64)> {
    spans(bytes)
        .find(|(_, entry)| packed::equal(entry.member, member))
        .map(|(span, entry)| (span, entry.score))
}

/// Whether the set could take `member` and still fit a slab item.
pub(super) fn has_room(bytes: &[u8], member: &[u8]) -> bool {
    bytes.len() + member.len() + MAX_OVERHEAD_BYTES <= MAX_PACKED_BYTES
}

/// Adds an entry whose member is absent.
pub(super) fn insert(bytes: &mut Vec<u8>, entry: Entry<'_>) {
    let start = spans(bytes).find(|(_, other)| *other > entry).map(|(span, _)| span.start);
    insert_at(bytes, start, entry);
}

/// The same, at the byte `start` or else at the end, which is where it belongs.
pub(super) fn insert_at(bytes: &mut Vec<u8>, start: Option<usize>, entry: Entry<'_>) {
    let count = len(bytes) + 1;
    bytes.resize(bytes.len().max(COUNT_BYTES), 0);
    bytes[..COUNT_BYTES].copy_from_slice(&(count as u16).to_le_bytes());

    // Adding zero turns -0 into 0, as Redis's packed form does.
    let bits = (entry.score + 0.0).to_bits();
    let width = (8 - bits.trailing_zeros() as usize / 8).max(1);
    let [low, high] = (entry.member.len() as u16).to_le_bytes();
    let header = [(entry.member.len().min(LONG) << 3 | (width - 1)) as u8, low, high];
    let header = if entry.member.len() < LONG { &header[..1] } else { &header[..] };
    let size = header.len() + width + entry.member.len();
    let end = bytes.len();
    let start = start.unwrap_or(end);
    bytes.resize(end + size, 0);
    bytes.copy_within(start..end, start + size);
    let (front, rest) = bytes[start..start + size].split_at_mut(header.len());
    front.copy_from_slice(header);
    rest[..width].copy_from_slice(&bits.to_be_bytes()[..width]);
    rest[width..].copy_from_slice(entry.member);
}

/// Removes the `count` entries that occupy `span`.
pub(super) fn remove(bytes: &mut Vec<u8>, span: Range<usize>, count: usize) {
    match len(bytes) - count {
        0 => bytes.clear(),
        left => {
            bytes.drain(span);
            bytes[..COUNT_BYTES].copy_from_slice(&(left as u16).to_le_bytes());
        }
    }
}

pub(super) fn remove_ranks(bytes: &mut Vec<u8>, ranks: Range<usize>) {
    let spans = spans(bytes).take(ranks.end).skip(ranks.start).map(|(span, _)| span);
    if let Some(span) = spans.reduce(|first, last| first.start..last.end) {
        remove(bytes, span, ranks.len());
    }
}
