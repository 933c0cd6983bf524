//! LZF, the only compression that RDB knows.
//!
//! ```text
//! 000LLLLL                    L + 1 literal bytes follow
//! LLLddddd dddddddd           copy L + 2 bytes from d + 1 bytes back
//! 111ddddd LLLLLLLL dddddddd  copy L + 9 bytes from d + 1 bytes back
//! ```

use super::{Error, Result};

const MAX_LITERAL_BYTES: usize = 32;
const MAX_COPY_BYTES: usize = 264;
const MAX_DISTANCE_BYTES: usize = 8192;
/// The format allows three, which saves one byte at best and is slower to find.
const MIN_COPY_BYTES: usize = 4;
const TABLE_BITS: u32 = 12;

/// Shorter strings cannot pay for the two lengths that compression adds.
const MIN_INPUT_BYTES: usize = 21;
/// A string that does not shrink to this is stored as it is, so that the output can be reserved.
const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// After a run of failures, at most this many input bytes pass untried before the next attempt.
const MAX_REST_BYTES: usize = 16 << 10;
const BREATH_BYTES: usize = 32 << 10;

/// Compresses one string after another, and spends little on those that do not shrink.
pub(super) struct Compressor {
    /// Where each hash of four bytes was last seen. It is never cleared: a stale position is
    /// only a wrong guess, and every guess is checked.
    last_seen: Box<[u32; 1 << TABLE_BITS]>,
    output: Vec<u8>,
    failed_bytes: usize,
    rest_bytes: usize,
}

impl Compressor {
    pub(super) fn new() -> Self {
        let last_seen = Box::new([0; 1 << TABLE_BITS]);
        Self { last_seen, output: Vec::new(), failed_bytes: 0, rest_bytes: 0 }
    }

    /// Reserves all the room that [`Self::compress`] can ever need.
    pub(super) fn reserve(&mut self) {
        self.output.reserve(MAX_OUTPUT_BYTES + 2 * MAX_LITERAL_BYTES);
    }

    /// The compressed form of `input`, if it was worth finding and is worth storing.
    /// It calls `breathe` now and then, if that takes long.
    #[inline]
    pub(super) fn compress(&mut self, input: &[u8], breathe: impl FnMut()) -> Option<&[u8]> {
        if input.len() < MIN_INPUT_BYTES {
            return None;
        }
        // Neighbouring strings tend to be alike, so a run of failures earns a longer rest.
        if let Some(left_bytes) = self.rest_bytes.checked_sub(input.len()) {
            self.rest_bytes = left_bytes;
            return None;
        }
        if self.attempt(input, breathe).is_none() {
            self.rest_bytes = (self.failed_bytes / 4).min(MAX_REST_BYTES);
            self.failed_bytes = self.failed_bytes.saturating_add(input.len() + self.rest_bytes);
            return None;
        }
        (self.failed_bytes, self.rest_bytes) = (0, 0);
        Some(&self.output)
    }

    fn attempt(&mut self, input: &[u8], mut breathe: impl FnMut()) -> Option<()> {
        let budget_bytes = (input.len() - 5).min(MAX_OUTPUT_BYTES);
        self.output.clear();
        let (mut at, mut literal_start, mut misses) = (0, 0, 0);
        let mut next_breath = BREATH_BYTES;
        while let Some(word) = word_at(input, at) {
            let hash = word.wrapping_mul(0x9E37_79B1) >> (32 - TABLE_BITS);
            let guess = std::mem::replace(&mut self.last_seen[hash as usize], at as u32) as usize;
            let in_reach = at.wrapping_sub(guess).wrapping_sub(1) < MAX_DISTANCE_BYTES;
            if !in_reach || word_at(input, guess) != Some(word) {
                // The stride lengthens with each miss, so noise is crossed in few steps.
                misses += 1;
                at += 1 + (misses >> 5);
                continue;
            }
            let end = input.len().min(at + MAX_COPY_BYTES);
            let length = MIN_COPY_BYTES
                + common_prefix(&input[at + MIN_COPY_BYTES..end], &input[guess + MIN_COPY_BYTES..]);
            self.put_literals(&input[literal_start..at], budget_bytes)?;
            self.put_copy(at - guess, length);
            at += length;
            (literal_start, misses) = (at, 0);
            if at > next_breath {
                next_breath = at + BREATH_BYTES;
                breathe();
            }
        }
        self.put_literals(&input[literal_start..], budget_bytes)
    }

    #[inline]
    fn put_literals(&mut self, literals: &[u8], budget_bytes: usize) -> Option<()> {
        let control_bytes = literals.len().div_ceil(MAX_LITERAL_BYTES);
        if self.output.len() + control_bytes + literals.len() > budget_bytes {
            return None;
        }
        for run in literals.chunks(MAX_LITERAL_BYTES) {
            self.output.push(run.len() as u8 - 1);
            self.output.extend_from_slice(run);
        }
        Some(())
    }

    #[inline]
    fn put_copy(&mut self, distance: usize, length: usize) {
        let [high, low] = (distance as u16 - 1).to_be_bytes();
        match length - 2 {
            short @ ..7 => self.output.extend_from_slice(&[(short as u8) << 5 | high, low]),
            long => self.output.extend_from_slice(&[7 << 5 | high, (long - 7) as u8, low]),
        }
    }
}

#[inline]
fn word_at(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().map(|word| u32::from_le_bytes(*word))
}

#[inline]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut length = 0;
    for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return length + difference.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length + a[length..].iter().zip(&b[length..]).take_while(|(a, b)| a == b).count()
}

/// Replaces `output` with what `input` expands to, which must be `length` bytes.
pub(super) fn decompress(mut input: &[u8], length: usize, output: &mut Vec<u8>) -> Result<()> {
    const INVALID: Error = Error::Corrupt("invalid LZF data");
    // Nothing is reserved for a length that this much input could never reach.
    if length > input.len().saturating_mul(MAX_COPY_BYTES / 3) {
        return Err(INVALID);
    }
    output.clear();
    output.reserve(length);
    while let Some(&control) = input.split_off_first() {
        let (kind, low_bits) = (usize::from(control >> 5), usize::from(control & 31));
        if kind == 0 {
            let Some(literals) = input.split_off(..=low_bits) else { return Err(INVALID) };
            output.extend_from_slice(literals);
        } else {
            let extra = if kind == 7 { input.split_off_first() } else { Some(&0) };
            let (Some(&extra), Some(&low)) = (extra, input.split_off_first()) else {
                return Err(INVALID);
            };
            let distance = (low_bits << 8 | usize::from(low)) + 1;
            let Some(start) = output.len().checked_sub(distance) else { return Err(INVALID) };
            let end = output.len() + kind + usize::from(extra) + 2;
            if distance == 1 {
                output.resize(end, output[start]);
            }
            // A copy may overlap its own output, and then repeats it.
            while output.len() < end {
                let available = output.len() - start;
                output.extend_from_within(start..start + available.min(end - output.len()));
            }
        }
        if output.len() > length {
            return Err(INVALID);
        }
    }
    if output.len() == length { Ok(()) } else { Err(INVALID) }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn what_is_compressed_comes_back_and_is_shorter() {
        let mut rng = SmallRng::seed_from_u64(1);
        let (mut compressor, mut output, mut compressed_count) = (Compressor::new(), vec![], 0);
        for _ in 0..400 {
            let alphabet = rng.random_range(1..=8);
            let length = 1 << rng.random_range(3..15);
            let input: Vec<u8> =
                (0..rng.random_range(0..length)).map(|_| rng.random_range(0..alphabet)).collect();
            if let Some(compressed) = compressor.compress(&input, || ()) {
                assert!(compressed.len() < input.len());
                decompress(compressed, input.len(), &mut output).unwrap();
                assert_eq!(output, input);
                compressed_count += 1;
            }
        }
        assert!(compressed_count > 150, "only {compressed_count} were compressed");
    }

    #[test]
    fn compression_resumes_soon_after_noise() {
        let mut rng = SmallRng::seed_from_u64(2);
        let mut compressor = Compressor::new();
        for _ in 0..5_000 {
            assert_eq!(compressor.compress(&rng.random::<[u8; 64]>(), || ()), None);
        }
        let missed = (0..1_000).filter(|_| compressor.compress(&[7; 64], || ()).is_none()).count();
        assert!(missed <= MAX_REST_BYTES / 64, "{missed}");
    }

    #[test]
    fn a_claimed_length_reserves_nothing() {
        let mut output = Vec::new();
        assert!(decompress(&[0, b'a'], 1 << 30, &mut output).is_err());
        assert_eq!(output.capacity(), 0);
    }
}
