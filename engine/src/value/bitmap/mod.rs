//! Strings as arrays of bits. Bit 0 is the most significant of the first byte.

mod field;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use field::{Field, Overflow};

use crate::sys::cpu::vectorized;
use crate::sys::ones::count_ones;

/// Searches and combinations go a block at a time, which the compiler turns into vector code.
const SEARCH_BLOCK_BYTES: usize = 128;
const COMBINE_BLOCK_BYTES: usize = 4096;

/// A range of bits as whole bytes, between two bytes that it may cover only in part.
struct Span<'a> {
    first_byte: usize,
    /// The first byte and the last, each with the mask of its bits that are in the range.
    ends: [(u8, u8); 2],
    middle: &'a [u8],
}

impl<'a> Span<'a> {
    /// None if `bits` is empty.
    fn new(bytes: &'a [u8], bits: Range<u64>) -> Option<Self> {
        let last_bit = bits.clone().next_back()?;
        let (first_byte, last_byte) = ((bits.start / 8) as usize, (last_bit / 8) as usize);
        let (head, tail) = (0xff >> (bits.start % 8), 0xff << (7 - last_bit % 8));
        Some(match &bytes[first_byte..=last_byte] {
            &[first, ref middle @ .., last] => {
                Self { first_byte, ends: [(first, head), (last, tail)], middle }
            }
            only => Self { first_byte, ends: [(only[0], head & tail), (0, 0)], middle: &[] },
        })
    }
}

/// How many of `bits`, which lie within `bytes`, are set.
pub fn count(bytes: &[u8], bits: Range<u64>) -> u64 {
    let Some(Span { ends, middle, .. }) = Span::new(bytes, bits) else { return 0 };
    let in_ends: u32 = ends.map(|(byte, mask)| (byte & mask).count_ones()).iter().sum();
    count_ones(middle) + u64::from(in_ends)
}

/// The first of `bits`, which lie within `bytes`, that is `wanted`.
pub fn position(bytes: &[u8], bits: Range<u64>, wanted: bool) -> Option<u64> {
    let Span { first_byte, ends, middle } = Span::new(bytes, bits)?;
    let unwanted = if wanted { 0 } else { 0xff };
    let within = |index: usize, (byte, mask): (u8, u8)| {
        let hits = (byte ^ unwanted) & mask;
        (hits != 0).then(|| (first_byte + index) as u64 * 8 + u64::from(hits.leading_zeros()))
    };
    let in_middle = || {
        let blocks = middle.as_chunks::<SEARCH_BLOCK_BYTES>().0.iter();
        let dull = blocks
            .take_while(|block| block.iter().fold(0, |hits, byte| hits | (byte ^ unwanted)) == 0);
        (dull.count() * SEARCH_BLOCK_BYTES..middle.len())
            .find_map(|index| within(1 + index, (middle[index], 0xff)))
    };
    within(0, ends[0]).or_else(in_middle).or_else(|| within(1 + middle.len(), ends[1]))
}

/// What a bit of the result says about the same bit of the sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// It is set in all.
    And,
    /// It is set in any.
    Or,
    /// It is set in an odd number.
    Xor,
    /// It is clear in the only one.
    Not,
    /// It is set in the first and in no other.
    Diff,
    /// It is clear in the first and set in another.
    Diff1,
    /// It is set in the first and in another.
    AndOr,
    /// It is set in exactly one.
    One,
}

/// Combines `sources`, of which the shorter count as padded with zeros.
pub fn combine(operation: Operation, sources: &[&[u8]]) -> Vec<u8> {
    let len = sources.iter().map(|source| source.len()).max().unwrap_or(0);
    let mut result = Vec::with_capacity(len);
    let mut scratch = Vec::new();
    for start in (0..len).step_by(COMBINE_BLOCK_BYTES) {
        let end = len.min(start + COMBINE_BLOCK_BYTES);
        let mut parts = sources
            .iter()
            .map(|source| source.get(start..end.min(source.len())).unwrap_or_default());
        result.extend_from_slice(parts.next().unwrap_or_default());
        result.resize(end, 0);
        vectorized(
            #[inline(always)]
            || combine_block(operation, &mut result[start..], parts, &mut scratch),
        );
    }
    result
}

/// `block` starts as the first source's part.
#[inline(always)]
fn combine_block<'a>(
    operation: Operation,
    block: &mut [u8],
    others: impl Iterator<Item = &'a [u8]>,
    scratch: &mut Vec<u8>,
) {
    fn fold(into: &mut [u8], from: &[u8], merge: impl Fn(u8, u8) -> u8) {
        into.iter_mut().zip(from).for_each(|(into, &from)| *into = merge(*into, from));
    }
    let or = |left, right| left | right;
    match operation {
        Operation::And => others.for_each(|other| {
            fold(block, other, |left, right| left & right);
            block[other.len()..].fill(0);
        }),
        Operation::Or => others.for_each(|other| fold(block, other, or)),
        Operation::Xor => others.for_each(|other| fold(block, other, |left, right| left ^ right)),
        Operation::Not => block.iter_mut().for_each(|byte| *byte = !*byte),
        Operation::Diff => others.for_each(|other| fold(block, other, |left, right| left & !right)),
        Operation::Diff1 | Operation::AndOr => {
            scratch.clear();
            scratch.resize(block.len(), 0);
            others.for_each(|other| fold(scratch, other, or));
            let flip = if operation == Operation::Diff1 { 0xff } else { 0 };
            fold(block, scratch, |first, any_other| (first ^ flip) & any_other);
        }
        Operation::One => {
            scratch.clear();
            scratch.extend_from_slice(block);
            for other in others {
                for ((once, seen), other) in block.iter_mut().zip(&mut *scratch).zip(other) {
                    *once = *once & !other | other & !*seen;
                    *seen |= other;
                }
            }
        }
    }
}
