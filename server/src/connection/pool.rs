//! Spare buffers, so that a busy connection allocates nothing and an idle one holds nothing.

use std::collections::VecDeque;
use std::sync::Arc;

const MAX_SPARES: usize = 128;
const MAX_SPARE_BYTES: usize = 64 * 1024;

/// One thread's spare buffers.
#[derive(Default)]
pub struct Pool(Vec<Vec<u8>>);

impl Pool {
    /// Appends to `buffer`, in a spare's memory if it has none.
    #[inline]
    pub fn append(&mut self, buffer: &mut Vec<u8>, bytes: &[u8]) {
        if buffer.capacity() == 0 {
            *buffer = self.0.pop().unwrap_or_default();
        }
        buffer.extend_from_slice(bytes);
    }

    /// Empties `buffer` and takes its memory.
    #[inline]
    pub fn reclaim(&mut self, buffer: &mut Vec<u8>) {
        let mut spare = std::mem::take(buffer);
        if (1..=MAX_SPARE_BYTES).contains(&spare.capacity()) && self.0.len() < MAX_SPARES {
            spare.clear();
            self.0.push(spare);
        }
    }
}

/// Bytes that are added at the back and taken from the front.
#[derive(Default)]
pub struct Queue {
    /// What comes before `bytes`, if anything does.
    pieces: Option<Box<Pieces>>,
    bytes: Vec<u8>,
    /// How much has been taken of the first piece, or else of `bytes`.
    start: usize,
}

/// Long strings that the keyspace shares, and what was queued before each. None is empty.
#[derive(Default)]
struct Pieces {
    all: VecDeque<Arc<Vec<u8>>>,
    bytes: usize,
}

impl Queue {
    /// What it holds; only the start of that if it [`is_split`](Self::is_split).
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        let first = self.pieces.as_ref().map_or(&self.bytes, |pieces| &pieces.all[0]);
        &first[self.start..]
    }

    /// Whether it holds its bytes in several pieces.
    #[inline]
    pub fn is_split(&self) -> bool {
        self.pieces.is_some()
    }

    /// How many bytes it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.pieces.as_ref().map_or(0, |pieces| pieces.bytes) + self.bytes.len() - self.start
    }

    /// Whether it holds nothing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && !self.is_split()
    }

    /// Adds bytes at the back.
    #[inline]
    pub fn push(&mut self, bytes: &[u8], pool: &mut Pool) {
        if bytes.is_empty() {
            return;
        }
        // Moving no more than was taken keeps the cost of a byte constant.
        if self.start > self.len() && !self.is_split() {
            self.bytes.drain(..std::mem::take(&mut self.start));
        }
        pool.append(&mut self.bytes, bytes);
    }

    /// Adds a long string at the back, without a copy.
    pub fn push_shared(&mut self, string: Arc<Vec<u8>>) {
        let before = Arc::new(std::mem::take(&mut self.bytes));
        for piece in [before, string].into_iter().filter(|piece| !piece.is_empty()) {
            let pieces = self.pieces.get_or_insert_default();
            pieces.bytes += piece.len();
            pieces.all.push_back(piece);
        }
    }

    /// Drops bytes from the front.
    #[inline]
    pub fn advance(&mut self, count: usize, pool: &mut Pool) {
        self.start += count;
        while let Some(pieces) = &mut self.pieces {
            let Some(taken) = pieces.all.pop_front_if(|first| first.len() <= self.start) else {
                return;
            };
            pieces.bytes -= taken.len();
            self.start -= taken.len();
            self.pieces.take_if(|pieces| pieces.all.is_empty());
        }
        if self.start >= self.bytes.len() {
            self.clear(pool);
        }
    }

    /// Drops everything.
    #[inline]
    pub fn clear(&mut self, pool: &mut Pool) {
        (self.pieces, self.start) = (None, 0);
        pool.reclaim(&mut self.bytes);
    }
}
