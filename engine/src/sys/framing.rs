//! Appending a framed string to a buffer, which is most of what writing a reply does.
#![allow(unsafe_code)]

use std::ptr::copy_nonoverlapping;

const END: [u8; 2] = *b"\r\n";

/// Appends the first `head_bytes` of `head`, then `body`, then CRLF, with one check for room.
#[inline(always)]
pub fn append_framed(buffer: &mut Vec<u8>, (head, head_bytes): ([u8; 8], usize), body: &[u8]) {
    assert!(head_bytes <= head.len());
    buffer.reserve(head.len() + body.len() + END.len());
    let length = buffer.len();
    // SAFETY: all three writes lie in the room just reserved, which `body` cannot overlap, and
    // together they cover the bytes that the new length adds.
    unsafe {
        let start = buffer.as_mut_ptr().add(length);
        start.cast::<[u8; 8]>().write(head);
        copy(body, start.add(head_bytes));
        start.add(head_bytes + body.len()).cast::<[u8; 2]>().write(END);
        buffer.set_len(length + head_bytes + body.len() + END.len());
    }
}

/// Calling `memcpy` for a short string costs more than copying it.
///
/// # Safety
/// `target` must have room for `bytes`, apart from them.
#[inline(always)]
unsafe fn copy(bytes: &[u8], target: *mut u8) {
    // SAFETY: each copy lies within the first `bytes.len()` of both sides.
    unsafe {
        let both_ends = |width: usize| {
            let last = bytes.len() - width;
            copy_nonoverlapping(bytes.as_ptr(), target, width);
            copy_nonoverlapping(bytes.as_ptr().add(last), target.add(last), width);
        };
        match bytes.len() {
            16..=32 => both_ends(16),
            8..16 => both_ends(8),
            33..=64 => both_ends(32),
            4..8 => both_ends(4),
            2..4 => both_ends(2),
            length => copy_nonoverlapping(bytes.as_ptr(), target, length),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_short_length_comes_out_whole() {
        let text = Vec::from_iter(0..70);
        for (length, head_bytes) in (0..text.len()).zip((0..=8).cycle()) {
            let mut buffer = b"before".to_vec();
            super::append_framed(&mut buffer, (*b"abcdefgh", head_bytes), &text[..length]);
            let pieces = [b"before", &b"abcdefgh"[..head_bytes], &text[..length], b"\r\n"];
            assert_eq!(buffer, pieces.concat());
        }
    }
}
