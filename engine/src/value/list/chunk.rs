//! A few kilobytes of a list: framed elements, with room to spare at either end.

use std::ops::Range;

use crate::value::allocation::{relocate, rounded_bytes};
use crate::value::framed::{self, End, Frames};
use crate::value::packed;

/// The size of a full chunk. Only an element that is alone makes one larger.
///
/// Not a whole page, for each of which jemalloc would keep a record of its own.
pub const CHUNK_BYTES: usize = 3584;
/// Chunks are split to this size, and neither joined nor regrown past it, so none flaps.
const ROOMY_BYTES: usize = CHUNK_BYTES * 3 / 4;

/// Elements in `buffer[start..]`.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    buffer: Vec<u8>,
    start: usize,
    len: usize,
}

impl Chunk {
    /// A copy of `len` frames, with `room_bytes` to spare at `end`.
    pub fn new(frames: Frames<'_>, len: usize, end: End, room_bytes: usize) -> Self {
        let mut buffer = Vec::with_capacity(frames.0.len() + room_bytes);
        let start = if end == End::Left { room_bytes } else { 0 };
        buffer.resize(start, 0);
        buffer.extend_from_slice(frames.0);
        Self { buffer, start, len }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn frames(&self) -> Frames<'_> {
        Frames(&self.buffer[self.start..])
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        rounded_bytes(self.buffer.capacity()) + size_of::<Self>()
    }

    pub fn relocate(&mut self) {
        relocate(&mut self.buffer);
    }

    fn used_bytes(&self) -> usize {
        self.buffer.len() - self.start
    }

    /// Adds `element` if there is room for it at `end`.
    #[inline]
    pub fn try_push(&mut self, end: End, element: &[u8]) -> bool {
        let frame_bytes = framed::frame_bytes(element.len());
        match end {
            End::Left if frame_bytes <= self.start => {
                self.start -= frame_bytes;
                framed::write(&mut self.buffer[self.start..][..frame_bytes], element);
            }
            End::Right if frame_bytes <= self.buffer.capacity() - self.buffer.len() => {
                let fill = |buffer: &mut Vec<u8>| buffer.extend_from_slice(element);
                framed::push_with(&mut self.buffer, element.len(), fill);
            }
            _ => return false,
        }
        self.len += 1;
        true
    }

    /// Makes room at `end` for a frame and a few more, unless the chunk is about full.
    pub fn try_grow(&mut self, end: End, frame_bytes: usize) -> bool {
        let wanted_bytes = self.used_bytes() + frame_bytes;
        let grows = wanted_bytes <= ROOMY_BYTES;
        if grows {
            *self = Self::new(self.frames(), self.len, end, frame_bytes + wanted_bytes / 3);
        }
        grows
    }

    /// Gives back spare room, if there is enough to be worth a copy.
    pub fn shrink(&mut self) {
        if self.buffer.capacity() - self.used_bytes() > self.used_bytes() / 32 {
            *self = Self::new(self.frames(), self.len, End::Right, 0);
        }
    }

    /// Drops `count` elements at `end`.
    #[inline]
    pub fn trim(&mut self, end: End, count: usize) {
        let kept_bytes = self.frames().without(end, count).0.len();
        match end {
            End::Left => self.start = self.buffer.len() - kept_bytes,
            End::Right => self.buffer.truncate(self.start + kept_bytes),
        }
        self.len -= count;
    }

    /// Puts `element` in the place of those at `indices`. The chunk may then need a [`Self::split`].
    pub fn replace(&mut self, indices: Range<usize>, element: &[u8]) {
        let range = framed::locate(self.frames().0, self.len, indices.clone());
        self.len = self.len + 1 - indices.len();
        framed::replace(
            &mut self.buffer,
            self.start + range.start..self.start + range.end,
            element,
        );
    }

    /// Whether it is larger than a chunk may be, unless one element fills it.
    pub fn is_oversized(&self) -> bool {
        let capacity = self.buffer.capacity();
        capacity > CHUNK_BYTES && (self.len > 1 || capacity > self.used_bytes())
    }

    /// The same elements, in chunks that can take more.
    pub fn split(&self) -> impl Iterator<Item = Self> {
        let mut rest = self.frames();
        std::iter::from_fn(move || {
            let (all, mut len) = (rest.0, 1);
            rest.pop(End::Left)?;
            let mut ahead = rest;
            while ahead.pop(End::Left).is_some() && all.len() - ahead.0.len() <= ROOMY_BYTES {
                (rest, len) = (ahead, len + 1);
            }
            Some(Self::new(Frames(&all[..all.len() - rest.0.len()]), len, End::Right, 0))
        })
    }

    /// Appends the elements of `next`, if together they are still small.
    pub fn try_join(&mut self, next: &Self) -> bool {
        let joins = self.used_bytes() + next.used_bytes() <= ROOMY_BYTES;
        if joins {
            *self = Self::new(self.frames(), self.len + next.len, End::Right, next.used_bytes());
            self.buffer.extend_from_slice(next.frames().0);
        }
        joins
    }

    /// Removes up to `most` copies of `element`, nearest to `end` first, and says how many.
    pub fn remove(&mut self, end: End, element: &[u8], most: usize) -> usize {
        let removed = remove_frames(&mut self.buffer, self.start, end, element, most);
        if removed > 0 {
            self.len -= removed;
            self.shrink();
        }
        removed
    }
}

/// Removes up to `most` frames that hold `element` from `buffer[start..]`, nearest to `end` first.
pub fn remove_frames(
    buffer: &mut Vec<u8>,
    start: usize,
    end: End,
    element: &[u8],
    most: usize,
) -> usize {
    let (mut unseen, mut removed) = (start..buffer.len(), 0);
    while removed < most {
        let mut frames = Frames(&buffer[unseen.clone()]);
        frames.skip(end, usize::MAX, |other| !packed::equal(other, element));
        if frames.pop(end).is_none() {
            break;
        }
        let (rest_bytes, frame_bytes) = (frames.0.len(), framed::frame_bytes(element.len()));
        let at = match end {
            End::Left => unseen.end - rest_bytes - frame_bytes,
            End::Right => start + rest_bytes,
        };
        buffer.drain(at..at + frame_bytes);
        unseen = if end == End::Left { at..buffer.len() } else { start..at };
        removed += 1;
    }
    removed
}
