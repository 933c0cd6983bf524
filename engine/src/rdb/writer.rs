//! Writes RDB's lengths, numbers and strings to any sink.

use std::io::{self, Write};

use crc_fast::{CrcAlgorithm, Digest};

use super::format::{LENGTH_32, LENGTH_64, STRING_I8, STRING_I16, STRING_I32, STRING_LZF};
use super::listpack::ListpackWriter;
use super::lzf::Compressor;

/// Small enough to stay in the CPU's cache between being filled, checksummed and passed on.
const STAGING_BYTES: usize = 64 << 10;

/// A buffered, checksumming writer.
///
/// Its methods cannot fail, so they fit inside any iteration: the sink's first error is kept for
/// [`Self::finish`], and later bytes are dropped.
pub struct Writer<'a> {
    output: Output<'a>,
    compressor: Option<Compressor>,
}

/// The memory that a [`Writer`] works in.
pub struct Buffers {
    staging: Vec<u8>,
    compressor: Option<Compressor>,
    crc: Digest,
}

impl Buffers {
    /// Buffers that grow on demand.
    pub fn new(compression: bool) -> Self {
        Self {
            staging: Vec::new(),
            compressor: compression.then(Compressor::new),
            crc: Digest::new(CrcAlgorithm::Crc64Redis),
        }
    }

    /// Buffers with which a writer never allocates or takes a lock, as a forked child needs.
    pub fn reserved(compression: bool) -> Self {
        let mut buffers = Self::new(compression);
        buffers.staging.reserve(STAGING_BYTES);
        buffers.compressor.iter_mut().for_each(Compressor::reserve);
        // The first checksum picks an implementation for this CPU, under a lock.
        std::hint::black_box(crc_fast::checksum(CrcAlgorithm::Crc64Redis, b"warm"));
        buffers
    }
}

impl<'a> Writer<'a> {
    /// Starts writing to `sink`.
    pub fn new(sink: &'a mut dyn Write, buffers: Buffers) -> Self {
        let Buffers { staging, compressor, crc } = buffers;
        Self { output: Output { sink, staging, crc, result: Ok(()) }, compressor }
    }

    /// Bytes as they are.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.output.raw(bytes);
    }

    /// One byte.
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.raw(&[byte]);
    }

    /// A Unix time in milliseconds: eight bytes, little-endian.
    #[inline]
    pub fn millis(&mut self, time_ms: i64) {
        self.raw(&time_ms.to_le_bytes());
    }

    /// A number in RDB's length encoding.
    #[inline]
    pub fn length(&mut self, length: u64) {
        self.output.length(length);
    }

    /// A string, as a number or compressed where that is shorter.
    #[inline]
    pub fn string(&mut self, string: &[u8]) {
        let output = &mut self.output;
        if let Some(number) = as_small_number(string) {
            let [a, b, c, d] = number.to_le_bytes();
            match number {
                -0x80..0x80 => output.raw(&[STRING_I8, a]),
                -0x8000..0x8000 => output.raw(&[STRING_I16, a, b]),
                _ => output.raw(&[STRING_I32, a, b, c, d]),
            }
        } else if let Some(stored) =
            self.compressor.as_mut().and_then(|lzf| lzf.compress(string, || output.nudge()))
        {
            output.raw(&[STRING_LZF]);
            output.length(stored.len() as u64);
            output.length(string.len() as u64);
            output.raw(stored);
        } else {
            output.length(string.len() as u64);
            output.raw(string);
        }
    }

    /// A string that holds a listpack. `fill` runs twice and must give the same entries both
    /// times, because their size comes first and there may be no memory to collect them in.
    pub fn listpack(&mut self, fill: impl FnMut(&mut ListpackWriter<'_, '_>)) {
        ListpackWriter::write(self, fill);
    }

    /// Whether the sink has failed, so that going on is pointless.
    pub fn has_failed(&self) -> bool {
        self.output.result.is_err()
    }

    /// Appends the CRC-64 of everything written, and flushes the sink.
    pub fn finish(&mut self) -> io::Result<()> {
        let output = &mut self.output;
        output.drain(&[]);
        output.drain(&output.crc.finalize().to_le_bytes());
        std::mem::replace(&mut output.result, Ok(()))?;
        output.sink.flush()
    }
}

struct Output<'a> {
    sink: &'a mut dyn Write,
    staging: Vec<u8>,
    crc: Digest,
    result: io::Result<()>,
}

impl Output<'_> {
    #[inline]
    fn raw(&mut self, bytes: &[u8]) {
        if self.staging.len() + bytes.len() <= STAGING_BYTES {
            self.staging.extend_from_slice(bytes);
        } else {
            self.drain(bytes);
        }
    }

    #[inline]
    fn length(&mut self, length: u64) {
        let [.., a, b, c, d] = length.to_be_bytes();
        match length {
            ..0x40 => self.raw(&[d]),
            0x40..0x4000 => self.raw(&[0x40 | c, d]),
            0x4000..=0xFFFF_FFFF => self.raw(&[LENGTH_32, a, b, c, d]),
            _ => {
                self.raw(&[LENGTH_64]);
                self.raw(&length.to_be_bytes());
            }
        }
    }

    /// Lets a sink that shares its CPU step aside.
    #[cold]
    fn nudge(&mut self) {
        _ = self.sink.write(&[]);
    }

    /// Passes on what is staged, and then `more`.
    #[cold]
    fn drain(&mut self, more: &[u8]) {
        for bytes in self.staging.chunks(STAGING_BYTES).chain(more.chunks(STAGING_BYTES)) {
            if self.result.is_ok() {
                self.crc.update(bytes);
                self.result = self.sink.write_all(bytes);
            }
        }
        self.staging.clear();
    }
}

/// The number that prints as exactly `string`, if it fits 32 bits.
#[inline]
fn as_small_number(string: &[u8]) -> Option<i32> {
    if string.len() > 11 || !matches!(string, [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..])
    {
        return None;
    }
    str::from_utf8(string).ok()?.parse().ok()
}
