//! From an element to its register, and from registers to a count.

use super::{REGISTERS, Registers};

const INDEX_BITS: u32 = REGISTERS.ilog2();
const RANK_BITS: usize = 64 - INDEX_BITS as usize;

/// The register that `element` falls in, and the rank that it has there.
pub(super) fn observe(element: &[u8]) -> (usize, u8) {
    let hash = murmur64a(element);
    let rank = (hash >> INDEX_BITS | 1 << RANK_BITS).trailing_zeros() + 1;
    (hash as usize % REGISTERS, rank as u8)
}

/// Austin Appleby's MurmurHash64A, with the seed that the format fixes.
fn murmur64a(bytes: &[u8]) -> u64 {
    const SEED: u64 = 0xadc8_3b19;
    const FACTOR: u64 = 0xc6a4_a793_5bd1_e995;
    let fold = |word: u64| word ^ word >> 47;
    let (words, tail) = bytes.as_chunks();
    let mut hash = SEED ^ (bytes.len() as u64).wrapping_mul(FACTOR);
    for &word in words {
        let mixed = fold(u64::from_le_bytes(word).wrapping_mul(FACTOR)).wrapping_mul(FACTOR);
        hash = (hash ^ mixed).wrapping_mul(FACTOR);
    }
    if !tail.is_empty() {
        let word = tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        hash = (hash ^ word).wrapping_mul(FACTOR);
    }
    fold(fold(hash).wrapping_mul(FACTOR))
}

/// How many registers have each rank.
pub(super) type Histogram = [u32; 64];

pub(super) fn histogram(registers: &Registers) -> Histogram {
    // Neighbours often have the same rank: with a tally each, their additions need not take turns.
    let mut tallies = [[0; 64]; 8];
    for ranks in registers.as_chunks::<8>().0 {
        tallies.iter_mut().zip(ranks).for_each(|(tally, rank)| tally[usize::from(rank & 63)] += 1);
    }
    std::array::from_fn(|rank| tallies.iter().map(|tally| tally[rank]).sum())
}

/// Otmar Ertl's improved estimator, from "New cardinality estimation algorithms for HyperLogLog
/// sketches". The order of the operations decides the rounding, and so the last digit.
pub(super) fn estimate(histogram: &Histogram) -> u64 {
    const ALPHA: f64 = 0.5 / std::f64::consts::LN_2;
    let registers = REGISTERS as f64;
    let saturated = registers * tau((registers - f64::from(histogram[RANK_BITS + 1])) / registers);
    let ranked = histogram[1..=RANK_BITS]
        .iter()
        .rfold(saturated, |sum, &count| (sum + f64::from(count)) * 0.5);
    let sum = ranked + registers * sigma(f64::from(histogram[0]) / registers);
    (ALPHA * registers * registers / sum).round() as i64 as u64
}

/// The correction for registers that are still zero.
fn sigma(share: f64) -> f64 {
    if share == 1.0 {
        return f64::INFINITY;
    }
    let (mut power, mut weight) = (share, 0.5);
    converge(share, || {
        power *= power;
        weight *= 2.0;
        power * weight
    })
}

/// The correction for registers that can rise no further.
fn tau(share: f64) -> f64 {
    if share == 0.0 || share == 1.0 {
        return 0.0;
    }
    let (mut root, mut weight) = (share, 1.0);
    let sum = converge(1.0 - share, || {
        root = root.sqrt();
        weight *= 0.5;
        -(1.0 - root).powi(2) * weight
    });
    sum / 3.0
}

/// Adds terms to `sum` until one changes nothing.
fn converge(mut sum: f64, mut term: impl FnMut() -> f64) -> f64 {
    loop {
        let next = sum + term();
        if next == sum {
            return sum;
        }
        sum = next;
    }
}
