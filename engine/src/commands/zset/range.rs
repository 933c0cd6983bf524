//! Reading, counting and copying ranges.

use std::ops::Range;

use super::bounds::By;
use super::lookup::view;
use super::reply_entries;
use crate::commands::prelude::*;
use crate::value::zset::{Interval, SortedSet};

commands! { SortedSet;
    /// Returns a range of members. Takes `BYSCORE`, `BYLEX`, `REV`, `LIMIT` and `WITHSCORES`.
    "ZRANGE" => reply_range[None](key: Key<Read>, range: AtLeast<2>), [];
    /// Returns members by position, from the highest score down. Takes `WITHSCORES`.
    "ZREVRANGE" => reply_range[Some((By::Rank, true))](key: Key<Read>, range: AtLeast<2>), [];
    /// Returns the members between two scores. Takes `LIMIT` and `WITHSCORES`.
    "ZRANGEBYSCORE" => reply_range[Some((By::Score, false))](key: Key<Read>, range: AtLeast<2>), [];
    /// Returns the members between two scores, highest first. Takes `LIMIT` and `WITHSCORES`.
    "ZREVRANGEBYSCORE" => reply_range[Some((By::Score, true))](key: Key<Read>, range: AtLeast<2>), [];
    /// Returns the members between two strings, if all scores are equal. Takes `LIMIT`.
    "ZRANGEBYLEX" => reply_range[Some((By::Member, false))](key: Key<Read>, range: AtLeast<2>), [];
    /// Returns the members between two strings, last first, if all scores are equal. Takes `LIMIT`.
    "ZREVRANGEBYLEX" => reply_range[Some((By::Member, true))](key: Key<Read>, range: AtLeast<2>), [];
    /// Stores a range as a new sorted set. Takes `BYSCORE`, `BYLEX`, `REV` and `LIMIT`.
    "ZRANGESTORE" => store(destination: Key<Write>, source: Key<Read>, range: AtLeast<2>) -> usize, [DenyOom];
    /// Counts the members between two scores.
    "ZCOUNT" => count[By::Score](key: Key<Read>, min: &[u8], max: &[u8]) -> usize, [Fast];
    /// Counts the members between two strings, if all scores are equal.
    "ZLEXCOUNT" => count[By::Member](key: Key<Read>, min: &[u8], max: &[u8]) -> usize, [Fast];
}

/// Which entries to read, and in what order.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    /// The stretch that they come from.
    pub interval: Interval<'a>,
    /// From the highest down.
    pub reverse: bool,
    /// How many to pass over first.
    pub offset: usize,
    /// The most to take after those.
    pub limit: usize,
}

impl<'a> Selection<'a> {
    /// Also returns whether scores are wanted. `fixed` is what the name of an older command says.
    #[inline]
    fn parse(
        mut args: Args<'a>,
        fixed: Option<(By, bool)>,
        may_ask_scores: bool,
    ) -> Result<(Self, bool)> {
        let (start, stop): (&[u8], &[u8]) = (args.take()?, args.take()?);
        let (mut by, mut reverse) = fixed.unzip();
        let (mut offset, mut limit, mut with_scores) = (0, -1, false);
        while !args.is_empty() {
            if may_ask_scores && args.accept("WITHSCORES") {
                with_scores = true;
            } else if args.len() >= 3 && args.accept("LIMIT") {
                (offset, limit) = (args.take::<i64>()?, args.take::<i64>()?);
            } else if reverse.is_none() && args.accept("REV") {
                reverse = Some(true);
            } else {
                let chosen = args.choose(&[("BYSCORE", By::Score), ("BYLEX", By::Member)]);
                by = Some(chosen.filter(|_| by.is_none()).ok_or(Error::Syntax)?);
            }
        }
        let (by, reverse) = (by.unwrap_or(By::Rank), reverse.unwrap_or(false));
        if by == By::Rank && limit != -1 {
            return Err(Error::invalid(
                "syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
            ));
        }
        if by == By::Member && with_scores {
            return Err(Error::invalid(
                "syntax error, WITHSCORES not supported in combination with BYLEX",
            ));
        }
        let (low, high) = if reverse && by != By::Rank { (stop, start) } else { (start, stop) };
        // A negative offset passes over everything, and a negative limit is none.
        let [offset, limit] = [if by == By::Rank { 0 } else { offset }, limit]
            .map(|count| usize::try_from(count).unwrap_or(usize::MAX));
        Ok((Self { interval: by.parse(low, high)?, reverse, offset, limit }, with_scores))
    }

    /// The ranks that it selects in `set`.
    #[inline]
    pub fn ranks(self, set: View<'_, SortedSet>) -> Range<usize> {
        let ranks = set.ranks(self.interval, self.reverse);
        let offset = self.offset.min(ranks.len());
        let len = self.limit.min(ranks.len() - offset);
        let start = if self.reverse { ranks.end - offset - len } else { ranks.start + offset };
        start..start + len
    }
}

fn reply_range(
    tx: &mut Tx,
    fixed: Option<(By, bool)>,
    key: Key<Read>,
    AtLeast(args): AtLeast<2>,
    out: &mut Reply,
) -> Result<()> {
    let (selection, with_scores) = Selection::parse(args, fixed, true)?;
    let set = view(tx, key)?;
    let ranks = selection.ranks(set);
    reply_entries(out, ranks.len(), set.range(ranks, selection.reverse), with_scores);
    Ok(())
}

fn store(
    tx: &mut Tx,
    destination: Key<Write>,
    source: Key<Read>,
    range: AtLeast<2>,
) -> Result<usize> {
    let ((selection, _), limits) = (Selection::parse(*range, None, false)?, tx.limits());
    let set = view(tx, source)?;
    let ranks = selection.ranks(set);
    let copy = Value::from_entries(set.range(ranks.clone(), false), &limits);
    tx.store(destination, copy, "zrangestore");
    Ok(ranks.len())
}

fn count(tx: &mut Tx, by: By, key: Key<Read>, min: &[u8], max: &[u8]) -> Result<usize> {
    let interval = by.parse(min, max)?;
    Ok(view(tx, key)?.ranks(interval, false).len())
}
