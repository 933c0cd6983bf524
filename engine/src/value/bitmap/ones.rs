//! Counting the set bits of many bytes, by the method of Harley and Seal.
//!
//! Rows are added up bit by bit, as on paper, so that only the carries of every sixteenth have to be
//! counted. The compiler turns a row into vectors.

use std::array::from_fn;

use crate::sys::cpu::vectorized;

const ROW_WORDS: usize = 8;
const DIGITS: usize = 4;

/// How many bits of `bytes` are set.
pub(super) fn count_ones(bytes: &[u8]) -> u64 {
    let (blocks, rest) = bytes.as_chunks();
    let (words, tail) = rest.as_chunks();
    let in_tail: u32 = tail.iter().map(|byte| byte.count_ones()).sum();
    vectorized(
        #[inline(always)]
        || {
            let in_blocks = if blocks.is_empty() { 0 } else { count_blocks(blocks) };
            in_blocks
                + count_words(words.iter().copied().map(u64::from_ne_bytes))
                + u64::from(in_tail)
        },
    )
}

#[inline(always)]
fn count_words(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().map(|word| u64::from(word.count_ones())).sum()
}

#[inline(always)]
fn count_blocks(blocks: &[[u8; (8 * ROW_WORDS) << DIGITS]]) -> u64 {
    let (mut digits, mut overflows) = ([[0; ROW_WORDS]; DIGITS], 0);
    for block in blocks {
        let (words, mut carries) = (block.as_chunks().0, [0; ROW_WORDS]);
        for column in 0..ROW_WORDS {
            let row = |row: usize| u64::from_ne_bytes(words[row * ROW_WORDS + column]);
            let mut add = |digit: usize, left: u64, right: u64| {
                let (before, odd) = (digits[digit][column], left ^ right);
                digits[digit][column] = before ^ odd;
                left & right | before & odd
            };
            let twos: [_; 8] = from_fn(|at| add(0, row(2 * at), row(2 * at + 1)));
            let fours: [_; 4] = from_fn(|at| add(1, twos[2 * at], twos[2 * at + 1]));
            let eights: [_; 2] = from_fn(|at| add(2, fours[2 * at], fours[2 * at + 1]));
            carries[column] = add(3, eights[0], eights[1]);
        }
        overflows += count_words(carries);
    }
    digits.into_iter().rfold(overflows, |higher, digit| higher * 2 + count_words(digit))
}
