use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::{Hash, Lifetime};
use crate::value::{Limits, MAX_PACKED_BYTES, Object, Pool, Type, Value};

type Model = BTreeMap<Vec<u8>, (Vec<u8>, Option<u64>)>;

fn expire(hash: &mut Value<Hash>, model: &mut Model, now_ms: u64) {
    if let Value::Large(large) = hash {
        let mut removed = 0;
        large.expire_members(now_ms, 3, &mut |name| {
            assert!(model.remove(name).unwrap().1.unwrap() < now_ms);
            removed += 1;
        });
        assert!(removed == 3 || large.next_deadline_ms().is_none_or(|next_ms| next_ms >= now_ms));
    }
}

fn check_live(hash: &Value<Hash>, model: &Model, now_ms: u64, rng: &mut SmallRng) {
    let (live, mut names) = (hash.view().at(now_ms), BTreeSet::new());
    for (name, (value, deadline_ms)) in model {
        let has_expired = deadline_ms.is_some_and(|deadline_ms| deadline_ms < now_ms);
        assert_eq!(
            (live.value(name), live.hides(name)),
            ((!has_expired).then_some(&value[..]), has_expired)
        );
        names.extend((!has_expired).then_some(&name[..]));
    }
    assert_eq!(live.size(), names.len());
    assert_eq!(live.items().map(|field| field.name).collect::<BTreeSet<_>>(), names);
    assert!(live.random(rng).map_or(names.is_empty(), |field| names.contains(field.name)));
    live.scan(0, usize::MAX, |field| assert!(names.remove(field.name)));
    assert!(names.is_empty());
}

fn check(hash: &Value<Hash>, model: &Model) {
    let fields = hash.view().fields();
    let found: Model =
        fields.map(|field| (field.name.into(), (field.value.into(), field.deadline_ms))).collect();
    assert_eq!((&found, hash.view().len()), (model, model.len()));
    let earliest_ms = model.values().filter_map(|field| field.1).min();
    match hash {
        Value::Packed(bytes) => {
            assert!(earliest_ms.is_none() && bytes.len() <= MAX_PACKED_BYTES);
            assert_eq!(bytes.is_empty(), model.is_empty());
        }
        Value::Large(large) => {
            assert!(
                earliest_ms
                    .is_none_or(|earliest_ms| large.next_deadline_ms().unwrap() <= earliest_ms)
            );
        }
    }
}

#[test]
fn agrees_with_a_map_in_every_form() {
    let mut encodings = BTreeSet::new();
    for seed in 0..12 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let names = [3, 40, 300][seed as usize % 3];
        let deadline_chance = [0.0, 0.3][seed as usize % 2];
        let limits = Limits {
            hash_max_listpack_entries: if seed < 6 { 512 } else { 20 },
            hash_max_listpack_value: 300,
            ..Limits::default()
        };
        let (mut hash, mut model) = (Value::<Hash>::default(), Model::new());
        for now_ms in 0..600 {
            let name =
                format!("{:0>1$}", rng.random_range(0..names), seed as usize * 14).into_bytes();
            let value = vec![rng.random(); rng.random_range(0..300)];
            let deadline_ms =
                rng.random_bool(deadline_chance).then(|| now_ms + rng.random_range(0..50));
            let old = model.get(&name).cloned();
            assert_eq!(
                hash.view().get(&name).map(|field| (field.value.to_vec(), field.deadline_ms)),
                old
            );
            match rng.random_range(0..5) {
                0 => assert_eq!(hash.remove(&name), model.remove(&name).is_some()),
                1 if deadline_chance > 0.0 => {
                    let found = hash.set_deadline_if(&name, deadline_ms, |_| true);
                    assert_eq!(found.is_some(), old.is_some());
                    model.entry(name).and_modify(|field| field.1 = deadline_ms);
                }
                2 => {
                    assert_eq!(hash.set(&name, &value, Lifetime::Keep, &limits), old.is_none());
                    model.insert(name, (value, old.and_then(|old| old.1)));
                }
                _ => {
                    assert_eq!(
                        hash.set(&name, &value, Lifetime::Until(deadline_ms), &limits),
                        old.is_none()
                    );
                    model.insert(name, (value, deadline_ms));
                }
            }
            if now_ms % 20 == 0 {
                check_live(&hash, &model, now_ms, &mut rng);
                expire(&mut hash, &mut model, now_ms);
                check(&hash, &model);
            }
        }
        encodings.insert((Hash::encoding(hash.view(), &limits), matches!(hash, Value::Large(_))));
    }
    let all = [("listpack", false), ("listpack", true), ("listpackex", true), ("hashtable", true)];
    assert_eq!(encodings, all.into());
}

#[test]
fn a_small_hash_keeps_its_order() {
    let mut hash = Value::<Hash>::default();
    for (name, value) in [("c", "1"), ("a", "2"), ("b", "3"), ("c", "longer"), ("a", "")] {
        hash.set(name.as_bytes(), value.as_bytes(), Lifetime::ENDLESS, &Limits::default());
    }
    let text: Vec<u8> =
        hash.view().fields().flat_map(|field| [field.name, field.value].concat()).collect();
    assert_eq!(text, b"clongerab3");
}

#[test]
fn a_few_long_values_stay_packed_under_the_name_that_redis_gives_them() {
    let (mut hash, limits) = (Value::<Hash>::default(), Limits::default());
    hash.set(b"short", b"1", Lifetime::ENDLESS, &limits);
    hash.set(b"long", &[0; 100], Lifetime::ENDLESS, &limits);
    assert!(hash.remove(b"long") && matches!(hash, Value::Packed(_)));
    assert_eq!((hash.view().len(), Hash::encoding(hash.view(), &limits)), (1, "hashtable"));
    (0..30).for_each(|name| assert!(hash.set(&[name], &[0; 100], Lifetime::ENDLESS, &limits)));
    assert!(matches!(hash, Value::Large(_)) && hash.view().len() == 31);
}
