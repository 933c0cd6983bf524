//! A consumer group: how far it has read, and who holds which unacknowledged entry.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Id;

/// One pending entry in the group's tree and in its consumer's, whose leaves are half full.
const PENDING_BYTES: usize = 2 * (size_of::<(Id, Delivery)>() + size_of::<Id>());
/// A consumer, with the first leaf of its tree.
const CONSUMER_BYTES: usize = 2 * size_of::<(Arc<[u8]>, Consumer)>() + 224;
/// A group, with the first leaves of its trees.
const GROUP_BYTES: usize = size_of::<Group>() + 1400;

/// A consumer group.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// The newest entry that was delivered.
    pub last_id: Id,
    /// How many entries the stream had been given up to that one, where that is known.
    pub entries_read: Option<u64>,
    pending: BTreeMap<Id, Delivery>,
    consumers: BTreeMap<Arc<[u8]>, Consumer>,
    names_bytes: usize,
}

/// The last delivery of an entry that is not yet acknowledged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    /// The consumer that holds the entry.
    pub owner: Arc<[u8]>,
    /// When, as Unix time.
    pub time_ms: u64,
    /// How often the entry has been delivered.
    pub count: u64,
}

impl Delivery {
    /// How long ago it was.
    pub fn idle_ms(&self, now_ms: u64) -> u64 {
        now_ms.saturating_sub(self.time_ms)
    }
}

/// A member of a group.
#[derive(Clone, Debug, Default)]
pub struct Consumer {
    /// When it last tried to read or claim, as Unix time.
    pub seen_ms: u64,
    /// When that last gave it an entry.
    pub active_ms: Option<u64>,
    pending: BTreeSet<Id>,
}

impl Consumer {
    /// The entries that it holds.
    pub fn pending(&self) -> &BTreeSet<Id> {
        &self.pending
    }
}

impl Group {
    /// A group without consumers.
    pub fn new(last_id: Id, entries_read: Option<u64>) -> Self {
        Self { last_id, entries_read, ..Self::default() }
    }

    /// The entries that are delivered but not acknowledged.
    pub fn pending(&self) -> &BTreeMap<Id, Delivery> {
        &self.pending
    }

    /// The consumers, by name.
    pub fn consumers(&self) -> &BTreeMap<Arc<[u8]>, Consumer> {
        &self.consumers
    }

    /// Notes when the consumer `name` last got an entry.
    pub fn set_active(&mut self, name: &[u8], active_ms: Option<u64>) {
        if let Some(consumer) = self.consumers.get_mut(name) {
            consumer.active_ms = active_ms;
        }
    }

    /// Notes that a consumer was seen, and adds it if it is new, which the result says.
    pub fn see(&mut self, name: &[u8], now_ms: u64) -> bool {
        if let Some(consumer) = self.consumers.get_mut(name) {
            consumer.seen_ms = now_ms;
            return false;
        }
        self.names_bytes += name.len();
        self.consumers.insert(name.into(), Consumer { seen_ms: now_ms, ..Consumer::default() });
        true
    }

    /// Removes a consumer and the entries that it holds, and says how many those were.
    pub fn remove_consumer(&mut self, name: &[u8]) -> Option<usize> {
        let consumer = self.consumers.remove(name)?;
        self.names_bytes -= name.len();
        consumer.pending.iter().for_each(|id| drop(self.pending.remove(id)));
        Some(consumer.pending.len())
    }

    /// Makes `id` pending with the consumer `name`, which has been [seen](Self::see).
    pub fn assign(&mut self, id: Id, name: &[u8], time_ms: u64, count: u64) {
        let from_name = (std::ops::Bound::Included(name), std::ops::Bound::Unbounded);
        let found = self.consumers.range_mut::<[u8], _>(from_name).next();
        let (owner, consumer) = found.expect("the consumer was seen");
        let moved = consumer.pending.insert(id);
        let before = self.pending.insert(id, Delivery { owner: owner.clone(), time_ms, count });
        if let Some(before) = before.filter(|_| moved) {
            self.release(id, &before);
        }
    }

    /// Makes `id` no longer pending. False if it was not.
    pub fn acknowledge(&mut self, id: Id) -> bool {
        self.pending.remove(&id).inspect(|delivery| self.release(id, delivery)).is_some()
    }

    fn release(&mut self, id: Id, delivery: &Delivery) {
        if let Some(owner) = self.consumers.get_mut(&delivery.owner) {
            owner.pending.remove(&id);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let consumers_bytes = self.consumers.len() * CONSUMER_BYTES + self.names_bytes;
        GROUP_BYTES + consumers_bytes + self.pending.len() * PENDING_BYTES
    }

    /// Frees one pending entry, or else one consumer. False if there is neither.
    pub(super) fn shed_one(&mut self) -> bool {
        if let Some((id, delivery)) = self.pending.pop_first() {
            self.release(id, &delivery);
            return true;
        }
        self.consumers.pop_first().inspect(|(name, _)| self.names_bytes -= name.len()).is_some()
    }
}
