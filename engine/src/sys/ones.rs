//! Counting the set bits of many bytes.
#![allow(unsafe_code)]

/// How many bits of `bytes` are set.
pub fn count_ones(bytes: &[u8]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
        // SAFETY: the processor has just been found to have these instructions.
        return unsafe { in_vectors(bytes) };
    }
    in_words(bytes)
}

#[inline(always)]
fn in_words(bytes: &[u8]) -> u64 {
    let (words, tail) = bytes.as_chunks();
    let in_words = words.iter().map(|word| u64::from_ne_bytes(*word).count_ones());
    in_words.chain(tail.iter().map(|byte| byte.count_ones())).map(u64::from).sum()
}

/// Harley and Seal's method: rows are added up bit by bit, as on paper, so that only the carries of
/// every sixteenth have to be counted. The compiler does not reliably find these vectors itself.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,popcnt")]
fn in_vectors(bytes: &[u8]) -> u64 {
    use std::arch::x86_64::{
        __m256i, _mm256_and_si256, _mm256_or_si256, _mm256_setzero_si256, _mm256_xor_si256,
    };
    use std::mem::transmute;

    let add = |digit: &mut __m256i, left, right| {
        let (before, odd) = (*digit, _mm256_xor_si256(left, right));
        *digit = _mm256_xor_si256(before, odd);
        _mm256_or_si256(_mm256_and_si256(left, right), _mm256_and_si256(before, odd))
    };
    // SAFETY: any 32 bytes are a vector.
    let load = |row| unsafe { transmute::<[u8; 32], __m256i>(row) };
    // SAFETY: and the other way round.
    let count = |vector| in_words(&unsafe { transmute::<__m256i, [u8; 32]>(vector) });

    let (blocks, rest) = bytes.as_chunks::<512>();
    let ([mut ones, mut twos, mut fours, mut eights], mut sixteens) =
        ([_mm256_setzero_si256(); 4], 0);
    for block in blocks {
        let rows = block.as_chunks().0;
        macro_rules! add_four_rows {
            ($first:literal) => {{
                let left = add(&mut ones, load(rows[$first]), load(rows[$first + 1]));
                let right = add(&mut ones, load(rows[$first + 2]), load(rows[$first + 3]));
                add(&mut twos, left, right)
            }};
        }
        let left = add(&mut fours, add_four_rows!(0), add_four_rows!(4));
        let right = add(&mut fours, add_four_rows!(8), add_four_rows!(12));
        sixteens += count(add(&mut eights, left, right));
    }
    let digits = if blocks.is_empty() { &[][..] } else { &[eights, fours, twos, ones] };
    digits.iter().fold(sixteens, |higher, digit| higher * 2 + count(*digit)) + in_words(rest)
}
