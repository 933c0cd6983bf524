//! The keys of one shard that clients `WATCH`.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nohash_hasher::IntMap;

struct Watcher {
    db: usize,
    key: Box<[u8]>,
    changed: Arc<AtomicBool>,
}

/// Flags to raise when a key changes, found by the key's [`key_id`](super::key_id).
#[derive(Default)]
pub struct Watchers(IntMap<u64, Vec<Watcher>>);

impl Watchers {
    /// Raises `changed` when the key next changes. False if it was watching already.
    pub fn add(&mut self, id: u64, db: usize, key: &[u8], changed: &Arc<AtomicBool>) -> bool {
        let watchers = self.0.entry(id).or_default();
        let is_new = !watchers.iter().any(|watcher| Arc::ptr_eq(&watcher.changed, changed));
        if is_new {
            watchers.push(Watcher { db, key: key.into(), changed: Arc::clone(changed) });
        }
        is_new
    }

    /// Undoes `add`.
    pub fn remove(&mut self, id: u64, changed: &Arc<AtomicBool>) {
        if let Some(watchers) = self.0.get_mut(&id) {
            watchers.retain(|watcher| !Arc::ptr_eq(&watcher.changed, changed));
            if watchers.is_empty() {
                self.0.remove(&id);
            }
        }
    }

    /// Tells a key's watchers that it changed.
    #[inline(always)]
    pub fn signal(&mut self, id: u64) {
        if !self.0.is_empty() {
            self.signal_any(id);
        }
    }

    #[inline(never)]
    fn signal_any(&mut self, id: u64) {
        for watcher in self.0.remove(&id).into_iter().flatten() {
            watcher.changed.store(true, Relaxed);
        }
    }

    /// Tells the watchers of every key in `db` that `is_affected`.
    pub fn signal_all(&self, db: usize, is_affected: impl Fn(&[u8]) -> bool) {
        for watcher in self.0.values().flatten().filter(|watcher| watcher.db == db) {
            watcher.changed.fetch_or(is_affected(&watcher.key), Relaxed);
        }
    }
}
