//! The longest common subsequence of two strings, 64 cells of the classic table at a time.
//!
//! Along a row of that table the length rises by 0 or 1, so a row is a string of bits, and the next
//! follows from it by one long addition (Crochemore, Iliopoulos, Pinzon and Reid).

/// Bytes that the two strings share, side by side in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match {
    /// Where they start in the first string.
    pub first_start: usize,
    /// Where they start in the second.
    pub second_start: usize,
    /// How many they are.
    pub len: usize,
}

/// The rows of the table, one after another. A clear bit marks a column where the length rises.
struct Rows {
    /// For each distinct byte of the second string, the columns that have it. The first is empty.
    masks: Vec<u64>,
    mask_numbers: [usize; 256],
    row: Vec<u64>,
}

impl Rows {
    fn new(second: &[u8]) -> Self {
        let words = second.len().div_ceil(64);
        let mut rows =
            Self { masks: vec![0; words], mask_numbers: [0; 256], row: vec![u64::MAX; words] };
        for (column, &byte) in second.iter().enumerate() {
            let number = &mut rows.mask_numbers[usize::from(byte)];
            if *number == 0 {
                *number = rows.masks.len() / words;
                rows.masks.resize(rows.masks.len() + words, 0);
            }
            rows.masks[*number * words + column / 64] |= 1 << (column % 64);
        }
        rows
    }

    fn advance(&mut self, byte: u8) -> &[u64] {
        let mask = &self.masks[self.mask_numbers[usize::from(byte)] * self.row.len()..];
        let mut carry = false;
        for (word, mask) in self.row.iter_mut().zip(mask) {
            let sum;
            (sum, carry) = word.carrying_add(*word & mask, carry);
            *word = sum | *word & !mask;
        }
        &self.row
    }
}

/// The length of the subsequence, which takes no table.
pub fn len(first: &[u8], second: &[u8]) -> usize {
    // The masks grow with the string that gives the columns.
    let (longer, shorter) =
        if first.len() < second.len() { (second, first) } else { (first, second) };
    let mut rows = Rows::new(shorter);
    longer.iter().for_each(|&byte| _ = rows.advance(byte));
    rows.row.iter().map(|word| word.count_zeros() as usize).sum()
}

/// The subsequence that Redis would choose, as its longest unbroken parts, last first.
pub fn matches(first: &[u8], second: &[u8]) -> Vec<Match> {
    let (mut rows, words) = (Rows::new(second), second.len().div_ceil(64));
    let mut table = Vec::with_capacity(first.len() * words);
    first.iter().for_each(|&byte| table.extend_from_slice(rows.advance(byte)));

    let mut found = Vec::new();
    let (mut first_end, mut second_end) = (first.len(), second.len());
    while first_end > 0 && second_end > 0 {
        let pairs = first[..first_end].iter().rev().zip(second[..second_end].iter().rev());
        let len = pairs.take_while(|(left, right)| left == right).count();
        let (row, column) = (first_end - 1, second_end - 1);
        if len > 0 {
            (first_end, second_end) = (first_end - len, second_end - len);
            found.push(Match { first_start: first_end, second_start: second_end, len });
        } else if table[row * words + column / 64] >> (column % 64) & 1 == 0 {
            first_end -= 1;
        } else {
            second_end -= 1;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn len_by_the_book(first: &[u8], second: &[u8]) -> usize {
        let mut row = vec![0; second.len() + 1];
        for left in first {
            let above = row.clone();
            for (column, right) in second.iter().enumerate() {
                row[column + 1] = (above[column] + usize::from(left == right))
                    .max(above[column + 1])
                    .max(row[column]);
            }
        }
        row[second.len()]
    }

    #[test]
    fn agrees_with_the_classic_table() {
        let mut rng = SmallRng::seed_from_u64(1);
        for _ in 0..200 {
            let letters = rng.random_range(1..20);
            let [first, second]: [Vec<u8>; 2] = std::array::from_fn(|_| {
                (0..rng.random_range(0..150)).map(|_| rng.random_range(0..letters)).collect()
            });
            let (expected, found) = (len_by_the_book(&first, &second), matches(&first, &second));
            assert_eq!(len(&first, &second), expected);
            assert_eq!(found.iter().map(|part| part.len).sum::<usize>(), expected);
            for part in found {
                assert_eq!(
                    first[part.first_start..][..part.len],
                    second[part.second_start..][..part.len]
                );
            }
        }
    }
}
