//! The largest keys.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem;

use super::{Survey, field, name, scan};
use crate::commands::prelude::*;

/// One of the largest keys.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BigKey {
    /// Its name, up to 1,024 bytes.
    pub key: Vec<u8>,
    /// Its type.
    pub kind: Kind,
    /// The memory of its name and its value.
    pub bytes: usize,
}

impl Respond for BigKey {
    fn respond(self, out: &mut Reply) {
        out.map(3);
        field(out, "key", self.key);
        field(out, "type", self.kind.name());
        field(out, "bytes", self.bytes);
    }
}

pub struct Biggest {
    count: usize,
    cursor: u64,
    /// By size, and then by the order in which they were found.
    found: BTreeMap<(Reverse<usize>, u64), BigKey>,
    admitted: u64,
    /// Once there are `count`, the size of the smallest.
    bar_bytes: Option<usize>,
}

impl Biggest {
    pub fn new(count: usize) -> Self {
        Self { count, cursor: 0, found: BTreeMap::new(), admitted: 0, bar_bytes: None }
    }
}

impl Survey for Biggest {
    type Row = BigKey;

    fn step(&mut self, tx: &mut Tx) -> Option<Vec<BigKey>> {
        let is_done = scan(tx, &mut self.cursor, |entry| {
            let bytes = entry.key.len() + entry.value.bytes();
            if Some(bytes) > self.bar_bytes {
                self.admitted += 1;
                let big = BigKey { key: name(entry.key), kind: entry.value.kind(), bytes };
                self.found.insert((Reverse(bytes), self.admitted), big);
                if self.found.len() > self.count {
                    self.found.pop_last();
                    self.bar_bytes = self.found.values().next_back().map(|big| big.bytes);
                }
            }
        });
        is_done.then(|| mem::take(&mut self.found).into_values().collect())
    }
}
