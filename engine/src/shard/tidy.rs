//! Upkeep that changes no key: freeing dead values, compacting, and giving memory back.

use super::{Keyspace, Shard};

/// About 100 µs of work, in units of about 100 ns.
const SLICE: isize = 1000;
/// Free slots are left alone below this, or 1/128 of the shard.
const SPARE_ALLOWANCE_BYTES: usize = 256 << 10;

/// How far a pass that moves frames down into the pools' holes has come.
#[derive(Clone, Copy, Default)]
pub(super) struct Packing {
    db: usize,
    frame: usize,
}

impl Shard {
    /// Whether [`Self::tidy`] has work.
    pub fn is_untidy(&self) -> bool {
        let pools = &self.heap.pools;
        self.has_garbage()
            || self.spare_excess_bytes(1) > 0
            || self.keyspaces.iter().any(Keyspace::has_sparse_index)
            || self.packing.is_some()
            || pools.pages.is_sparse()
            || pools.segments.is_sparse()
            || pools.pages.has_surplus()
            || pools.segments.has_surplus()
    }

    /// Does one slice of upkeep. Without `may_move`, items stay where they are.
    pub fn tidy(&mut self, may_move: bool) {
        let mut left = SLICE;
        while left > 0
            && let Some(cost) = self.free_some().or_else(|| self.merge_some()).or_else(|| {
                let moved = may_move.then(|| self.compact_some(1).or_else(|| self.pack_some()));
                moved.flatten().or_else(|| self.trim_some())
            })
        {
            left -= cost;
        }
    }

    /// Does the upkeep that must keep pace with writes, however busy the shard is.
    pub fn keep_pace(&mut self, written_bytes: usize, may_move: bool) {
        let mut left = SLICE + written_bytes as isize / 64;
        while left > 0
            && let Some(cost) =
                self.free_some().or_else(|| may_move.then(|| self.compact_some(2))?)
        {
            left -= cost;
        }
    }

    /// Whether deleted values or members wait to be freed.
    pub fn has_garbage(&self) -> bool {
        !self.heap.dead_objects.is_empty()
            || !self.dead_keyspaces.is_empty()
            || self.keyspaces.iter().any(Keyspace::has_untidy_values)
    }

    fn spare_excess_bytes(&self, allowances: usize) -> usize {
        let spare_bytes: usize = self.keyspaces.iter().map(Keyspace::spare_bytes).sum();
        spare_bytes
            .saturating_sub(SPARE_ALLOWANCE_BYTES.max(self.reported_bytes / 128) * allowances)
    }

    fn free_some(&mut self) -> Option<isize> {
        if let Some(object) = self.heap.dead_objects.last_mut() {
            let cost = (object.bytes() / 512).clamp(2, 500) as isize;
            if object.shed() {
                self.heap.dead_objects.pop();
            }
            return Some(cost);
        }
        if let Some(keyspace) =
            self.keyspaces.iter_mut().find(|keyspace| keyspace.has_untidy_values())
        {
            keyspace.tidy_value();
            return Some(40);
        }
        if !self.dead_keyspaces.last_mut()?.shed(&mut self.heap) {
            self.dead_keyspaces.pop();
        }
        Some(2)
    }

    fn merge_some(&mut self) -> Option<isize> {
        let keyspace = self.keyspaces.iter_mut().find(|keyspace| keyspace.has_sparse_index())?;
        Some(if keyspace.merge_index(&mut self.heap) { 600 } else { 1 })
    }

    fn compact_some(&mut self, allowances: usize) -> Option<isize> {
        if self.spare_excess_bytes(allowances) == 0 {
            return None;
        }
        let keyspace = self.keyspaces.iter_mut().max_by_key(|keyspace| keyspace.spare_bytes())?;
        Some(30 + keyspace.compact(&mut self.heap)? as isize / 2)
    }

    fn pack_some(&mut self) -> Option<isize> {
        let pools = &self.heap.pools;
        if self.packing.is_none() && (pools.pages.is_sparse() || pools.segments.is_sparse()) {
            self.packing = Some(Packing::default());
        }
        let Packing { db, frame } = self.packing.take()?;
        let Some(keyspace) = self.keyspaces.get_mut(db) else { return Some(1) };
        let moved = keyspace.pack_frame(frame, &mut self.heap);
        let next = Packing { db, frame: frame + 1 };
        self.packing = Some(if moved.is_some() { next } else { Packing { db: db + 1, frame: 0 } });
        Some(if moved == Some(true) { 100 } else { 1 })
    }

    fn trim_some(&mut self) -> Option<isize> {
        (self.heap.pools.pages.trim() || self.heap.pools.segments.trim()).then_some(SLICE)
    }
}
