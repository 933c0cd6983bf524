//! A connection's input or output.

use std::collections::VecDeque;
use std::io::IoSlice;

use evenkeel_engine::value::string::Str;

use super::Pool;
use crate::io::{Outgoing, Readable};

/// A declared length is believed once this fraction of it has arrived.
const BELIEVED_ONE_IN: usize = 1024;
/// Room for what follows a long argument: its options, and the next request's start.
const OVERRUN_BYTES: usize = 256;
/// And this fraction more, for further arguments.
const SPARE_ONE_IN: usize = 128;
/// What is read while no length is known. If it begins a long request, it is moved.
const FIRST_READ_BYTES: usize = 4096;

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
    all: VecDeque<Str>,
    bytes: usize,
}

impl Queue {
    /// What it holds; only the start of that if it [`is_split`](Self::is_split).
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        let first = self.pieces.as_ref().map_or(&self.bytes[..], |pieces| &pieces.all[0]);
        &first[self.start..]
    }

    /// The first `most_bytes` that it holds, or as many as one send can take.
    #[inline]
    pub fn outgoing(&self, most_bytes: usize) -> Outgoing<'_> {
        let first = self.bytes();
        let Some(pieces) = self.pieces.as_ref().filter(|_| first.len() < most_bytes) else {
            return first[..first.len().min(most_bytes)].into();
        };
        let later = pieces.all.iter().skip(1).map(|piece| &**piece).chain([&self.bytes[..]]);
        let mut left_bytes = most_bytes;
        let cut = |piece| {
            let piece: &[u8] = piece;
            let piece = &piece[..piece.len().min(left_bytes)];
            left_bytes -= piece.len();
            (!piece.is_empty()).then(|| IoSlice::new(piece))
        };
        Outgoing::Pieces(
            [first].into_iter().chain(later).map_while(cut).take(Outgoing::MAX_PIECES).collect(),
        )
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
    pub fn push_shared(&mut self, string: Str) {
        let before = Str::from(self.bytes.split_off(0));
        for piece in [before, string].into_iter().filter(|piece| !piece.is_empty()) {
            let pieces = self.pieces.get_or_insert_default();
            pieces.bytes += piece.len();
            pieces.all.push_back(piece);
        }
    }

    /// Makes room for a long request in one step, since growing moves all that it holds. The room is
    /// only address space until bytes arrive.
    pub fn expect(&mut self, request_bytes: usize) {
        let missing_bytes = request_bytes.saturating_sub(self.len());
        // A smaller step is left to doubling, so that many arguments in a row cost linear time.
        if missing_bytes > self.len() && request_bytes / BELIEVED_ONE_IN <= self.len() {
            let room_bytes = missing_bytes + OVERRUN_BYTES + request_bytes / SPARE_ONE_IN;
            self.bytes.reserve_exact(room_bytes);
            self.bytes.shrink_to(self.bytes.len() + room_bytes);
        }
    }

    /// Reads up to `most_bytes` of a request of `request_bytes`, and little that follows it.
    /// Returns how many came and whether more may be there; None at the socket's end.
    pub fn read(
        &mut self,
        socket: Readable<'_>,
        request_bytes: usize,
        most_bytes: usize,
    ) -> Option<(usize, bool)> {
        let wanted_bytes = match request_bytes.saturating_sub(self.len()) {
            0 => FIRST_READ_BYTES,
            missing_bytes => missing_bytes + OVERRUN_BYTES,
        };
        let room_bytes = self.bytes.capacity() - self.bytes.len();
        let believed_bytes = room_bytes.max(self.len()).max(FIRST_READ_BYTES);
        let asked_bytes = wanted_bytes.min(believed_bytes).min(most_bytes);
        socket.append_to(&mut self.bytes, asked_bytes).map(|length| (length, length == asked_bytes))
    }

    /// Shows `take` its bytes, and drops as many as that returns. A long buffer is offered for sharing.
    #[inline]
    pub fn take_some(&mut self, pool: &mut Pool, take: impl FnOnce(&[u8], Option<Str>) -> usize) {
        if self.len() < Str::ADOPTED_BYTES {
            return self.advance(take(self.bytes(), None), pool);
        }
        let source = Str::from(std::mem::take(&mut self.bytes));
        let taken_bytes = take(&source[self.start..], Some(source.clone()));
        match source.into_buffer() {
            Ok(buffer) => {
                self.bytes = buffer;
                self.advance(taken_bytes, pool);
            }
            Err(shared) => {
                let rest = &shared[std::mem::take(&mut self.start) + taken_bytes..];
                self.push(rest, pool);
            }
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
