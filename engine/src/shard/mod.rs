//! For hosts: one shard's data: a keyspace for each database, and the memory under them.
//!
//! Nothing here knows the time, the log or other shards; [`crate::tx`] adds those.

mod budget;
mod keyspace;
mod leases;
mod placement;
mod relocation;
mod rules;
mod settings;
mod stats;
mod tidy;
mod uses;
mod watchers;

use std::mem;

pub use budget::Budget;
pub use keyspace::{
    Entry, Keyspace, NewValue, PREFETCH_BATCH, PREFETCH_STEP, prefetch_batch, prefetch_buckets,
    prefetch_items, prefetch_objects,
};
pub use leases::{Lease, Leases};
pub use placement::{MAX_SHARDS, Placement, key_id};
pub use relocation::Relocation;
pub use rules::Rules;
pub use settings::{Eviction, ScriptLimits, Settings};
pub use stats::{Counters, Usage};
pub use uses::{Use, Uses};
pub use watchers::Watchers;

use crate::memory::{MAX_SLAB_BYTES, Pools, Prefaulter};
use crate::value::Object;

/// What a shard's keyspaces take memory from, and leave their dead values with.
pub struct Heap {
    /// The frames.
    pub pools: Pools,
    /// Deleted large values, to be freed in slices.
    dead_objects: Vec<Box<dyn Object>>,
    /// How much large values have grown since the shard last reported to the budget.
    grown_bytes: usize,
}

/// One shard's data.
pub struct Shard {
    number: usize,
    placement: Placement,
    /// As many as reach the highest database used so far.
    keyspaces: Vec<Keyspace>,
    heap: Heap,
    /// Flushed keyspaces, to be freed in slices.
    dead_keyspaces: Vec<Keyspace>,
    packing: Option<tidy::Packing>,
    /// Its size when it last reported to the engine's budget, and to each database's.
    reported_bytes: usize,
    reported_db_bytes: Vec<usize>,
    /// The databases that are not saved.
    pub transient: Vec<usize>,
    /// How many of its changes were in those.
    pub transient_changes: u64,
    /// The keys that clients watch.
    pub watchers: Watchers,
    /// The missing keys that clients are computing.
    pub leases: Leases,
    /// A sample of the latest uses of its keys.
    pub uses: Uses,
    /// How many changes it has ever seen.
    pub changes: u64,
}

impl Shard {
    /// An empty shard.
    pub fn new(number: usize, placement: Placement, prefaulter: &Prefaulter) -> Self {
        Self {
            number,
            placement,
            keyspaces: Vec::new(),
            heap: Heap { pools: Pools::new(prefaulter), dead_objects: Vec::new(), grown_bytes: 0 },
            dead_keyspaces: Vec::new(),
            packing: None,
            reported_bytes: 0,
            reported_db_bytes: Vec::new(),
            transient: Vec::new(),
            transient_changes: 0,
            watchers: Watchers::default(),
            leases: Leases::default(),
            uses: Uses::default(),
            changes: 0,
        }
    }

    /// Its position among the shards.
    pub fn number(&self) -> usize {
        self.number
    }

    /// How keys are hashed and placed.
    pub fn placement(&self) -> Placement {
        self.placement
    }

    /// Its keyspaces by database number. Databases past the end are empty.
    #[inline]
    pub fn keyspaces(&self) -> &[Keyspace] {
        &self.keyspaces
    }

    /// A database's keyspace, and the heap that changing it needs.
    #[inline(always)]
    pub fn keyspace_mut(&mut self, db: usize) -> (&mut Keyspace, &mut Heap) {
        if db >= self.keyspaces.len() {
            self.add_keyspaces(db + 1);
        }
        (&mut self.keyspaces[db], &mut self.heap)
    }

    #[cold]
    #[inline(never)]
    fn add_keyspaces(&mut self, count: usize) {
        self.reported_db_bytes.resize(count, 0);
        self.keyspaces.resize_with(count, || Keyspace::new(self.placement));
    }

    /// Its frames.
    pub fn pools(&self) -> &Pools {
        &self.heap.pools
    }

    /// The memory that counts against the limit.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.keyspaces.iter().map(Keyspace::bytes).sum::<usize>()
    }

    /// How much large values have grown since the last report.
    #[inline]
    pub fn grown_bytes(&self) -> usize {
        self.heap.grown_bytes
    }

    /// Whether its size is what it last reported.
    #[inline]
    pub fn is_reported(&self) -> bool {
        self.bytes() == self.reported_bytes
    }

    /// The memory of one database, or of all.
    pub fn bytes_in(&self, db: Option<usize>) -> usize {
        db.map_or_else(|| self.bytes(), |db| self.keyspaces.get(db).map_or(0, Keyspace::bytes))
    }

    /// Brings the budget of one database, or of all, up to date. Returns the growth since last time.
    pub fn report(&mut self, db: Option<usize>, budget: &Budget, evictable: bool) -> usize {
        let bytes = self.bytes_in(db);
        let reported_bytes =
            db.map_or(Some(&mut self.reported_bytes), |db| self.reported_db_bytes.get_mut(db));
        let change_bytes =
            bytes as isize - reported_bytes.map_or(0, |old| mem::replace(old, bytes)) as isize;
        let full =
            self.heap.pools.pages.in_use() * crate::memory::PAGE_BYTES > MAX_SLAB_BYTES / 16 * 15;
        budget.report(self.number, change_bytes, evictable, full && db.is_none());
        self.heap.grown_bytes = 0;
        change_bytes.max(0) as usize
    }

    /// The keyspaces that snapshots hold, with their database numbers.
    pub fn saved_keyspaces(&self) -> impl Iterator<Item = (usize, &Keyspace)> {
        self.keyspaces.iter().enumerate().filter(|(db, _)| !self.transient.contains(db))
    }

    /// How many changes it has seen in those.
    pub fn saved_changes(&self) -> u64 {
        self.changes - self.transient_changes
    }

    /// Empties a database at once, and returns how many keys it had. Its memory is freed later.
    pub fn flush(&mut self, db: usize) -> usize {
        self.signal_existing(db, [db]);
        self.leases.void_all(|lease| lease.db == db);
        let Some(keyspace) = self.keyspaces.get_mut(db) else { return 0 };
        let dead = mem::replace(keyspace, Keyspace::new(self.placement));
        keyspace.counters = dead.counters;
        let keys = dead.len();
        if dead.bytes() > 0 {
            self.dead_keyspaces.push(dead);
        }
        self.changes += keys as u64;
        self.transient_changes += if self.transient.contains(&db) { keys as u64 } else { 0 };
        keys
    }

    /// Exchanges all keys, and the memory under them, with another shard in the same position.
    pub fn exchange(&mut self, other: &mut Self) {
        let last = self.keyspaces.len().max(other.keyspaces.len()).max(1) - 1;
        for db in 0..=last {
            other.keyspace_mut(db).0.counters = self.keyspace_mut(db).0.counters;
        }
        mem::swap(&mut self.keyspaces, &mut other.keyspaces);
        mem::swap(&mut self.heap, &mut other.heap);
        mem::swap(&mut self.dead_keyspaces, &mut other.dead_keyspaces);
        mem::swap(&mut self.packing, &mut other.packing);
        (0..=last).for_each(|db| self.signal_existing(db, [db]));
        self.changes += 1;
    }

    /// Exchanges two databases.
    pub fn swap(&mut self, first: usize, second: usize) {
        self.keyspace_mut(first.max(second));
        self.signal_existing(first, [first, second]);
        self.signal_existing(second, [first, second]);
        self.leases.void_all(|lease| lease.db == first || lease.db == second);
        self.keyspaces.swap(first, second);
        self.changes += 1;
    }

    /// Panics unless the index, the slabs and every counter agree.
    pub fn check_integrity(&self) {
        self.keyspaces.iter().for_each(|keyspace| keyspace.check_integrity(self.number));
    }

    /// Tells the watchers in `db` whose key exists in any of `holders`.
    fn signal_existing<const N: usize>(&self, db: usize, holders: [usize; N]) {
        self.watchers.signal_all(db, |key| {
            let mut keyspaces = holders.iter().filter_map(|db| self.keyspaces.get(*db));
            keyspaces.any(|keyspace| keyspace.find(key, self.placement.hash(key)).is_some())
        });
    }
}

impl Drop for Shard {
    fn drop(&mut self) {
        for mut keyspace in self.keyspaces.drain(..).chain(self.dead_keyspaces.drain(..)) {
            while keyspace.shed(&mut self.heap) {}
        }
    }
}
