//! A hash with many fields, or long ones.

use std::collections::BTreeSet;

use super::{Field, Lifetime};
use crate::value::table::Table;

/// What an entry of the queue costs beside its name: a share of a node, and an allocation.
const QUEUE_ENTRY_BYTES: usize = 56;
const SHED_QUEUE_ENTRIES: usize = 512;

/// Deadlines are kept apart, so that a hash without any pays nothing for them.
#[derive(Clone, Default)]
pub(super) struct Indexed {
    pub values: Table,
    deadlines: Table,
    /// The names that have a deadline, soonest first.
    queue: BTreeSet<(u64, Box<[u8]>)>,
    queue_bytes: usize,
}

impl Indexed {
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.values.bytes() + self.deadlines.bytes() + self.queue_bytes
    }

    /// Completes an entry of `values`.
    #[inline]
    pub fn field<'a>(&self, name: &'a [u8], value: &'a [u8]) -> Field<'a> {
        Field { name, value, deadline_ms: self.deadline_ms(name) }
    }

    #[inline]
    fn deadline_ms(&self, name: &[u8]) -> Option<u64> {
        if self.deadlines.is_empty() {
            return None;
        }
        Some(u64::from_le_bytes(*self.deadlines.get(name)?.first_chunk()?))
    }

    pub fn set(&mut self, name: &[u8], value: &[u8], lifetime: Lifetime) -> bool {
        if let Lifetime::Until(deadline_ms) = lifetime {
            self.set_deadline(name, deadline_ms);
        }
        self.values.insert(name, value)
    }

    pub fn set_deadline(&mut self, name: &[u8], deadline_ms: Option<u64>) {
        let old_ms = self.deadline_ms(name);
        if old_ms == deadline_ms {
            return;
        }
        if let Some(old_ms) = old_ms {
            self.queue.remove(&(old_ms, name.into()));
            self.queue_bytes -= QUEUE_ENTRY_BYTES + name.len();
        }
        if let Some(deadline_ms) = deadline_ms {
            self.queue.insert((deadline_ms, name.into()));
            self.queue_bytes += QUEUE_ENTRY_BYTES + name.len();
            self.deadlines.insert(name, &deadline_ms.to_le_bytes());
        } else {
            self.deadlines.remove(name);
        }
    }

    pub fn remove(&mut self, name: &[u8]) -> bool {
        self.set_deadline(name, None);
        self.values.remove(name)
    }

    pub fn next_deadline_ms(&self) -> Option<u64> {
        self.queue.first().map(|&(deadline_ms, _)| deadline_ms)
    }

    /// Removes the field that is due first, if its deadline is before `now_ms`, and names it.
    pub fn pop_expired(&mut self, now_ms: u64) -> Option<Box<[u8]>> {
        self.next_deadline_ms().filter(|&deadline_ms| deadline_ms < now_ms)?;
        let name = self.pop_queue()?;
        self.deadlines.remove(&name);
        self.values.remove(&name);
        Some(name)
    }

    fn pop_queue(&mut self) -> Option<Box<[u8]>> {
        let (_, name) = self.queue.pop_first()?;
        self.queue_bytes -= QUEUE_ENTRY_BYTES + name.len();
        Some(name)
    }

    pub fn shed(&mut self) -> bool {
        let popped = std::iter::from_fn(|| self.pop_queue()).take(SHED_QUEUE_ENTRIES).count();
        popped == 0 && self.deadlines.shed() && self.values.shed()
    }
}
