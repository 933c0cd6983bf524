//! A stream's entries with its counters, from which a group's progress is reckoned.

use super::{Entries, Group, Id};
use crate::value::framed::End;

/// What a stream holds and has held: everything but its groups.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// The entries that it still has.
    pub entries: Entries,
    /// Every new entry's ID is greater than this.
    pub last_id: Id,
    /// The greatest ID that `XDEL` removed. Trimming does not count.
    pub max_deleted_id: Id,
    /// How many entries it has ever been given.
    pub entries_added: u64,
}

impl History {
    /// The ID of the oldest entry, or [`Id::MIN`].
    pub fn first_id(&self) -> Id {
        self.entries.edge(End::Left).map_or(Id::MIN, |entry| entry.id)
    }

    /// Removes the entry with `id`. False if there is none.
    pub fn remove(&mut self, id: Id) -> bool {
        let found = self.entries.remove(id);
        if found {
            self.max_deleted_id = self.max_deleted_id.max(id);
        }
        found
    }

    /// Moves `group` on to the entry after its last, which has `id`.
    pub fn advance(&self, group: &mut Group, id: Id) {
        match group.entries_read {
            Some(read) if !self.has_gap_from(group.last_id) && group.last_id >= self.first_id() => {
                group.entries_read = Some(read.saturating_add(1).min(i64::MAX as u64));
            }
            _ if self.entries_added > 0 => group.entries_read = self.added_up_to(id),
            _ => {}
        }
        group.last_id = id;
    }

    /// How many entries `group` has yet to read, where the counters can tell.
    pub fn lag(&self, group: &Group) -> Option<i64> {
        if self.entries_added == 0 || self.entries.is_empty() {
            return Some(0);
        }
        if group.last_id.max(self.max_deleted_id) < self.first_id() {
            return Some(self.entries.len() as i64);
        }
        let counted = group.entries_read.filter(|_| !self.has_gap_from(group.last_id));
        let read = counted.or_else(|| self.added_up_to(group.last_id))?;
        Some(self.entries_added.wrapping_sub(read) as i64)
    }

    /// How many entries had been added up to `id`, where the counters can tell.
    pub fn added_up_to(&self, id: Id) -> Option<u64> {
        if self.entries_added == 0 || (self.entries.is_empty() && id <= self.last_id) {
            return Some(self.entries_added);
        }
        if id != Id::MIN && id < self.max_deleted_id {
            return None;
        }
        if id >= self.last_id {
            return (id == self.last_id).then_some(self.entries_added);
        }
        let first_id = self.first_id();
        let trimmed = self.entries_added.saturating_sub(self.entries.len() as u64);
        let whole = self.max_deleted_id == Id::MIN || self.max_deleted_id < first_id;
        (whole && id <= first_id).then_some(trimmed + u64::from(id == first_id))
    }

    fn has_gap_from(&self, id: Id) -> bool {
        self.max_deleted_id != Id::MIN && id <= self.max_deleted_id && !self.entries.is_empty()
    }
}
