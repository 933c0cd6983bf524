//! One order for all shards, and the hand-over of a shard from holder to holder.
//!
//! Parts are queued only under the token, so every shard's queue has turns in the same order.
//! Whoever takes a shard first runs what was published before it arrived.

use std::ops::{Deref, DerefMut};
use std::slice::from_ref;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{ArrayQueue, AtomicU64, Mutex, MutexGuard, prefetch_all};

/// The most parts that wait for one shard. At the limit, the publisher runs them itself.
const QUEUE_LIMIT: usize = 256;

/// A shard, as far as order is concerned.
pub trait Runner {
    /// A turn's work for one shard.
    type Part;

    /// Does that work.
    fn run(&mut self, part: Self::Part);
}

struct Seated<S: Runner> {
    shard: S,
    /// A part taken off the queue whose turn was not wholly published yet.
    early: Option<(u64, S::Part)>,
}

#[repr(align(128))]
struct Lane<S: Runner> {
    queue: ArrayQueue<(u64, S::Part)>,
    /// The tickets of the last part queued, and of the last part run.
    queued: AtomicU64,
    done: AtomicU64,
    seat: Mutex<Seated<S>>,
}

/// The token, with a `T` that its holder may use, and the shards.
pub struct Order<T, S: Runner> {
    token: Mutex<T>,
    /// The last turn whose parts are all queued.
    published: AtomicU64,
    lanes: Box<[Lane<S>]>,
}

/// The token. Only its holder may hold two shards, and nobody waits for it while holding one.
pub type Token<'a, T> = MutexGuard<'a, T>;

/// A shard that has caught up.
pub struct Held<'a, S: Runner>(MutexGuard<'a, Seated<S>>);

impl<T, S: Runner> Order<T, S> {
    pub fn new(token: T, shards: impl Iterator<Item = S>) -> Self {
        let lane = |shard| Lane {
            queue: ArrayQueue::new(QUEUE_LIMIT),
            queued: AtomicU64::new(0),
            done: AtomicU64::new(0),
            seat: Mutex::new(Seated { shard, early: None }),
        };
        Self {
            token: Mutex::new(token),
            published: AtomicU64::new(0),
            lanes: shards.map(lane).collect(),
        }
    }

    #[inline]
    pub fn token(&self) -> Token<'_, T> {
        self.token.lock()
    }

    /// Queues one turn's parts, at most one for each shard.
    pub fn publish(&self, _: &mut Token<'_, T>, parts: impl Iterator<Item = (usize, S::Part)>) {
        let ticket = self.published.load(Relaxed) + 1;
        for (shard, part) in parts {
            let (lane, mut entry) = (&self.lanes[shard], (ticket, part));
            while let Err(refused) = lane.queue.push(entry) {
                entry = refused;
                self.hold(shard);
            }
            lane.queued.store(ticket, Release);
        }
        self.published.store(ticket, Release);
    }

    /// Whether a shard has parts to run.
    #[inline]
    pub fn is_behind(&self, shard: usize) -> bool {
        let lane = &self.lanes[shard];
        lane.queued.load(Acquire) > lane.done.load(Acquire)
    }

    /// Starts loading what taking a shard touches, which another core may have had last.
    #[inline]
    pub fn prefetch_seat(&self, shard: usize) {
        prefetch_all(from_ref(&self.lanes[shard].seat));
    }

    /// Takes a shard, and catches it up.
    #[inline(always)]
    pub fn hold(&self, shard: usize) -> Held<'_, S> {
        self.catch_up(shard, self.lanes[shard].seat.lock())
    }

    /// The same, unless someone else has it.
    #[inline]
    pub fn try_hold(&self, shard: usize) -> Option<Held<'_, S>> {
        Some(self.catch_up(shard, self.lanes[shard].seat.try_lock()?))
    }

    /// Goes no further than what is published now: a turn that is still being queued would be
    /// seen on this shard before it is certain to be seen on the others.
    #[inline(always)]
    fn catch_up<'a>(&self, shard: usize, mut seated: MutexGuard<'a, Seated<S>>) -> Held<'a, S> {
        if self.is_behind(shard) {
            self.run_published(shard, &mut seated);
        }
        Held(seated)
    }

    fn run_published(&self, shard: usize, seated: &mut Seated<S>) {
        let (lane, published) = (&self.lanes[shard], self.published.load(Acquire));
        while self.is_behind(shard)
            && let Some((ticket, part)) = seated.early.take().or_else(|| lane.queue.pop())
        {
            if ticket > published {
                seated.early = Some((ticket, part));
                break;
            }
            seated.shard.run(part);
            lane.done.store(ticket, Release);
        }
    }
}

impl<S: Runner> Deref for Held<'_, S> {
    type Target = S;

    #[inline]
    fn deref(&self) -> &S {
        &self.0.shard
    }
}

impl<S: Runner> DerefMut for Held<'_, S> {
    #[inline]
    fn deref_mut(&mut self) -> &mut S {
        &mut self.0.shard
    }
}
