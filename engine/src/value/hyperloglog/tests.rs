use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::*;

fn sketch_of(numbers: std::ops::Range<u32>, max_sparse_bytes: usize) -> Vec<u8> {
    let mut string = EMPTY.to_vec();
    for element in numbers.map(|number| number.to_string()) {
        add(&mut string, element.as_bytes(), max_sparse_bytes).unwrap();
    }
    string
}

fn registers(string: &[u8]) -> Registers {
    Union::of(Sketch::new(string).unwrap()).unwrap().registers
}

#[test]
fn bytes_are_those_of_redis() {
    let mut string = EMPTY.to_vec();
    for element in [b"a", b"b", b"c"] {
        assert_eq!(add(&mut string, element, 3000), Ok(true));
    }
    assert_eq!(string, b"HYLL\x01\0\0\0\0\0\0\0\0\0\0\x80`\xf3\x80P\xb1\x84K\xfb\x80BZ");
    assert_eq!(Sketch(&string).count(), Ok(3));
}

#[test]
fn both_forms_give_the_same_close_count() {
    for len in [1, 100, 1500, 50_000] {
        let [sparse, dense] = [3000, 0].map(|max_bytes| sketch_of(0..len, max_bytes));
        assert_eq!(Sketch(&sparse).is_dense(), len > 1500);
        assert_eq!(registers(&sparse), registers(&dense));
        let count = Sketch(&sparse).count().unwrap();
        assert_eq!(Sketch(&dense).count(), Ok(count));
        assert!(count.abs_diff(len.into()) <= u64::from(len) / 40, "{count} for {len}");
    }
}

#[test]
fn a_union_equals_the_sketch_of_everything() {
    for len in [10, 600, 1200] {
        let [mut left, right] = [0..len, len..2 * len].map(|numbers| sketch_of(numbers, 3000));
        let mut union = Union::of(Sketch(&left)).unwrap();
        union.include(Sketch(&right)).unwrap();
        union.store(&mut left, 3000).unwrap();
        let whole = sketch_of(0..2 * len, 3000);
        assert_eq!(registers(&left), registers(&whole));
        assert_eq!(Sketch(&left).is_dense(), Sketch(&whole).is_dense());
    }
}

#[test]
fn damaged_runs_are_reported() {
    let (mut rng, whole) = (SmallRng::seed_from_u64(1), sketch_of(0..20, 3000));
    let mut reports = 0;
    for _ in 0..300 {
        let mut string = whole.clone();
        string[rng.random_range(HEADER_BYTES..whole.len())] = rng.random();
        string.truncate(whole.len() - rng.random_range(0..2));
        let is_corrupt = Sketch(&string).count().is_err();
        assert_eq!(Union::of(Sketch(&string)).is_err(), is_corrupt);
        assert!(add(&mut string, &rng.random::<[u8; 4]>(), 40).is_ok() || is_corrupt);
        reports += usize::from(is_corrupt);
    }
    assert!(reports > 200);
}
