//! Every interleaving of the order and the hand-over, up to a bound on preemptions.
//!
//! The engine's own source files are compiled here over loom's primitives.
#![allow(clippy::unwrap_used, dead_code, reason = "a test, of part of two modules")]

#[path = "../src/exec/bell.rs"]
mod bell;
#[path = "../src/exec/order.rs"]
mod order;

mod sync {
    use std::collections::VecDeque;

    pub use loom::sync::MutexGuard;
    pub use loom::sync::atomic::{AtomicBool, AtomicU64, fence};

    pub fn prefetch_all<T>(_: &[T]) {}

    pub struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }

        pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
            self.0.try_lock().ok()
        }
    }

    /// It holds one entry, so that a publisher finds it full.
    pub struct ArrayQueue<T>(Mutex<VecDeque<T>>);

    impl<T> ArrayQueue<T> {
        pub fn new(_: usize) -> Self {
            Self(Mutex::new(VecDeque::new()))
        }

        pub fn push(&self, entry: T) -> Result<(), T> {
            let mut queue = self.0.lock();
            if !queue.is_empty() {
                return Err(entry);
            }
            queue.push_back(entry);
            Ok(())
        }

        pub fn pop(&self) -> Option<T> {
            self.0.lock().pop_front()
        }
    }
}

use std::sync::Arc;
use std::task::{Wake, Waker};

use loom::sync::Notify;
use loom::thread;

/// A shard that remembers the turns that it ran.
#[derive(Default)]
struct History(Vec<u8>);

impl order::Runner for History {
    type Part = u8;

    fn run(&mut self, turn: u8) {
        self.0.push(turn);
    }
}

type Order = order::Order<(), History>;

fn check(model: fn(Arc<Order>)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(move || model(Arc::new(Order::new((), (0..2).map(|_| History::default())))));
}

fn spawn(order: &Arc<Order>, run: impl FnOnce(&Order) + Send + 'static) -> thread::JoinHandle<()> {
    let order = Arc::clone(order);
    thread::spawn(move || run(&order))
}

fn publish(order: &Order, turn: u8) {
    order.publish(&mut order.token(), [(0, turn), (1, turn)].into_iter());
}

#[test]
fn every_shard_runs_every_turn_once_and_in_one_order() {
    check(|order| {
        let workers = [0, 1].map(|shard| {
            spawn(&order, move |order| {
                publish(order, shard as u8);
                assert!(order.hold(shard).0.contains(&(shard as u8)));
                order.try_hold(1 - shard);
            })
        });
        workers.into_iter().for_each(|worker| worker.join().unwrap());
        let histories = [0, 1].map(|shard| order.hold(shard).0.clone());
        assert!(histories[0] == histories[1] && histories[0].len() == 2);
    });
}

#[test]
fn a_turn_seen_on_one_shard_is_seen_on_the_next_without_the_token() {
    check(|order| {
        let publisher =
            spawn(&order, |order| [1, 2].into_iter().for_each(|turn| publish(order, turn)));
        let first = order.hold(0).0.len();
        assert!(order.hold(1).0.len() >= first);
        publisher.join().unwrap();
    });
}

#[test]
fn a_borrower_sees_whole_turns() {
    check(|order| {
        let publisher = spawn(&order, |order| {
            publish(order, 1);
            order.hold(0);
        });
        {
            let _token = order.token();
            let (second, first) = (order.hold(1), order.hold(0));
            assert_eq!(first.0, second.0);
        }
        publisher.join().unwrap();
    });
}

struct Alarm(Notify);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.notify();
    }
}

#[test]
fn an_owner_never_sleeps_through_a_part() {
    check(|order| {
        let (bell, alarm) = (Arc::new(bell::Bell::default()), Arc::new(Alarm(Notify::new())));
        let rung = Arc::clone(&bell);
        let publisher = spawn(&order, move |order| {
            publish(order, 1);
            rung.ring();
        });
        while order.hold(0).0.is_empty() {
            bell.doze(&Waker::from(Arc::clone(&alarm)));
            if order.is_behind(0) {
                thread::yield_now()
            } else {
                alarm.0.wait()
            }
            bell.rouse();
        }
        publisher.join().unwrap();
    });
}
