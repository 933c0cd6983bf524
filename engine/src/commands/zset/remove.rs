//! Removing members, by name or by range.

use std::ops::Range;

use super::bounds::By;
use crate::commands::prelude::*;
use crate::value::zset::{Interval, SortedSet};

commands! { SortedSet;
    /// Removes members.
    "ZREM" => zrem(key: Key<Write>, members: AtLeast<1>) -> usize, [Fast, Members];
    /// Removes the members between two positions.
    "ZREMRANGEBYRANK" => remove_range[By::Rank](key: Key<Write>, start: &[u8], stop: &[u8]) -> usize, [];
    /// Removes the members between two scores.
    "ZREMRANGEBYSCORE" => remove_range[By::Score](key: Key<Write>, min: &[u8], max: &[u8]) -> usize, [];
    /// Removes the members between two strings, if all scores are equal.
    "ZREMRANGEBYLEX" => remove_range[By::Member](key: Key<Write>, min: &[u8], max: &[u8]) -> usize, [];
}

fn zrem(tx: &mut Tx, key: Key<Write>, members: AtLeast<1>) -> Result<usize> {
    remove(tx, key, members.iter())
}

/// Removes members, and returns how many of them were there.
pub fn remove<'a>(
    tx: &mut Tx,
    key: Key<Write>,
    members: impl Iterator<Item = &'a [u8]>,
) -> Result<usize> {
    let Some(mut set) = tx.write::<SortedSet>(key)? else { return Ok(0) };
    let removed = members.filter(|member| set.remove(member)).count();
    if removed > 0 {
        set.changed("zrem");
    }
    Ok(removed)
}

fn remove_range(tx: &mut Tx, by: By, key: Key<Write>, low: &[u8], high: &[u8]) -> Result<usize> {
    let interval = by.parse(low, high)?;
    let Some(mut set) = tx.write::<SortedSet>(key)? else { return Ok(0) };
    let ranks = set.view().ranks(interval, false);
    let event = match interval {
        Interval::Ranks(..) => "zremrangebyrank",
        Interval::Scores(..) => "zremrangebyscore",
        Interval::Members(..) => "zremrangebylex",
    };
    cut(&mut set, ranks.clone(), event);
    Ok(ranks.len())
}

/// Removes the entries at `ranks`, if there are any, and reports `event`.
#[inline]
pub(super) fn cut(set: &mut Guard<SortedSet>, ranks: Range<usize>, event: &'static str) {
    /// Copying an entry costs about as much as removing one, so a clear minority is worth copying.
    const COPY_IF_CUT_IS_TIMES_KEPT: usize = 4;
    /// Copying more would take longer than a slice.
    const MOST_COPIED: usize = 1024;
    if ranks.is_empty() {
        return;
    }
    match set.view() {
        view @ View::Large(_)
            if view.len() - ranks.len()
                <= MOST_COPIED.min(ranks.len() / COPY_IF_CUT_IS_TIMES_KEPT) =>
        {
            let kept =
                view.range(0..ranks.start, false).chain(view.range(ranks.end..view.len(), false));
            let kept = Value::Large(Box::new(kept.collect()));
            set.replace(kept);
        }
        _ => set.remove_ranks(ranks),
    }
    set.changed(event);
}
