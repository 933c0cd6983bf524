//! Removing keys by pattern.

use crate::args::Request;
use crate::commands::prelude::*;

commands! { Generic;
    /// Removes the keys that match a glob, and counts them. Other clients are served meanwhile.
    "DELMATCH" => remove_matching(pattern: &[u8]), [Writes, Borrows, Dangerous];
}

/// About 100 µs if all of them match.
const KEYS_PER_SLICE: usize = 400;

/// A removal in progress.
pub struct Purge {
    pattern: Vec<u8>,
    cursor: u64,
    removed: usize,
}

impl Purge {
    pub fn new(pattern: &[u8]) -> Self {
        Self { pattern: pattern.into(), cursor: 0, removed: 0 }
    }

    /// Does one slice, and after the last returns how many keys went.
    pub fn step(&mut self, tx: &mut Tx) -> Option<usize> {
        let matches = |key: &[u8]| glob::matches(&self.pattern, key);
        let mut keys = Request::default();
        if glob::is_literal(&self.pattern) {
            keys.push(&self.pattern);
        } else {
            if self.cursor == 0 {
                tx.void_leases(matches);
            }
            self.cursor = tx.scan(self.cursor, KEYS_PER_SLICE, |entry| {
                if matches(entry.key) {
                    keys.push(entry.key);
                }
            });
        }
        for key in keys.args().iter() {
            if tx.remove(Key::<Write>::new(key)) {
                tx.log_as(&[b"DEL", key]);
                self.removed += 1;
            }
        }
        (self.cursor == 0).then_some(self.removed)
    }
}

fn remove_matching(tx: &mut Tx, pattern: &[u8], out: &mut Reply) -> Result<()> {
    let mut purge = Purge::new(pattern);
    tx.in_slices(out, move |tx, out| purge.step(tx).map(|removed| out.int(removed)).is_some());
    Ok(())
}
