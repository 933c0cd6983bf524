//! Keys, bytes and deadlines under each prefix.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{Survey, field, scan};
use crate::commands::prelude::*;

/// With this many prefixes, keys under a new one count under its first word. With twice as many,
/// they count under `*`.
const MAX_PREFIXES: usize = 1024;
const MAX_PREFIX_BYTES: usize = 128;
/// A word this long that holds a digit is taken for an id, such as a UUID or a digest.
const ID_BYTES: usize = 16;

/// The keys under one prefix. Each key counts under exactly one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PrefixStats {
    /// The prefix, followed by `*`.
    pub prefix: Vec<u8>,
    /// How many keys it has.
    pub keys: usize,
    /// The memory of their names and values.
    pub bytes: usize,
    /// How many of them have a deadline.
    pub keys_with_ttl: usize,
}

impl Respond for PrefixStats {
    fn respond(self, out: &mut Reply) {
        out.map(4);
        field(out, "prefix", self.prefix);
        field(out, "keys", self.keys);
        field(out, "bytes", self.bytes);
        field(out, "keys-with-ttl", self.keys_with_ttl);
    }
}

pub struct Prefixes {
    count: usize,
    depth: usize,
    cursor: u64,
    found: HashMap<Box<[u8]>, PrefixStats>,
}

impl Prefixes {
    pub fn new(count: usize, depth: usize) -> Self {
        Self { count, depth, cursor: 0, found: HashMap::new() }
    }
}

/// Up to `depth` words that each end in a colon, and stop short of an id.
fn prefix_of(key: &[u8], depth: usize) -> &[u8] {
    let is_name = |word: &&[u8]| {
        let digits = word.iter().filter(|byte| byte.is_ascii_digit()).count();
        word.ends_with(b":") && (digits == 0 || (digits + 1 < word.len() && word.len() <= ID_BYTES))
    };
    let words = key[..key.len().min(MAX_PREFIX_BYTES)].split_inclusive(|byte| *byte == b':');
    &key[..words.take(depth).take_while(is_name).map(<[u8]>::len).sum()]
}

impl Survey for Prefixes {
    type Row = PrefixStats;

    fn step(&mut self, tx: &mut Tx) -> Option<Vec<PrefixStats>> {
        let choices = [(self.depth, MAX_PREFIXES), (1, 2 * MAX_PREFIXES), (0, usize::MAX)];
        let is_done = scan(tx, &mut self.cursor, |entry| {
            for (depth, limit) in choices {
                let (prefix, has_room) = (prefix_of(entry.key, depth), self.found.len() < limit);
                let stats = match self.found.get_mut(prefix) {
                    Some(stats) => stats,
                    None if has_room => self.found.entry(prefix.into()).or_default(),
                    None => continue,
                };
                stats.keys += 1;
                stats.bytes += entry.key.len() + entry.value.bytes();
                stats.keys_with_ttl += usize::from(entry.deadline_ms.is_some());
                break;
            }
        });
        is_done.then(|| {
            let mut rows: Vec<_> = self.found.drain().collect();
            rows.sort_unstable_by(|(a, of_a), (b, of_b)| {
                (Reverse(of_a.bytes), a).cmp(&(Reverse(of_b.bytes), b))
            });
            let rows = rows.into_iter().take(self.count);
            rows.map(|(prefix, stats)| PrefixStats { prefix: [&*prefix, b"*"].concat(), ..stats })
                .collect()
        })
    }
}
