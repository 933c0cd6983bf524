//! What Redis's compact containers have in common.

use super::{Error, Result};

/// One entry of a listpack, ziplist, zipmap or intset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry<'a> {
    /// A string that was stored as the integer it spells.
    Int(i64),
    /// Any other string.
    Bytes(&'a [u8]),
}

impl<'a> Entry<'a> {
    /// The entry as a string, with `digits` as room for an integer's.
    pub fn text(self, digits: &'a mut itoa::Buffer) -> &'a [u8] {
        match self {
            Self::Int(number) => digits.format(number).as_bytes(),
            Self::Bytes(string) => string,
        }
    }

    /// The entry as an integer, which it must be.
    pub fn int(self) -> Result<i64> {
        match self {
            Self::Int(number) => Ok(number),
            Self::Bytes(_) => Err(Error::Corrupt("a string stands where an integer belongs")),
        }
    }
}

/// The unread part of a container.
pub(super) struct Cursor<'a>(pub(super) &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub(super) fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        match self.0.split_off(..count) {
            Some(bytes) => Ok(bytes),
            None => Err(Error::Corrupt("an entry overruns its container")),
        }
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    #[inline]
    pub(super) fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    #[inline]
    pub(super) fn string(&mut self, length: usize) -> Result<Entry<'a>> {
        self.take(length).map(Entry::Bytes)
    }

    /// A signed little-endian integer of 1 to 8 bytes.
    #[inline]
    pub(super) fn int(&mut self, width_bytes: usize) -> Result<Entry<'a>> {
        let mut bytes = [0; 8];
        bytes[8 - width_bytes..].copy_from_slice(self.take(width_bytes)?);
        Ok(Entry::Int(i64::from_le_bytes(bytes) >> (64 - 8 * width_bytes)))
    }
}
