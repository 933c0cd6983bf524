//! A stampede computes once, and a computation that fails passes its turn on.

use std::future::{pending, ready};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use evenkeel_engine::{Error, Lifetime, Result, Set};

use crate::waiting::{Task, finish};
use crate::{HOUR, eventually, in_memory};

#[test]
fn a_stampede_computes_once() {
    let (db, runs) = (in_memory(), AtomicUsize::new(0));
    let compute = || {
        eventually("everyone has missed", || db.stats().unwrap().misses == 16);
        runs.fetch_add(1, SeqCst).to_string()
    };
    let get =
        || assert_eq!(db.get_or_insert_with("k", Set::new().ttl(HOUR), compute).unwrap(), b"0");
    thread::scope(|scope| (0..16).for_each(|_| _ = scope.spawn(get)));
    assert!(runs.into_inner() == 1 && matches!(db.ttl("k"), Ok(Some(Lifetime::For(_)))));
}

#[test]
fn an_error_a_panic_or_a_dropped_future_passes_the_turn_on() {
    let (db, task, plain) = (in_memory(), Arc::<Task>::default(), Set::new());
    let failed = db.try_get_or_insert_with("k", plain, || Err::<&str, _>(Error::Overflow));
    assert_eq!(failed, Err(Error::Overflow));
    let panics = || db.get_or_insert_with("k", plain, || -> &str { panic!("computing") });
    assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());

    let mut stuck = Box::pin(db.get_or_insert_async("k", plain, pending::<Result<&str>>()));
    let mut next = Box::pin(db.get_or_insert_async("k", plain, ready(Result::<_>::Ok("next"))));
    assert!(task.poll(stuck.as_mut()).is_pending() && task.poll(next.as_mut()).is_pending());
    drop(stuck);
    assert!(task.was_woken());
    assert_eq!(finish(next).unwrap(), b"next");
}

#[test]
fn a_write_meanwhile_wins_and_asking_for_the_same_key_is_an_error() {
    let (db, plain) = (in_memory(), Set::new());
    let overtaken =
        db.try_get_or_insert_with("k", plain, || db.set("k", "newer").map(|()| "stale"));
    assert_eq!(
        (overtaken.unwrap(), db.get("k").unwrap().unwrap()),
        ("newer".into(), "newer".into())
    );
    let nested =
        |key| db.try_get_or_insert_with("a", plain, || db.get_or_insert_with(key, plain, || "v"));
    assert_eq!((nested("a"), nested("b")), (Err(Error::Reentered), Ok("v".into())));
}
