//! Rules, leases, and keys in bulk.

use std::sync::Arc;
use std::time::Duration;

use evenkeel_engine::{Db, Fsync, Kind, Leased, Lifetime, Rules, Set};

use crate::waiting::{Task, finish};
use crate::{HOUR, eventually, in_memory};

#[test]
fn rules_apply_from_the_start_and_when_they_are_changed() {
    let dir = tempfile::tempdir().unwrap();
    let rules = Rules { persists: false, default_ttl_ms: 3_600_000, ..Rules::NONE };
    let open = || Db::builder().rules(1, rules).persist(dir.path(), Fsync::No).open().unwrap();
    for round in 1..=2 {
        let db = open();
        let cache = db.select(1).unwrap();
        assert_eq!((db.incr_by("n", 1), cache.incr_by("n", 1)), (Ok(round), Ok(1)));
        assert!(matches!(cache.ttl("n"), Ok(Some(Lifetime::For(_)))));
        let cleared = cache.atomically(|tx| tx.set("k", "v").and_then(|()| tx.clear_ttl("k")));
        assert_eq!((cleared, cache.ttl("k")), (Ok(true), Ok(Some(Lifetime::Forever))));
        assert_eq!(cache.rules(), Ok(rules));
        cache.set_rules(Rules::NONE).unwrap();
        cache.set("plain", "v").unwrap();
        assert_eq!(cache.ttl("plain"), Ok(Some(Lifetime::Forever)));
    }
}

#[test]
fn a_waiter_gets_the_fill_or_else_the_next_lease() {
    let (db, task) = (in_memory(), Arc::<Task>::default());
    let Ok(Leased::Token(old)) = db.get_lease("k", Duration::from_millis(50)) else { panic!() };
    let Ok(Leased::Token(new)) = finish(db.get_lease_async("k", HOUR)) else { panic!() };
    let mut waiter = Box::pin(db.get_lease_async("k", HOUR));
    assert!(task.poll(waiter.as_mut()).is_pending());
    assert_eq!(db.set_with("k", "late", Set::new().lease(old)), Ok(false));
    assert_eq!(db.set_with("k", "v", Set::new().lease(new)), Ok(true));
    assert!(task.was_woken());
    assert_eq!(finish(waiter), Ok(Leased::Value("v".into())));
}

#[test]
fn a_removal_during_the_computation_voids_the_fill() {
    let db = in_memory();
    let got = db.try_get_or_insert_with("k", Set::new(), || db.remove("k").map(|_| "stale"));
    assert_eq!((got, db.get("k")), (Ok("stale".into()), Ok(None)));
}

#[test]
fn keys_are_surveyed_and_removed_in_bulk() {
    let db = in_memory();
    (0..3000).for_each(|number| db.set(format!("user:{number}"), "v").unwrap());
    db.set("blob", vec![0; 100_000]).unwrap();
    let prefixes = db.prefixes(10, 2).unwrap().into_iter().map(|row| (row.prefix, row.keys));
    assert_eq!(Vec::from_iter(prefixes), [("*".into(), 1), ("user:*".into(), 3000)]);
    let big = db.big_keys(1).unwrap().remove(0);
    assert_eq!((big.key, big.kind, big.bytes), ("blob".into(), Kind::String, 4 + 25 * 4096));
    eventually("the busiest key leads", || {
        (0..5000).for_each(|_| _ = db.get("user:7"));
        db.hot_keys(1).unwrap().first().is_some_and(|hot| hot.key == b"user:7")
    });
    assert_eq!((db.remove_matching("user:*"), db.len()), (Ok(3000), Ok(1)));
}
