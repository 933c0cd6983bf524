//! A small set of strings: [`MARK`], a `u16` count, then packed entries in the order added.

use std::ops::Range;

use crate::value::packed::{self, Entries};

/// Tells this form from that of integers, which starts with their width.
pub(super) const MARK: u8 = 0;
const HEADER_BYTES: usize = 3;

/// The start of a set that is about to get its first member.
pub(super) const HEADER: [u8; HEADER_BYTES] = [MARK, 0, 0];

pub(super) fn len(bytes: &[u8]) -> usize {
    u16::from_le_bytes([bytes[1], bytes[2]]).into()
}

fn set_len(bytes: &mut Vec<u8>, len: usize) {
    match len {
        0 => bytes.clear(),
        _ => bytes[1..HEADER_BYTES].copy_from_slice(&(len as u16).to_le_bytes()),
    }
}

pub(super) fn members(bytes: &[u8]) -> Entries<'_> {
    Entries(&bytes[HEADER_BYTES..])
}

/// The bytes that `member` takes.
#[inline]
pub(super) fn find(bytes: &[u8], member: &[u8]) -> Option<Range<usize>> {
    let mut rest = members(bytes);
    if let Some(&length @ ..0x80) = rest.0.first() {
        let is_other = |entry: &[u8]| !packed::equal(entry, member);
        packed::skip_alike::<1>(&mut rest.0, 1 + usize::from(length), is_other);
    }
    rest.find(|entry| packed::equal(entry, member))?;
    let end = bytes.len() - rest.0.len();
    Some(end - packed::entry_bytes(member)..end)
}

/// Adds a member that is absent.
pub(super) fn push(bytes: &mut Vec<u8>, member: &[u8]) {
    packed::push(bytes, member);
    set_len(bytes, len(bytes) + 1);
}

/// Removes `member`, and tells whether it was there.
pub(super) fn remove(bytes: &mut Vec<u8>, member: &[u8]) -> bool {
    let Some(range) = find(bytes, member) else { return false };
    bytes.drain(range);
    set_len(bytes, len(bytes) - 1);
    true
}
