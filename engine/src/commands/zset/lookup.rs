//! Reading a sorted set by member, by chance, or a page at a time.

use super::pop::End;
use crate::commands::options::Cursor;
use crate::commands::pages::reply_scan;
use crate::commands::picks::Picks;
use crate::commands::prelude::*;
use crate::value::zset::{Entry, SortedSet};

commands! { SortedSet;
    /// Returns the number of members.
    "ZCARD" => len(key: Key<Read>) -> usize, [Fast];
    /// Returns a member's score.
    "ZSCORE" => score(key: Key<Read>, member: &[u8]) -> Option<f64>, [Fast, Member2];
    /// Returns several members' scores.
    "ZMSCORE" => scores(key: Key<Read>, members: AtLeast<1>), [Fast, Members];
    /// Returns a member's position, counted from the lowest score. Takes `WITHSCORE`.
    "ZRANK" => rank[End::Min](key: Key<Read>, member: &[u8], options: Args), [Fast, Member2];
    /// Returns a member's position, counted from the highest score. Takes `WITHSCORE`.
    "ZREVRANK" => rank[End::Max](key: Key<Read>, member: &[u8], options: Args), [Fast, Member2];
    /// Returns members picked by chance. A negative count allows repeats. Takes `WITHSCORES`.
    "ZRANDMEMBER" => random(key: Key<Read>, count: Option<Picks>, options: Args), [];
    /// Returns some members with their scores, and the cursor to go on from. Takes `MATCH` and `COUNT`.
    "ZSCAN" => scan(key: Key<Read>, cursor: Cursor, options: Args), [];
}

/// A key's sorted set. That of an absent key is empty.
#[inline]
pub(super) fn view<'t>(tx: &'t mut Tx, key: Key<Read>) -> Result<View<'t, SortedSet>> {
    Ok(tx.read(key)?.unwrap_or(View::Packed(&[])))
}

pub fn len(tx: &mut Tx, key: Key<Read>) -> Result<usize> {
    Ok(view(tx, key)?.len())
}

pub fn score(tx: &mut Tx, key: Key<Read>, member: &[u8]) -> Result<Option<f64>> {
    Ok(view(tx, key)?.score(member))
}

fn scores(tx: &mut Tx, key: Key<Read>, members: AtLeast<1>, out: &mut Reply) -> Result<()> {
    let set = view(tx, key)?;
    out.array(members.len());
    members.iter().for_each(|member| out.value(set.score(member)));
    Ok(())
}

fn rank(
    tx: &mut Tx,
    from: End,
    key: Key<Read>,
    member: &[u8],
    mut options: Args,
    out: &mut Reply,
) -> Result<()> {
    if options.len() > 1 {
        return Err(Error::arity(if from == End::Min { "zrank" } else { "zrevrank" }));
    }
    let with_score = options.accept("WITHSCORE");
    options.finish()?;
    let set = view(tx, key)?;
    let counted = |rank| if from == End::Min { rank } else { set.len() - 1 - rank };
    match (set.rank(member), with_score) {
        (found, false) => out.value(found.map(|(rank, _)| counted(rank))),
        (None, true) => out.null_array(),
        (Some((rank, score)), true) => {
            out.array(2);
            out.value(counted(rank));
            out.double(score);
        }
    }
    Ok(())
}

fn random(
    tx: &mut Tx,
    key: Key<Read>,
    picks: Option<Picks>,
    options: Args,
    out: &mut Reply,
) -> Result<()> {
    let (mut rng, limits) = (tx.rng(), tx.limits());
    let Some(picks) = picks else {
        out.value(view(tx, key)?.random(&mut rng).map(|entry| entry.member));
        return Ok(());
    };
    let score = |out: &mut Reply, entry: Entry| out.double(entry.score);
    let detail = picks.wants_pairs(options, "WITHSCORES")?.then_some(score);
    picks.reply(view(tx, key)?, (rng, limits), detail, out)
}

fn scan(tx: &mut Tx, key: Key<Read>, cursor: Cursor, options: Args, out: &mut Reply) -> Result<()> {
    let score = |out: &mut Reply, entry: Entry| out.bulk(Text::float(entry.score));
    reply_scan(view(tx, key)?, (cursor, options), false, Some(score), out)
}
