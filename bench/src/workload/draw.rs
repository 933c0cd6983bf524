//! Choosing keys and elements.

use std::ops::Range;

use anyhow::Result;
use rand::Rng;
use rand::rngs::SmallRng;
use rand_distr::weighted::WeightedAliasIndex;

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
    Zipf(Zipf),
}

impl Draw {
    pub fn new(order: Order, count: u64) -> Result<Self> {
        Ok(match order {
            Order::Sequential => Self::Sequential { count, next: 0 },
            Order::Uniform => Self::Uniform { count },
            Order::Zipf(exponent) => Self::Zipf(Zipf::new(count, exponent)?),
        })
    }

    #[inline(always)]
    pub fn next(&mut self, rng: &mut SmallRng) -> u64 {
        match self {
            Self::Sequential { count, next } => std::mem::replace(next, (*next + 1) % *count),
            Self::Uniform { count } => rng.random_range(0..*count),
            Self::Zipf(zipf) => zipf.next(rng),
        }
    }
}

/// Picks a band of ranks from a table, then any rank in it. A band spans 1% of its first rank,
/// so each rank's share is right to half a percent at exponent 1. Exact sampling would cost
/// more than all the rest of a request.
pub struct Zipf {
    bands: Vec<Range<u64>>,
    lottery: WeightedAliasIndex<f32>,
    count: u64,
    /// Coprime to the count.
    stride: u64,
}

impl Zipf {
    fn new(count: u64, exponent: f64) -> Result<Self> {
        const PRIME_ABOVE_ANY_COUNT: u64 = (1 << 61) - 1;
        let band =
            |first: u64| (first <= count).then(|| first..(first + 1 + first / 100).min(count + 1));
        let bands: Vec<_> = std::iter::successors(band(1), |last| band(last.end)).collect();
        let weight = |band: &Range<u64>| {
            let middle = (band.start + band.end - 1) as f64 / 2.0;
            ((band.end - band.start) as f64 / middle.powf(exponent)) as f32
        };
        let lottery = WeightedAliasIndex::new(bands.iter().map(weight).collect())?;
        Ok(Self { bands, lottery, count, stride: PRIME_ABOVE_ANY_COUNT % count })
    }

    fn next(&self, rng: &mut SmallRng) -> u64 {
        let band = self.bands[rng.sample(&self.lottery)].clone();
        // Without the stride, the hot keys would be those loaded first, side by side in memory.
        (u128::from(rng.random_range(band)) * u128::from(self.stride) % u128::from(self.count))
            as u64
    }
}

/// A number's last twelve decimal digits, as text that stays in registers.
#[derive(Clone, Copy)]
pub struct Digits {
    pub first: [u8; 4],
    pub last: [u8; 8],
}

impl Digits {
    #[inline(always)]
    pub fn of(number: u64) -> Self {
        const SPLIT: u64 = 100_000_000;
        let [_, _, _, _, first @ ..] = eight_digits(number / SPLIT % 10_000);
        Self { first, last: eight_digits(number % SPLIT) }
    }

    /// Fills `target` with as many of the last digits as fit.
    #[inline(always)]
    pub fn write(self, target: &mut [u8]) {
        match target.split_last_chunk_mut() {
            Some((first, last)) => {
                *last = self.last;
                match first.first_chunk_mut() {
                    // A copy of known size is a move, not a call.
                    Some(whole) => *whole = self.first,
                    None => first.copy_from_slice(&self.first[4 - first.len()..]),
                }
            }
            None => target.copy_from_slice(&self.last[8 - target.len()..]),
        }
    }
}

/// Splits a word into lanes of four digits, then two, then one, dividing all lanes at once.
#[inline(always)]
fn eight_digits(number: u64) -> [u8; 8] {
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | ((fours - hundreds * 100) << 16);
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    let ones = tens | ((twos - tens * 10) << 8);
    (ones | u64::from_le_bytes(*b"00000000")).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn digits_are_zero_padded_decimal() {
        for number in (0..10_000).map(|quad| quad * 100_010_001).chain([123_456_789_012]) {
            for width in 1..=12 {
                let mut text = vec![0; width];
                Digits::of(number).write(&mut text);
                assert_eq!(text, format!("{number:012}").as_bytes()[12 - width..]);
            }
        }
    }

    #[test]
    fn zipf_gives_the_hottest_keys_their_share() {
        const KEYS: usize = 10_000;
        let (mut rng, mut hits) = (SmallRng::seed_from_u64(1), vec![0.0; KEYS]);
        let mut draw = Draw::new(Order::Zipf(0.99), KEYS as u64).unwrap();
        (0..500_000).for_each(|_| hits[draw.next(&mut rng) as usize] += 1.0 / 500_000.0);
        hits.sort_by(|a, b| f64::total_cmp(b, a));
        let mass = |ranks: usize| (1..=ranks).map(|rank| (rank as f64).powf(-0.99)).sum::<f64>();
        for top in [1, 10, 1000] {
            let (share, expected) = (hits[..top].iter().sum::<f64>(), mass(top) / mass(KEYS));
            assert!((share - expected).abs() < 0.005, "top {top}: {share} for {expected}");
        }
    }
}
