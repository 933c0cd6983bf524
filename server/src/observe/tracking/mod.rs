//! Client-side caching: who may hold a copy of which key, and telling them when it changes.
//!
//! A caching client's read runs under the token, and is remembered before its shard is let go.
//! A write reports its key while it holds that shard. So no change falls between a read and its
//! entry, and an invalidation is always queued behind the reply that it voids. The invalidations
//! of earlier writes go out ahead of each reply.

mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use evenkeel_engine::tx::Invalidator;
use parking_lot::RwLock;
use table::Table;

use crate::client::{Client, Notice, Record};
use crate::server::Server;

/// A longer key is not remembered, but invalidated at once.
const MAX_KEY_BYTES: usize = 4096;
/// The most keys that one read pushes out of the table.
const EVICTIONS_PER_READ: usize = 8;

/// Which keys a client hears about.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// Those that it has read.
    #[default]
    Reads,
    /// Those read right after `CLIENT CACHING yes`.
    OptIn,
    /// Those read, except right after `CLIENT CACHING no`.
    OptOut,
    /// All that start with one of its prefixes.
    Broadcast,
}

/// What a client has asked for.
#[derive(Clone, Default)]
pub struct Wishes {
    /// Which keys.
    pub mode: Mode,
    /// Whether it is spared its own changes.
    pub skips_own: bool,
    /// The client that is told in its place, and that one's id.
    pub redirect: Option<(u64, Weak<Record>)>,
    /// For [`Mode::Broadcast`].
    pub prefixes: BTreeSet<Box<[u8]>>,
}

struct Tracker {
    record: Arc<Record>,
    wishes: Wishes,
}

impl Tracker {
    fn tell(&self, notice: Notice) {
        match self.wishes.redirect.as_ref().map(|(id, target)| (*id, target.upgrade())) {
            None => self.record.notify(notice),
            Some((_, Some(target))) => target.notify(notice),
            Some((id, None)) => self.record.notify(Notice::RedirectBroken(id)),
        }
    }

    fn minds(&self, writer_id: u64) -> bool {
        !(self.wishes.skips_own && self.record.id == writer_id)
    }
}

/// The tracking clients, by id.
#[derive(Default)]
struct Trackers {
    all: BTreeMap<u64, Arc<Tracker>>,
    by_prefix: BTreeMap<Box<[u8]>, BTreeMap<u64, Arc<Tracker>>>,
}

impl Trackers {
    fn insert(&mut self, tracker: Arc<Tracker>) {
        let id = tracker.record.id;
        self.remove(id);
        for prefix in &tracker.wishes.prefixes {
            self.by_prefix.entry(prefix.clone()).or_default().insert(id, tracker.clone());
        }
        self.all.insert(id, tracker);
    }

    fn remove(&mut self, id: u64) {
        let Some(tracker) = self.all.remove(&id) else { return };
        for prefix in &tracker.wishes.prefixes {
            let Some(listeners) = self.by_prefix.get_mut(prefix) else { continue };
            listeners.remove(&id);
            if listeners.is_empty() {
                self.by_prefix.remove(prefix);
            }
        }
    }

    fn tell_readers(&self, readers: &[u64], key: &[u8], writer_id: u64) {
        for tracker in readers.iter().filter_map(|id| self.all.get(id)) {
            if tracker.wishes.mode != Mode::Broadcast && tracker.minds(writer_id) {
                tracker.tell(Notice::Key(key.into()));
            }
        }
    }
}

/// See the module's description.
#[derive(Default)]
pub struct Caches {
    trackers: RwLock<Trackers>,
    table: Table,
    max_keys: AtomicUsize,
}

impl Caches {
    /// How many clients track, and how many keys, pairs of key and client, and prefixes there are.
    pub fn counts(&self) -> [usize; 4] {
        let trackers = self.trackers.read();
        [trackers.all.len(), self.table.keys(), self.table.items(), trackers.by_prefix.len()]
    }

    pub(super) fn record(&self, client_id: u64) -> Option<Arc<Record>> {
        self.trackers.read().all.get(&client_id).map(|tracker| tracker.record.clone())
    }

    pub(super) fn set_max_keys(&self, keys: usize) {
        self.max_keys.store(if keys == 0 { usize::MAX } else { keys }, Relaxed);
    }

    pub(super) fn remember(&self, client_id: u64, key: &[u8]) {
        let trackers = self.trackers.read();
        if key.len() > MAX_KEY_BYTES {
            return trackers.tell_readers(&[client_id], key, 0);
        }
        self.table.insert(key, client_id, |id| trackers.all.contains_key(id));
        drop(trackers);
        self.trim(EVICTIONS_PER_READ);
    }

    /// Invalidates up to `most` keys that are over the limit.
    pub(super) fn trim(&self, most: usize) {
        for _ in (0..most).take_while(|_| self.table.keys() > self.max_keys.load(Relaxed)) {
            // The lock is held across both steps, as it is for a change.
            let trackers = self.trackers.read();
            let Some((key, readers)) = self.table.evict() else { return };
            trackers.tell_readers(&readers, &key, 0);
        }
    }
}

impl Invalidator for Caches {
    fn key_changed(&self, key: &[u8], client_id: u64) {
        let trackers = self.trackers.read();
        trackers.tell_readers(&self.table.remove(key), key, client_id);
        let matching = trackers.by_prefix.iter().filter(|(prefix, _)| key.starts_with(prefix));
        for tracker in matching.flat_map(|(_, listeners)| listeners.values()) {
            if tracker.minds(client_id) {
                tracker.tell(Notice::Broadcast(key.into()));
            }
        }
    }

    fn everything_changed(&self) {
        self.table.clear();
        self.trackers.read().all.values().for_each(|tracker| tracker.tell(Notice::AllKeys));
    }
}

/// A client's side of tracking, which ends when this is dropped.
pub struct Tracking {
    server: Arc<Server>,
    tracker: Arc<Tracker>,
    /// CLIENT CACHING has reversed the mode's default for the next command.
    pub has_chosen: bool,
}

impl Tracking {
    /// What it has asked for.
    pub fn wishes(&self) -> &Wishes {
        &self.tracker.wishes
    }

    /// The id of the client that is told in its place, or zero.
    pub fn redirect_id(&self) -> u64 {
        self.wishes().redirect.as_ref().map_or(0, |(id, _)| *id)
    }

    /// Whether that client has gone.
    pub fn is_broken(&self) -> bool {
        self.wishes().redirect.as_ref().is_some_and(|(_, target)| target.strong_count() == 0)
    }

    pub(super) fn remembers_reads(&self) -> bool {
        match self.wishes().mode {
            Mode::Reads => true,
            Mode::OptIn => self.has_chosen,
            Mode::OptOut => !self.has_chosen,
            Mode::Broadcast => false,
        }
    }
}

impl Drop for Tracking {
    fn drop(&mut self) {
        let caches = &self.server.observer.caches;
        let mut trackers = caches.trackers.write();
        trackers.remove(self.tracker.record.id);
        if trackers.all.is_empty() {
            self.server.db.common().invalidation.switch(false);
            caches.table.clear();
        }
    }
}

impl Client {
    /// Starts tracking, or changes its terms without a gap. It needs the token.
    pub fn track(&mut self, server: &Arc<Server>, wishes: Wishes) {
        let tracker = Arc::new(Tracker { record: self.record.clone(), wishes });
        let mut trackers = server.observer.caches.trackers.write();
        trackers.insert(tracker.clone());
        server.db.common().invalidation.switch(true);
        drop(trackers);
        match &mut self.tracking {
            Some(tracking) => tracking.tracker = tracker,
            none => {
                *none =
                    Some(Box::new(Tracking { server: server.clone(), tracker, has_chosen: false }))
            }
        }
    }

    /// CLIENT CACHING holds for one command, or for one transaction.
    pub(super) fn spend_caching_choice(&mut self) {
        if let Some(tracking) = self.tracking.as_mut().filter(|_| !self.transaction.is_open()) {
            tracking.has_chosen = false;
        }
    }
}
