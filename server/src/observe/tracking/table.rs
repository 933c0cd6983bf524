//! The keys that clients have read, in stripes, so that shards seldom wait for each other.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, thread};

use parking_lot::Mutex;

const STRIPES: usize = 32;
/// A table with more keys is freed on a thread of its own.
const FREE_IN_PLACE_KEYS: usize = 1000;

#[derive(Default)]
struct Stripe {
    /// Each key's readers, by ascending id. A tree never stops to rehash.
    readers: BTreeMap<Box<[u8]>, Vec<u64>>,
    items: usize,
    /// Eviction goes round in the order of keys, and has got this far.
    hand: Box<[u8]>,
}

#[derive(Default)]
pub struct Table {
    stripes: [Mutex<Stripe>; STRIPES],
    hasher: RandomState,
    keys: AtomicUsize,
    evictions: AtomicUsize,
}

impl Table {
    pub fn keys(&self) -> usize {
        self.keys.load(Relaxed)
    }

    pub fn items(&self) -> usize {
        self.stripes.iter().map(|stripe| stripe.lock().items).sum()
    }

    /// Adds a reader. A key's list drops those who have left before it grows.
    pub fn insert(&self, key: &[u8], client_id: u64, is_present: impl Fn(&u64) -> bool) {
        let stripe = &mut *self.stripe_of(key).lock();
        let Some(readers) = stripe.readers.get_mut(key) else {
            stripe.readers.insert(key.into(), vec![client_id]);
            stripe.items += 1;
            self.keys.fetch_add(1, Relaxed);
            return;
        };
        if readers.binary_search(&client_id).is_err() {
            stripe.items -= readers.len();
            if readers.len() == readers.capacity() {
                readers.retain(is_present);
            }
            readers.insert(readers.partition_point(|id| *id < client_id), client_id);
            stripe.items += readers.len();
        }
    }

    /// Forgets a key, and returns its readers.
    pub fn remove(&self, key: &[u8]) -> Vec<u64> {
        self.take(&mut self.stripe_of(key).lock(), key)
    }

    /// Forgets some key, and returns it with its readers.
    pub fn evict(&self) -> Option<(Box<[u8]>, Vec<u64>)> {
        let first = self.evictions.fetch_add(1, Relaxed) % STRIPES;
        self.stripes.iter().cycle().skip(first).take(STRIPES).find_map(|stripe| {
            let stripe = &mut *stripe.lock();
            let mut ahead = stripe.readers.range(mem::take(&mut stripe.hand)..);
            let key = ahead.next().or(stripe.readers.first_key_value())?.0.clone();
            stripe.hand = key.clone();
            let readers = self.take(stripe, &key);
            Some((key, readers))
        })
    }

    pub fn clear(&self) {
        let dead = self.stripes.each_ref().map(|stripe| mem::take(&mut *stripe.lock()));
        let keys = dead.iter().map(|stripe| stripe.readers.len()).sum();
        self.keys.fetch_sub(keys, Relaxed);
        if keys > FREE_IN_PLACE_KEYS {
            // If no thread starts, they are freed here.
            let _ = thread::Builder::new().name("tracking-free".into()).spawn(|| drop(dead));
        }
    }

    fn take(&self, stripe: &mut Stripe, key: &[u8]) -> Vec<u64> {
        let Some(readers) = stripe.readers.remove(key) else { return Vec::new() };
        stripe.items -= readers.len();
        self.keys.fetch_sub(1, Relaxed);
        readers
    }

    fn stripe_of(&self, key: &[u8]) -> &Mutex<Stripe> {
        &self.stripes[self.hasher.hash_one(key) as usize % STRIPES]
    }
}
