use std::collections::{BTreeMap, HashMap};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::Table;

fn key(number: u32) -> Vec<u8> {
    format!("member:{number:09}").into_bytes()
}

fn filled(seed: u64, len: u32) -> Table {
    let mut table = Table::with_seed(seed);
    (0..len).for_each(|number| assert!(table.insert(&key(number), b"")));
    table
}

fn check(table: &Table, model: &BTreeMap<Vec<u8>, Vec<u8>>) {
    assert_eq!((table.len(), table.iter().count()), (model.len(), model.len()));
    for (key, value) in table.iter() {
        assert_eq!(model[key], value);
        assert_eq!(table.get_pair(key), Some((key, value)));
    }
    let bytes: usize = table.directory.iter_from(0).map(|(_, segment)| segment.bytes()).sum();
    assert_eq!(table.segment_bytes, bytes);
}

#[test]
fn agrees_with_a_map_while_it_grows_and_shrinks() {
    for (seed, max_value_bytes) in [(1, 1), (2, 20), (3, 238), (4, 600)] {
        let mut rng = SmallRng::seed_from_u64(seed);
        let (mut table, mut model) = (Table::with_seed(seed), BTreeMap::new());
        for insert_chance in [0.9, 0.02, 0.6, 0.0] {
            for _ in 0..12_000 {
                let number = rng.random_range(0..3000);
                let key = if number == 0 { Vec::new() } else { key(number) };
                assert_eq!(table.get(&key), model.get(&key).map(Vec::as_slice));
                if rng.random_bool(insert_chance) {
                    let value = vec![rng.random(); rng.random_range(0..max_value_bytes)];
                    assert_eq!(table.insert(&key, &value), model.insert(key, value).is_none());
                } else {
                    assert_eq!(table.remove(&key), model.remove(&key).is_some());
                }
            }
            check(&table, &model);
            check(&table.clone(), &model);
        }
    }
}

#[test]
fn a_scan_visits_each_lasting_key_once() {
    for seed in 0..4 {
        let mut table = filled(seed, 300);
        let (mut visits, mut cursor) = (HashMap::new(), 0);
        for step in 0.. {
            cursor = table.scan(cursor, 150 >> (step % 8), |key, _| {
                *visits.entry(key.to_vec()).or_insert(0) += 1
            });
            if cursor == 0 {
                break;
            }
            for number in (1000..5000).filter(|_| step < 12) {
                assert!(if step % 2 == 0 {
                    table.insert(&key(number), b"")
                } else {
                    table.remove(&key(number))
                });
            }
        }
        assert!((0..300).all(|number| visits[&key(number)] == 1));
    }
}

#[test]
fn picks_are_fair_even_in_a_lopsided_table() {
    let mut rng = SmallRng::seed_from_u64(5);
    let mut lopsided = filled(5, 20_000);
    let doomed: Vec<_> = lopsided.iter().take(19_300).map(|(key, _)| key.to_vec()).collect();
    doomed.iter().for_each(|key| assert!(lopsided.remove(key)));
    for table in [filled(5, 10), filled(5, 2050), lopsided] {
        let mut picks = HashMap::new();
        for _ in 0..table.len() * 40 {
            *picks.entry(table.random(&mut rng).expect("not empty").0).or_insert(0.0) += 1.0;
        }
        let len = table.len() as f64;
        let chi_squared: f64 =
            picks.values().map(|picks: &f64| (picks - 40.0).powi(2) / 40.0).sum();
        assert_eq!(picks.len(), table.len());
        assert!(chi_squared < len + 5.0 * (2.0 * len).sqrt(), "{chi_squared} for {len} entries");
    }
    assert_eq!(Table::default().random(&mut rng), None);
}

#[test]
fn picks_follow_every_change() {
    let (mut table, mut rng) = (filled(6, 1000), SmallRng::seed_from_u64(6));
    while let Some((picked, _)) = (0..5).filter_map(|_| table.random(&mut rng)).last() {
        let picked = picked.to_vec();
        assert!(table.remove(&picked));
    }
    assert!(table.is_empty());
}

#[test]
fn entries_of_one_size_take_the_room_of_removed_ones() {
    let mut table = filled(8, 100);
    let bytes = table.bytes();
    for _ in 0..50 {
        (10..20).for_each(|number| assert!(table.remove(&key(number))));
        (10..20).for_each(|number| assert!(table.insert(&key(number), &[])));
        assert_eq!(table.bytes(), bytes);
    }
}

#[test]
fn memory_follows_the_entries() {
    let mut table = filled(7, 50_000);
    assert!(table.bytes() < 50_000 * 27, "{}", table.bytes());
    let mut doomed = table.clone();
    assert!(std::iter::repeat_with(|| doomed.shed()).position(|done| done) > Some(2));
    assert!(doomed.bytes() < 256);
    (100..50_000).for_each(|number| assert!(table.remove(&key(number))));
    assert!(table.bytes() < 16 << 10, "{}", table.bytes());
}
