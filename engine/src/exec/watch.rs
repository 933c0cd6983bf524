//! One client's watched keys.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::Session;
use crate::shard::key_id;
use crate::tx::{Key, Write};

/// One client's watched keys. They stay registered until [`Session::unwatch`].
#[derive(Debug, Default)]
pub struct Watch {
    changed: Arc<AtomicBool>,
    keys: Vec<(usize, Box<[u8]>)>,
}

impl Watch {
    /// How many keys it watches.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether it watches none.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }
}

impl Session<'_> {
    /// Starts watching a key.
    pub fn watch(&mut self, watch: &mut Watch, db: usize, key: &[u8]) {
        let (shard, id) = self.expire_watched(db, key);
        if self.tx(db).shard_mut(shard).watchers.add(id, db, key, &watch.changed) {
            watch.keys.push((db, key.into()));
        }
    }

    /// Stops watching, and says whether no key has changed or expired meanwhile.
    pub fn unwatch(&mut self, watch: &mut Watch) -> bool {
        for (db, key) in watch.keys.drain(..) {
            let (shard, id) = self.expire_watched(db, &key);
            self.tx(db).shard_mut(shard).watchers.remove(id, &watch.changed);
        }
        !watch.changed.swap(false, Relaxed)
    }

    /// Removes a key if it has expired, and returns its shard and its id.
    fn expire_watched(&mut self, db: usize, key: &[u8]) -> (usize, u64) {
        let mut tx = self.tx(db);
        tx.inspect(Key::<Write>::new(key));
        let placement = tx.common().placement;
        let hash = placement.hash(key);
        (placement.shard_of(key, hash), key_id(db, hash))
    }
}
