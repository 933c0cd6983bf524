//! Blocking pops and the async forms, driven by hand so that no runtime is assumed.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake};
use std::thread;
use std::time::Duration;

use evenkeel_engine::{Db, Error, Fsync, Set, StreamId, Transaction};

use crate::{HOUR, after_crash, eventually, in_memory, on_disk};

#[derive(Default)]
pub struct Task(AtomicBool);

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

impl Task {
    /// The future is `Send`, as work-stealing runtimes need.
    pub fn poll<F: Future + Send>(self: &Arc<Self>, future: Pin<&mut F>) -> Poll<F::Output> {
        future.poll(&mut Context::from_waker(&self.clone().into()))
    }

    pub fn was_woken(&self) -> bool {
        self.0.swap(false, SeqCst)
    }
}

/// Polls again only when woken, so that a lost wake-up fails the test.
pub fn finish<F: Future + Send>(future: F) -> F::Output {
    let (task, mut future) = (Arc::<Task>::default(), pin!(future));
    loop {
        match task.poll(future.as_mut()) {
            Poll::Ready(output) => return output,
            Poll::Pending => eventually("a wake-up", || task.was_woken()),
        }
    }
}

#[test]
fn each_element_goes_to_one_waiter() {
    let db = in_memory();
    let take = || (0..100).map(|_| db.blpop("q", HOUR).unwrap().unwrap()).collect::<Vec<_>>();
    let mut taken = thread::scope(|scope| {
        let takers = [(); 3].map(|()| scope.spawn(take));
        (0..300u16).for_each(|n| _ = db.rpush("q", n.to_be_bytes()).unwrap());
        takers.map(|taker| taker.join().unwrap()).concat()
    });
    taken.sort();
    assert!(taken.into_iter().eq((0..300u16).map(u16::to_be_bytes)));
}

#[test]
fn a_wait_that_ends_leaves_nothing_behind_and_loses_nothing() {
    let (db, task) = (in_memory(), Arc::<Task>::default());
    assert_eq!(db.blpop("q", Duration::from_millis(5)), Ok(None));
    assert_eq!(db.bzpopmin("z", Duration::ZERO), Ok(None));
    assert_eq!(db.session(|session| session.blocking_keys()), 0);

    let mut pop = Box::pin(db.blpop_async("q"));
    assert!(task.poll(pop.as_mut()).is_pending());
    db.rpush("q", "job").unwrap();
    assert!(task.was_woken());
    drop(pop);
    assert_eq!(finish(db.blpop_async("q")).unwrap(), b"job");

    db.set("q", "").unwrap();
    assert_eq!(db.blpop("q", HOUR), Err(Error::WrongType));
}

#[test]
fn waiters_are_served_in_the_order_of_their_arrival() {
    let (db, task) = (in_memory(), Arc::<Task>::default());
    let mut pops = [(); 4].map(|()| Box::pin(db.blpop_async("q")));
    assert!(pops.iter_mut().all(|pop| task.poll(pop.as_mut()).is_pending()));
    let [first, second, third, mut fourth] = pops;
    db.call(["RPUSH", "q", "a", "b", "c"]).unwrap();
    assert_eq!((db.lpop("q"), db.blpop("q", Duration::ZERO)), (Ok(None), Ok(None)));
    assert_eq!([finish(third).unwrap(), finish(first).unwrap()], [b"c", b"a"]);
    assert!(task.poll(fourth.as_mut()).is_pending());
    drop(second);
    assert_eq!(finish(fourth).unwrap(), b"b", "what one gives up goes to the next");
}

#[test]
fn a_served_pop_that_is_dropped_puts_its_member_back_even_inside_a_closure() {
    let (db, task) = (in_memory(), Arc::<Task>::default());
    for score in [0.1, f64::NEG_INFINITY] {
        let mut pop = Box::pin(db.bzpopmin_async("z"));
        assert!(task.poll(pop.as_mut()).is_pending());
        db.zadd("z", "m", score).unwrap();
        let drop_inside = |tx: &Transaction<'_>| {
            drop(pop);
            tx.zcard("z")
        };
        assert_eq!(db.atomically(drop_inside), Ok(0));
        assert_eq!(db.bzpopmin("z", HOUR), Ok(Some((b"m".to_vec(), score))));
    }
}

#[test]
fn writes_that_callers_log_themselves_are_there_when_they_return() {
    for fsync in [Fsync::Always, Fsync::EverySecond, Fsync::No] {
        let dir = tempfile::tempdir().unwrap();
        let db = Db::builder().write_through().persist(dir.path(), fsync).open().unwrap();
        // Long enough that the log must reserve more room several times.
        let key = "k".repeat(2000);
        let plain = || (0..200).for_each(|_| _ = db.incr_by(&key, 1).unwrap());
        thread::scope(|scope| {
            (0..3).for_each(|_| _ = scope.spawn(plain));
            (0..20).for_each(|_| _ = finish(db.atomically_async(|tx| tx.incr_by(&key, 1))));
        });
        assert_eq!(after_crash(dir.path()).0.get(&key).unwrap().unwrap(), b"620");
        db.set("last", "").unwrap();
        let unsynced_bytes = || db.persistence().unwrap().status().log.unsynced_bytes;
        eventually("the policy's sync", || fsync == Fsync::No || unsynced_bytes() == 0);
    }
}

#[test]
fn sorted_sets_and_streams_wake_their_waiters() {
    let (db, task) = (in_memory(), Arc::<Task>::default());
    let first = db.xadd("x", [("n", "1")]).unwrap();
    assert_eq!(db.xread("x", StreamId::MIN, 9, HOUR).unwrap()[0].id, first);
    let (mut read, mut pop) = (pin!(db.xread_async("x", first, 9)), pin!(db.bzpopmin_async("z")));
    assert!(task.poll(read.as_mut()).is_pending() && task.poll(pop.as_mut()).is_pending());
    let second = db.xadd("x", [("n", "2")]).unwrap();
    assert!(task.was_woken() && db.zadd("z", "m", 1.0).unwrap() && task.was_woken());
    assert_eq!((finish(read).unwrap()[0].id, finish(pop).unwrap().1), (second, 1.0));
}

#[test]
fn async_writes_are_in_the_log_when_they_finish() {
    for fsync in [Fsync::Always, Fsync::EverySecond, Fsync::No] {
        let dir = tempfile::tempdir().unwrap();
        let db = on_disk(dir.path(), fsync);
        finish(db.set_async("a", "1", Set::new())).unwrap();
        assert_eq!(finish(db.atomically_async(|tx| tx.incr_by("a", 1))), Ok(2));
        finish(db.sync_async()).unwrap();
        assert_eq!(db.persistence().unwrap().status().log.unsynced_bytes, 0);
        assert_eq!(finish(after_crash(dir.path()).0.get_async("a")).unwrap().unwrap(), b"2");
    }
}
