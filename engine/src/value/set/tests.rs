use std::collections::BTreeSet;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::Set;
use crate::value::{Limits, Pool, Type, Value};

#[test]
fn agrees_with_a_set_in_every_form() {
    let (limits, mut encodings) = (Limits::default(), BTreeSet::new());
    for seed in 0..24 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let (reach, word_chance) = ([1, 8, 400][seed as usize % 3], [0.0, 0.01][seed as usize % 2]);
        let (mut set, mut model) = (Value::<Set>::default(), BTreeSet::new());
        for step in 0..1000 {
            let number: i64 = rng.random_range(-reach..=reach)
                << [0, 15, 31, 54][rng.random_range(0..=step / 250)];
            let prefix = if rng.random_bool(word_chance) { "0" } else { "" };
            let member = format!("{prefix}{number}").into_bytes();
            assert_eq!(set.view().contains(&member), model.contains(&member));
            if rng.random_bool(0.3) {
                assert_eq!(set.remove(&member), model.remove(&member));
            } else {
                assert_eq!(set.insert(&member, &limits), model.insert(member));
            }
            assert_eq!(set.view().len(), model.len());
            assert_eq!(matches!(&set, Value::Packed(bytes) if bytes.is_empty()), model.is_empty());
            assert!(
                set.view()
                    .random(&mut rng)
                    .map_or(model.is_empty(), |member| model.contains(&*member))
            );
        }
        assert_eq!(
            set.view().members().map(|member| member.to_vec()).collect::<BTreeSet<_>>(),
            model
        );
        encodings.insert(Set::encoding(set.view(), &limits));
    }
    assert_eq!(encodings, ["intset", "listpack", "hashtable"].into());
}

#[test]
fn a_searcher_finds_just_the_members() {
    for (len, prefix) in [3, 100, 600].into_iter().flat_map(|len| [(len, ""), (len, "m")]) {
        let name = |number: usize| format!("{prefix}{}", 1000 + number).into_bytes();
        let mut set = Value::<Set>::default();
        (0..len).for_each(|half| _ = set.insert(&name(2 * half), &Limits::default()));
        for has in [1, 1000].map(|lookups| set.view().searcher(lookups)) {
            assert!((0..2 * len).all(|number| has(&name(number)) == (number % 2 == 0)), "{len}");
        }
    }
}

#[test]
fn forms_change_at_the_limits() {
    let (limits, long) = (Limits::default(), "x".repeat(65));
    for (integers, last, encoding) in [
        (511, "-1", "intset"),
        (512, "-1", "hashtable"),
        (127, "word", "listpack"),
        (128, "word", "hashtable"),
        (0, &long[1..], "listpack"),
        (0, &long, "hashtable"),
    ] {
        let mut set = Value::<Set>::default();
        for member in (0..integers).map(|number| number.to_string()).chain([last.into()]) {
            assert!(set.insert(member.as_bytes(), &limits));
        }
        assert_eq!(Set::encoding(set.view(), &limits), encoding, "{integers} and {last}");
    }
}
