//! Choosing keys and elements.

use anyhow::Result;
use rand::Rng;
use rand::rngs::SmallRng;
use rand_distr::Zipf;

/// As many keys or elements as twelve digits can name.
pub const MAX_COUNT: u64 = 1_000_000_000_000;

#[derive(Clone, Copy)]
pub enum Order {
    Sequential,
    Uniform,
    /// With this exponent.
    Zipf(f64),
}

/// A source of numbers below a count.
pub enum Draw {
    Sequential { count: u64, next: u64 },
    Uniform { count: u64 },
    Zipf { count: u64, ranks: Zipf<f64> },
}

impl Draw {
    pub fn new(order: Order, count: u64) -> Result<Self> {
        Ok(match order {
            Order::Sequential => Self::Sequential { count, next: 0 },
            Order::Uniform => Self::Uniform { count },
            Order::Zipf(exponent) => {
                Self::Zipf { count, ranks: Zipf::new(count as f64, exponent)? }
            }
        })
    }

    #[inline]
    pub fn next(&mut self, rng: &mut SmallRng) -> u64 {
        match self {
            Self::Sequential { count, next } => std::mem::replace(next, (*next + 1) % *count),
            Self::Uniform { count } => rng.random_range(0..*count),
            Self::Zipf { count, ranks } => scatter(rng.sample(*ranks) as u64, *count),
        }
    }
}

/// Permutes the ranks, or the hot keys would be those loaded first, side by side in memory.
fn scatter(rank: u64, count: u64) -> u64 {
    const PRIME_ABOVE_ANY_COUNT: u128 = (1 << 61) - 1;
    (u128::from(rank) * PRIME_ABOVE_ANY_COUNT % u128::from(count)) as u64
}

/// `number` as twelve decimal digits.
#[inline]
pub fn digits(number: u64) -> [u8; 12] {
    static QUADS: [[u8; 4]; 10_000] = {
        let mut quads = [[0; 4]; 10_000];
        let mut n = 0;
        while n < quads.len() {
            let digits =
                [(n / 1000) as u8, (n / 100 % 10) as u8, (n / 10 % 10) as u8, (n % 10) as u8];
            quads[n] = (u32::from_le_bytes(digits) | u32::from_le_bytes(*b"0000")).to_le_bytes();
            n += 1;
        }
        quads
    };
    let quad = |unit: u64| &QUADS[(number / unit % 10_000) as usize];
    let mut text = [0; 12];
    text[..4].copy_from_slice(quad(100_000_000));
    text[4..8].copy_from_slice(quad(10_000));
    text[8..].copy_from_slice(quad(1));
    text
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn digits_are_zero_padded_decimal() {
        for number in [0, 7, 10_000, 123_456_789_012, MAX_COUNT - 1] {
            assert_eq!(digits(number), format!("{number:012}").as_bytes());
        }
    }

    #[test]
    fn zipf_reaches_every_key_with_harmonic_weights() {
        let (mut rng, mut hits) = (SmallRng::seed_from_u64(1), [0; 4]);
        let mut draw = Draw::new(Order::Zipf(1.0), 4).unwrap();
        (0..100_000).for_each(|_| hits[draw.next(&mut rng) as usize] += 1);
        hits.sort_unstable();
        for (hits, expected) in hits.into_iter().zip([12_000i32, 16_000, 24_000, 48_000]) {
            assert!(expected.abs_diff(hits) < 1000, "{hits} for {expected}");
        }
    }
}
