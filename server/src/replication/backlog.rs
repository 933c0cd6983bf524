//! The latest bytes of the stream, which all replicas share.

use std::collections::VecDeque;
use std::mem;

use evenkeel_engine::reply::Reply;

const CHUNK_BYTES: usize = 64 << 10;

/// A stretch of the stream. An offset counts the bytes before a place, since the history began.
#[derive(Default)]
pub struct Backlog {
    /// Each with its offset.
    full: VecDeque<(u64, Vec<u8>)>,
    tail_offset: u64,
    /// Where new bytes go.
    pub tail: Reply,
    spare: Vec<u8>,
}

impl Backlog {
    /// An empty one at `offset`.
    pub fn at(offset: u64) -> Self {
        Self { tail_offset: offset, ..Self::default() }
    }

    /// The offset of its first byte.
    pub fn start(&self) -> u64 {
        self.full.front().map_or(self.tail_offset, |(offset, _)| *offset)
    }

    /// The offset after its last byte.
    pub fn end(&self) -> u64 {
        self.tail_offset + self.tail.bytes.len() as u64
    }

    /// Appends a command.
    #[inline]
    pub fn push<A: AsRef<[u8]>>(&mut self, args: impl ExactSizeIterator<Item = A>) {
        self.tail.array(args.len());
        args.for_each(|argument| self.tail.bulk(argument));
    }

    /// Starts a new chunk if the last one is full, and says whether it was.
    pub fn roll(&mut self) -> bool {
        let is_full = self.tail.bytes.len() >= CHUNK_BYTES;
        if is_full {
            let offset = self.end();
            let full = mem::replace(&mut self.tail.bytes, mem::take(&mut self.spare));
            self.full.push_back((mem::replace(&mut self.tail_offset, offset), full));
        }
        is_full
    }

    /// Drops the chunks that lie wholly before `offset`.
    pub fn forget_before(&mut self, offset: u64) {
        let is_old = |(start, bytes): &mut (u64, Vec<u8>)| *start + bytes.len() as u64 <= offset;
        while let Some((_, mut bytes)) = self.full.pop_front_if(is_old) {
            if bytes.capacity() <= 4 * CHUNK_BYTES {
                bytes.clear();
                self.spare = bytes;
            }
        }
    }

    /// Some bytes from `offset` on, which must lie within it. They are empty only at its end.
    pub fn read(&self, offset: u64) -> &[u8] {
        let (start, bytes) = if offset >= self.tail_offset {
            (self.tail_offset, &self.tail.bytes)
        } else {
            let chunk = &self.full[self.full.partition_point(|(start, _)| *start <= offset) - 1];
            (chunk.0, &chunk.1)
        };
        let rest = &bytes[(offset - start) as usize..];
        &rest[..rest.len().min(CHUNK_BYTES)]
    }
}
