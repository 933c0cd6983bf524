use std::collections::VecDeque;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::*;

fn element(rng: &mut SmallRng, longest: usize) -> Vec<u8> {
    let length = match rng.random_range(0..100) {
        0 => rng.random_range(0..=longest),
        1..30 => rng.random_range(0..=longest.min(300)),
        _ => longest.min(100),
    };
    vec![rng.random_range(0..4); length]
}

/// Applies one random change to both.
fn step(rng: &mut SmallRng, list: &mut Value<List>, model: &mut VecDeque<Vec<u8>>, longest: usize) {
    let end = if rng.random() { End::Left } else { End::Right };
    let (element, len) = (element(rng, longest), model.len());
    match rng.random_range(0..1000) {
        0..600 => {
            list.push(end, &element);
            model.insert(end.span(0, len).start, element);
        }
        600..750 => {
            let index = rng.random_range(0..=len);
            list.insert(index, &element);
            model.insert(index, element);
        }
        750..850 if len > 0 => {
            let index = rng.random_range(0..len);
            list.set(index, &element);
            model[index] = element;
        }
        850..950 if len > 0 => {
            list.trim(end, 1);
            model.remove(end.index(0, len));
        }
        950..953 => {
            let count = rng.random_range(0..=len);
            list.cut(end, count).inspect(List::check);
            model.drain(end.span(count, len));
        }
        953.. => {
            let most = if rng.random_ratio(1, 8) { usize::MAX } else { rng.random_range(1..4) };
            let indices = (0..len).map(|nth| end.index(nth, len));
            let mut found: Vec<_> = indices.filter(|at| model[*at] == element).take(most).collect();
            assert_eq!(list.remove(end, &element, most), found.len());
            found.sort_unstable();
            found.iter().rev().for_each(|index| drop(model.remove(*index)));
        }
        _ => {}
    }
}

#[test]
fn behaves_like_a_deque() {
    for seed in 0..12 {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let (mut list, mut model) = (Value::<List>::default(), VecDeque::new());
        for _ in 0..2500 {
            step(rng, &mut list, &mut model, [3, 100, 20_000][seed as usize % 3]);
            match &list {
                Value::Packed(bytes) => assert_eq!(bytes.is_empty(), model.is_empty()),
                Value::Large(large) => large.check(),
            }
            let (view, skip) = (list.view(), rng.random_range(0..=model.len()));
            assert_eq!(view.len(), model.len(), "seed {seed}");
            assert!(view.walk(End::Left, skip).eq(model.iter().skip(skip)), "seed {seed}");
            assert!(view.walk(End::Right, skip).eq(model.iter().rev().skip(skip)), "seed {seed}");
        }
    }
}

fn filled(end: End, len: usize, element: &[u8]) -> Value<List> {
    let mut list = Value::<List>::default();
    (0..len).for_each(|_| list.push(end, element));
    list
}

#[test]
fn long_lists_waste_little_and_are_freed_in_slices() {
    // An element of 2,100 bytes has a chunk to itself, which the allocator rounds up to 2,560.
    let cases =
        [(End::Left, 16, 100_000, 19), (End::Right, 2300, 1000, 19), (End::Right, 2100, 1000, 20)];
    for (end, length, len, sixteenths) in cases {
        let Value::Large(mut list) = filled(end, len, &vec![b'x'; length]) else { panic!() };
        assert!(list.bytes() < len * length * sixteenths / 16, "{} bytes", list.bytes());
        list.copy().check();
        assert!((0..).take_while(|_| !list.shed()).count() > 4);
    }
}

#[test]
fn a_drained_list_is_packed_again() {
    let mut list = filled(End::Right, 1000, b"element");
    list.trim(End::Left, 995);
    assert!(matches!(list, Value::Packed(_)));
}

#[test]
fn the_encoding_changes_where_redis_changes_it() {
    let name = |len, size| {
        let limits = Limits { list_max_listpack_size: size, ..Limits::default() };
        List::encoding(filled(End::Right, len, b"sixteen bytes...").view(), &limits)
    };
    assert_eq!([name(454, -2), name(455, -2)], ["listpack", "quicklist"]);
    assert_eq!([name(128, 128), name(129, 128)], ["listpack", "quicklist"]);
}
