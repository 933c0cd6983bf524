//! Byte strings that can be walked from either end.
//!
//! ```text
//! | length as a varint | bytes | the same varint, backwards |
//! ```

use std::ops::Range;

use super::packed;
use crate::sys::cpu::prefetch_all;

/// One end of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The head, where index 0 is.
    Left,
    /// The tail.
    Right,
}

impl End {
    /// The other end.
    #[inline]
    pub fn opposite(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }

    /// The index of what is `nth` from this end of `len` things. Past them, it is out of range too.
    #[inline]
    pub fn index(self, nth: usize, len: usize) -> usize {
        match self {
            Self::Left => nth,
            Self::Right => len.wrapping_sub(nth).wrapping_sub(1),
        }
    }

    /// The indices of the `count` things at this end of `len`.
    #[inline]
    pub fn span(self, count: usize, len: usize) -> Range<usize> {
        match self {
            Self::Left => 0..count,
            Self::Right => len - count..len,
        }
    }

    /// The end that is nearer to `index` of `len` things, and how many lie in between.
    #[inline]
    pub fn nearest(index: usize, len: usize) -> (Self, usize) {
        if index <= len / 2 { (Self::Left, index) } else { (Self::Right, len - 1 - index) }
    }
}

/// How many bytes a string of `length` takes once framed.
#[inline]
pub fn frame_bytes(length: usize) -> usize {
    length + 2 * packed::varint_bytes(length as u64)
}

/// Appends a frame around the `length` bytes that `fill` appends.
#[inline]
pub fn push_with(buffer: &mut Vec<u8>, length: usize, fill: impl FnOnce(&mut Vec<u8>)) {
    let start = buffer.len();
    packed::push_varint(buffer, length as u64);
    let prefix = start..buffer.len();
    fill(buffer);
    debug_assert_eq!(buffer.len(), prefix.end + length);
    for at in prefix.rev() {
        buffer.push(buffer[at]);
    }
}

/// Fills `frame`, which has exactly the size for it, with `string`.
#[inline]
pub fn write(frame: &mut [u8], string: &[u8]) {
    let width = (frame.len() - string.len()) / 2;
    for at in 0..width {
        let more = if at + 1 < width { 0x80 } else { 0 };
        frame[at] = (string.len() >> (7 * at)) as u8 & 0x7f | more;
        frame[frame.len() - 1 - at] = frame[at];
    }
    frame[width..][..string.len()].copy_from_slice(string);
}

/// Puts `string` in the place of the bytes in `range`.
#[inline]
pub fn replace(buffer: &mut Vec<u8>, range: Range<usize>, string: &[u8]) {
    let (old_length, frame_end) = (buffer.len(), range.start + frame_bytes(string.len()));
    if frame_end != range.end {
        let new_length = frame_end + old_length - range.end;
        buffer.reserve_exact(new_length.saturating_sub(old_length));
        buffer.resize(new_length.max(old_length), 0);
        buffer.copy_within(range.end..old_length, frame_end);
        buffer.truncate(new_length);
    }
    write(&mut buffer[range.start..frame_end], string);
}

/// Where in `bytes`, which holds `len` frames, those at `indices` lie.
#[inline]
pub fn locate(bytes: &[u8], len: usize, indices: Range<usize>) -> Range<usize> {
    /// Each step of a walk waits for the one before it, so a longer one is loaded ahead.
    const SHORT_WALK: usize = 8;
    let (frames, before, after) = (Frames(bytes), indices.start, len - indices.end);
    if before.min(after) > SHORT_WALK {
        let end = if before <= after { End::Left } else { End::Right };
        prefetch_all(&bytes[end.span(bytes.len() / len * before.min(after), bytes.len())]);
    }
    if before <= after {
        let from = frames.without(End::Left, indices.start);
        let after = from.without(End::Left, indices.len());
        bytes.len() - from.0.len()..bytes.len() - after.0.len()
    } else {
        let until = frames.without(End::Right, len - indices.end);
        until.without(End::Right, indices.len()).0.len()..until.0.len()
    }
}

/// A run of frames. The field is what remains to be read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frames<'a>(pub &'a [u8]);

impl<'a> Frames<'a> {
    /// Takes the string at `end`.
    #[inline(always)]
    pub fn pop(&mut self, end: End) -> Option<&'a [u8]> {
        let byte = |nth| self.0.get(end.index(nth, self.0.len())).map(|byte| usize::from(*byte));
        let (mut length, mut width) = (byte(0)?, 1);
        while length >> (7 * width) != 0 {
            length = length & !(1 << (7 * width)) | byte(width)? << (7 * width);
            width += 1;
        }
        let frame = match end {
            End::Left => self.0.split_off(..length + 2 * width)?,
            End::Right => self.0.split_off(self.0.len() - length - 2 * width..)?,
        };
        Some(&frame[width..width + length])
    }

    /// What is left when `count` frames are taken from `end`.
    #[inline(always)]
    pub fn without(mut self, end: End, count: usize) -> Self {
        self.skip(end, count, |_| true);
        self
    }

    /// Takes up to `most` strings from `end` while it `skips` them, and says how many.
    #[inline(always)]
    pub fn skip(&mut self, end: End, most: usize, skips: impl Fn(&[u8]) -> bool) -> usize {
        let mut count = 0;
        if let (End::Left, 2.., Some(&length @ ..0x80)) = (end, most, self.0.first()) {
            let length = usize::from(length);
            packed::skip_alike::<1>(&mut self.0, length + 2, |rest| {
                (count < most && skips(&rest[..length])).then(|| count += 1).is_some()
            });
        }
        let mut ahead = *self;
        while count < most && ahead.pop(end).is_some_and(&skips) {
            (*self, count) = (ahead, count + 1);
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipping_stops_in_or_after_a_run_of_equal_lengths() {
        let (strings, mut bytes) = (["aa", "bb", "cc", "d", "ee"].map(str::as_bytes), Vec::new());
        for string in strings {
            push_with(&mut bytes, string.len(), |buffer| buffer.extend(string));
        }
        for (at, most) in (0..5).flat_map(|at| (0..7).map(move |most| (at, most))) {
            for end in [End::Left, End::Right] {
                let (mut frames, wanted) = (Frames(&bytes), strings[end.index(at, 5)]);
                assert_eq!(frames.skip(end, most, |string| string != wanted), at.min(most));
                assert_eq!(frames.pop(end), Some(strings[end.index(at.min(most), 5)]));
            }
        }
    }

    #[test]
    fn frames_of_each_width_read_from_both_ends() {
        for length in [0, 1, 127, 128, 129, 16383, 16384, 1 << 21] {
            let (string, mut pushed, mut replaced) = (vec![0xaa; length], Vec::new(), Vec::new());
            push_with(&mut pushed, length, |buffer| buffer.extend(&string));
            replace(&mut replaced, 0..0, &string);
            assert_eq!(pushed, replaced);
            for end in [End::Left, End::Right] {
                let mut frames = Frames(&pushed);
                assert_eq!(frames.pop(end), Some(&string[..]));
                assert_eq!(frames.pop(end), None);
            }
        }
    }
}
