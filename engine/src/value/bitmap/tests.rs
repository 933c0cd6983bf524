use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::*;

fn bit(bytes: &[u8], index: u64) -> bool {
    bytes.get(index as usize / 8).is_some_and(|byte| byte << (index % 8) >= 0x80)
}

#[test]
fn ranges_are_counted_and_searched_to_the_bit() {
    let mut rng = SmallRng::seed_from_u64(1);
    for round in 0..400 {
        let mut bytes = vec![[0, 0xff][round % 2]; [2, 5, 400][round % 3]];
        let len = bytes.len();
        bytes[rng.random_range(0..len)] = rng.random();
        let bits = rng.random_range(0..len as u64 * 4)..rng.random_range(0..=len as u64 * 8);
        let having =
            |wanted| bits.clone().filter(|&index| bit(&bytes, index) == wanted).collect::<Vec<_>>();
        assert_eq!(count(&bytes, bits.clone()), having(true).len() as u64);
        for wanted in [false, true] {
            assert_eq!(position(&bytes, bits.clone(), wanted), having(wanted).first().copied());
        }
    }
}

#[test]
fn operations_follow_their_truth_tables() {
    use Operation::*;
    let mut rng = SmallRng::seed_from_u64(2);
    let sources =
        [4100, 3, 4200, 700].map(|len| (0..len).map(|_| rng.random()).collect::<Vec<u8>>());
    let sources = sources.each_ref().map(Vec::as_slice);
    for operation in [And, Or, Xor, Not, Diff, Diff1, AndOr, One] {
        let sources = if operation == Not { &sources[2..3] } else { &sources };
        let result = combine(operation, sources);
        assert_eq!(result.len(), 4200);
        for index in (0..4200 * 8).step_by(3) {
            let first = bit(sources[0], index);
            let set = sources.iter().filter(|source| bit(source, index)).count();
            let expected = match operation {
                And => set == 4,
                Or => set > 0,
                Xor => set % 2 == 1,
                Not => !first,
                Diff => first && set == 1,
                Diff1 => !first && set > 0,
                AndOr => first && set > 1,
                One => set == 1,
            };
            assert_eq!(bit(&result, index), expected, "{operation:?} at {index}");
        }
    }
}

#[test]
fn a_field_changes_only_its_own_bits() {
    let mut rng = SmallRng::seed_from_u64(3);
    for (offset_bits, width_bits) in
        (0..9).flat_map(|offset| (1..=64).map(move |width| (offset, width)))
    {
        let field = Field { offset_bits, width_bits, is_signed: width_bits == 64 || rng.random() };
        let (before, number) = rng.random::<([u8; 10], i64)>();
        let mut after = before;
        field.set(&mut after, number);
        assert_eq!(Some(field.get(&after)), field.fit(number.into(), Overflow::Wrap));
        for index in 0..80 {
            let from_end = (offset_bits + u64::from(width_bits) - 1)
                .checked_sub(index)
                .filter(|_| index >= offset_bits);
            assert_eq!(
                bit(&after, index),
                from_end.map_or(bit(&before, index), |shift| number >> shift & 1 == 1)
            );
        }
    }
}

#[test]
fn overflow_wraps_saturates_or_fails() {
    for (is_signed, width_bits, number, fits) in [
        (true, 8, 127, [Some(127); 3]),
        (true, 8, 128, [Some(-128), Some(127), None]),
        (false, 2, -1, [Some(3), Some(0), None]),
        (true, 64, i128::from(i64::MIN) - 1, [Some(i64::MAX), Some(i64::MIN), None]),
    ] {
        let field = Field { offset_bits: 0, width_bits, is_signed };
        assert_eq!(
            [Overflow::Wrap, Overflow::Saturate, Overflow::Fail].map(|how| field.fit(number, how)),
            fits
        );
    }
}

#[test]
fn long_strings_are_counted_exactly() {
    let mut rng = SmallRng::seed_from_u64(4);
    for len in [1025, 1026, 1027, 5000, 70_001] {
        let bytes: Vec<u8> = (0..len).map(|_| rng.random()).collect();
        let expected: u32 = bytes.iter().map(|byte| byte.count_ones()).sum();
        assert_eq!(count(&bytes, 0..len * 8), expected.into());
        assert_eq!(count(&vec![0xff; len as usize], 0..len * 8), len * 8);
    }
}
