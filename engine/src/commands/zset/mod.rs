//! Sorted sets.

pub mod add;
pub mod bounds;
pub mod combine;
pub mod lookup;
pub mod pop;
pub mod range;
pub mod remove;

use crate::commands::prelude::*;
use crate::value::zset::Entry;

/// Writes an array of `count` members, or of members with scores, which RESP3 nests in pairs.
#[inline]
fn reply_entries<'a>(
    out: &mut Reply,
    count: usize,
    entries: impl Iterator<Item = Entry<'a>>,
    with_scores: bool,
) {
    reply_header(out, count, with_scores);
    entries.for_each(|entry| reply_entry(out, entry, with_scores));
}

#[inline]
fn reply_header(out: &mut Reply, count: usize, with_scores: bool) {
    out.array(if with_scores && !out.is_resp3() { count * 2 } else { count });
}

#[inline]
fn reply_entry(out: &mut Reply, entry: Entry<'_>, with_score: bool) {
    if with_score && out.is_resp3() {
        out.array(2);
    }
    out.bulk(entry.member);
    if with_score {
        out.double(entry.score);
    }
}
