//! The engine among its host's closures, panics and other engines.

use std::panic::{AssertUnwindSafe, catch_unwind};

use evenkeel_engine::{Error, Fsync, OpenError, persist};

use crate::{HOUR, after_crash, in_memory, on_disk};

#[test]
fn coming_back_in_is_an_error() {
    let (db, other) = (in_memory(), in_memory());
    db.set("a", "1").and(other.set("a", "2")).unwrap();
    let refused = Some(Error::Reentered);
    assert_eq!(db.with_value("a", |_| db.get("a").err()).unwrap().unwrap(), refused);
    assert_eq!(db.atomically(|_| db.clone().set("b", "")).err(), refused);
    assert_eq!(db.atomically(|_| db.sync()).err(), refused);
    assert_eq!(db.atomically(|_| db.blpop("l", HOUR)).err(), refused);
    assert_eq!(
        db.atomically(|tx| tx.with_value("a", |_| tx.len().err())).unwrap().unwrap(),
        refused
    );
    assert_eq!(db.session(|_| db.len().err()), refused);
    db.with_values(&["a"], |_, _| assert_eq!(db.len().err(), refused)).unwrap();

    assert_eq!(db.atomically(|_| other.atomically(|_| db.len())).err(), refused);
    assert_eq!(db.atomically(|_| other.len().and(db.len())).err(), refused);
    assert_eq!(db.with_value("a", |value| other.set("a", value)), Ok(Some(Ok(()))));
    assert_eq!(other.get("a"), db.get("a"));
}

#[test]
fn a_panic_leaves_the_store_usable_and_the_log_in_step() {
    let dir = tempfile::tempdir().unwrap();
    for db in [in_memory(), on_disk(dir.path(), Fsync::EverySecond)] {
        let panics = |run: &dyn Fn()| assert!(catch_unwind(AssertUnwindSafe(run)).is_err());
        db.set("a", "1").unwrap();
        panics(&|| _ = db.with_value("a", |_| panic!("reading")));
        panics(&|| _ = db.update("a", |_| -> &str { panic!("changing") }));
        panics(&|| _ = db.rpush_many("l", (0..2).map(|n| ["one"][n])));
        panics(&|| _ = db.atomically(|tx| tx.incr_by("a", 1).map(|_| panic!("halfway"))));
        assert_eq!((db.incr_by("a", 1), db.len()), (Ok(3), Ok(1)));
        if db.persistence().is_some() {
            db.sync().unwrap();
            assert_eq!(after_crash(dir.path()).0.get("a").unwrap().unwrap(), b"3");
        }
    }
}

#[test]
fn the_last_handle_closes_the_directory() {
    let dir = tempfile::tempdir().unwrap();
    let db = on_disk(dir.path(), Fsync::No);
    let clone = db.select(0).unwrap();
    drop(db);
    clone.set("a", "1").unwrap();
    let second = evenkeel_engine::Db::builder().persist(dir.path(), Fsync::No).open();
    assert!(matches!(second, Err(OpenError::Persist(persist::Error::Locked(_)))));
    drop(clone);
    assert_eq!(on_disk(dir.path(), Fsync::No).get("a").unwrap().unwrap(), b"1");
}

#[test]
fn sync_takes_a_snapshot_when_there_is_no_log() {
    let dir = tempfile::tempdir().unwrap();
    let mut setup = persist::Setup::new(persist::Files::in_dir(dir.path()));
    setup.policy.log = false;
    let db = evenkeel_engine::Db::builder().persist_with(setup).open().unwrap();
    db.set("a", "1").and(db.sync()).unwrap();
    assert_eq!(after_crash(dir.path()).0.get("a").unwrap().unwrap(), b"1");
}
