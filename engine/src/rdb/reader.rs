//! Reads RDB's lengths, numbers and strings from any source.

use std::io::{ErrorKind, Read};

use crc_fast::{CrcAlgorithm, Digest};

use super::format::{LENGTH_32, LENGTH_64, STRING_I8, STRING_I16, STRING_I32, STRING_LZF};
use super::{Error, Result, lzf};

/// Redis caps a listpack at this size, and by default a string at half of it.
const MAX_STRING_BYTES: u64 = 1 << 30;
/// The window starts small for a DUMP payload, and doubles up to this while the source fills it.
const STEADY_WINDOW_BYTES: usize = 256 << 10;
const FIRST_WINDOW_BYTES: usize = 512;

/// A buffered, checksumming reader. Its memory grows with the bytes that really arrive, never
/// with a length that they claim.
pub struct Reader<'a> {
    source: &'a mut dyn Read,
    window: Vec<u8>,
    /// `window[at..end]` is unread.
    at: usize,
    end: usize,
    /// The count and the checksum of the bytes before the window.
    passed_bytes: u64,
    passed_crc: Digest,
    /// The last string that was stored as a number or compressed.
    expanded: Vec<u8>,
}

impl<'a> Reader<'a> {
    /// Starts reading at the source's current position.
    pub fn new(source: &'a mut dyn Read) -> Self {
        Self {
            source,
            window: Vec::new(),
            at: 0,
            end: 0,
            passed_bytes: 0,
            passed_crc: Digest::new(CrcAlgorithm::Crc64Redis),
            expanded: Vec::new(),
        }
    }

    /// How many bytes have been consumed.
    pub fn offset(&self) -> u64 {
        self.passed_bytes + self.at as u64
    }

    /// The CRC-64 of the bytes consumed.
    pub fn checksum(&self) -> u64 {
        let mut crc = self.passed_crc;
        crc.update(&self.window[..self.at]);
        crc.finalize()
    }

    /// Bytes that were taken from the source but not consumed.
    pub fn unread(&self) -> &[u8] {
        &self.window[self.at..self.end]
    }

    /// The next `count` bytes.
    #[inline(always)]
    pub fn raw(&mut self, count: usize) -> Result<&[u8]> {
        if self.end - self.at < count {
            self.refill(count)?;
        }
        self.at += count;
        Ok(&self.window[self.at - count..self.at])
    }

    #[cold]
    fn refill(&mut self, count: usize) -> Result<()> {
        let mut wants_more_room =
            self.end == self.window.len() && self.window.len() < STEADY_WINDOW_BYTES;
        self.passed_crc.update(&self.window[..self.at]);
        self.passed_bytes += self.at as u64;
        self.window.copy_within(self.at..self.end, 0);
        (self.at, self.end) = (0, self.end - self.at);
        while self.end < count {
            if std::mem::take(&mut wants_more_room) || self.end == self.window.len() {
                let doubled = (2 * self.window.len()).max(FIRST_WINDOW_BYTES);
                self.window.resize(doubled.min(count.max(STEADY_WINDOW_BYTES)), 0);
            }
            match self.source.read(&mut self.window[self.end..]) {
                Ok(0) => return Err(Error::Truncated),
                Ok(read_bytes) => self.end += read_bytes,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// The next `N` bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.raw(N)?);
        Ok(array)
    }

    /// The next byte.
    #[inline(always)]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.raw(1)?[0])
    }

    /// The next byte, left unread.
    pub fn peek(&mut self) -> Result<u8> {
        self.byte().inspect(|_| self.at -= 1)
    }

    /// A Unix time in milliseconds: eight bytes, little-endian.
    #[inline]
    pub fn millis(&mut self) -> Result<i64> {
        self.array().map(i64::from_le_bytes)
    }

    /// A number in RDB's length encoding. It is the data's word only: reserve nothing on it.
    #[inline]
    pub fn length(&mut self) -> Result<u64> {
        let first = self.byte()?;
        self.rest_of_length(first)
    }

    #[inline(always)]
    fn rest_of_length(&mut self, first: u8) -> Result<u64> {
        match first {
            ..0x40 => Ok(first.into()),
            0x40..0x80 => Ok(u16::from_be_bytes([first & 0x3F, self.byte()?]).into()),
            LENGTH_32 => Ok(u32::from_be_bytes(self.array()?).into()),
            LENGTH_64 => Ok(u64::from_be_bytes(self.array()?)),
            _ => Err(Error::Corrupt("unknown length encoding")),
        }
    }

    /// A string in any of its encodings.
    #[inline(always)]
    pub fn string(&mut self) -> Result<&[u8]> {
        match self.byte()? {
            encoding @ STRING_I8.. => self.expand(encoding),
            first => {
                let length = string_length(self.rest_of_length(first)?)?;
                self.raw(length)
            }
        }
    }

    /// Replaces `output` with the next string, for when it must outlive the next read.
    #[inline(always)]
    pub fn string_into(&mut self, output: &mut Vec<u8>) -> Result<()> {
        output.clear();
        output.extend_from_slice(self.string()?);
        Ok(())
    }

    fn expand(&mut self, encoding: u8) -> Result<&[u8]> {
        let number = match encoding {
            STRING_I8 => i8::from_le_bytes(self.array()?).into(),
            STRING_I16 => i16::from_le_bytes(self.array()?).into(),
            STRING_I32 => i32::from_le_bytes(self.array()?),
            STRING_LZF => {
                let stored_bytes = string_length(self.length()?)?;
                let length = string_length(self.length()?)?;
                self.raw(stored_bytes)?;
                let stored = &self.window[self.at - stored_bytes..self.at];
                lzf::decompress(stored, length, &mut self.expanded)?;
                return Ok(&self.expanded);
            }
            _ => return Err(Error::Corrupt("unknown string encoding")),
        };
        self.expanded.clear();
        self.expanded.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        Ok(&self.expanded)
    }
}

#[inline]
fn string_length(length: u64) -> Result<usize> {
    if length > MAX_STRING_BYTES {
        return Err(Error::Unsupported(format!("a string of {length} bytes")));
    }
    Ok(length as usize)
}
