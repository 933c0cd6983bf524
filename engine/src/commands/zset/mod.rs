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
    let nests = with_scores && out.is_resp3();
    out.array(if with_scores && !nests { count * 2 } else { count });
    entries.for_each(|entry| {
        if nests {
            out.array(2);
        }
        out.bulk(entry.member);
        if with_scores {
            out.double(entry.score);
        }
    });
}
