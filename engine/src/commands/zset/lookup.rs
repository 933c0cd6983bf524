//! Reading a sorted set by member, by chance, or a page at a time.

use super::{reply_entry, reply_header};
use crate::commands::options::{Cursor, Scan};
use crate::commands::picks::Picks;
use crate::commands::prelude::*;
use crate::value::zset::SortedSet;

commands! { SortedSet;
    /// Returns the number of members.
    "ZCARD" => len(key: Key<Read>) -> usize, [Fast];
    /// Returns a member's score.
    "ZSCORE" => score(key: Key<Read>, member: &[u8]) -> Option<f64>, [Fast, Member2];
    /// Returns several members' scores.
    "ZMSCORE" => scores(key: Key<Read>, members: AtLeast<1>), [Fast, Members];
    /// Returns a member's position, counted from the lowest score. Takes `WITHSCORE`.
    "ZRANK" => zrank(key: Key<Read>, member: &[u8], options: Args), [Fast, Member2];
    /// Returns a member's position, counted from the highest score. Takes `WITHSCORE`.
    "ZREVRANK" => zrevrank(key: Key<Read>, member: &[u8], options: Args), [Fast, Member2];
    /// Returns members picked by chance. A negative count allows repeats. Takes `WITHSCORES`.
    "ZRANDMEMBER" => random(key: Key<Read>, count: Option<Picks>, options: Args), [];
    /// Returns some members with their scores, and the cursor to go on from. Takes `MATCH` and `COUNT`.
    "ZSCAN" => scan(key: Key<Read>, cursor: Cursor, options: Args), [];
}

pub fn len(tx: &mut Tx, key: Key<Read>) -> Result<usize> {
    Ok(tx.read::<SortedSet>(key)?.map_or(0, |set| set.len()))
}

pub fn score(tx: &mut Tx, key: Key<Read>, member: &[u8]) -> Result<Option<f64>> {
    Ok(tx.read::<SortedSet>(key)?.and_then(|set| set.score(member)))
}

fn scores(tx: &mut Tx, key: Key<Read>, members: AtLeast<1>, out: &mut Reply) -> Result<()> {
    let set = tx.read::<SortedSet>(key)?;
    out.array(members.len());
    members.iter().for_each(|member| out.value(set.and_then(|set| set.score(member))));
    Ok(())
}

/// A member's position, from the highest score down if `reverse`, and its score.
pub fn rank(
    tx: &mut Tx,
    key: Key<Read>,
    member: &[u8],
    reverse: bool,
) -> Result<Option<(usize, f64)>> {
    let Some(set) = tx.read::<SortedSet>(key)? else { return Ok(None) };
    Ok(set
        .rank(member)
        .map(|(rank, score)| (if reverse { set.len() - 1 - rank } else { rank }, score)))
}

fn zrank(tx: &mut Tx, key: Key<Read>, member: &[u8], options: Args, out: &mut Reply) -> Result<()> {
    let with_score = with_score(options, "zrank")?;
    reply_rank(out, rank(tx, key, member, false)?, with_score);
    Ok(())
}

fn zrevrank(
    tx: &mut Tx,
    key: Key<Read>,
    member: &[u8],
    options: Args,
    out: &mut Reply,
) -> Result<()> {
    let with_score = with_score(options, "zrevrank")?;
    reply_rank(out, rank(tx, key, member, true)?, with_score);
    Ok(())
}

fn with_score(mut options: Args, name: &str) -> Result<bool> {
    if options.len() > 1 {
        return Err(Error::arity(name));
    }
    let with_score = options.accept("WITHSCORE");
    options.finish().map(|()| with_score)
}

fn reply_rank(out: &mut Reply, found: Option<(usize, f64)>, with_score: bool) {
    match (found, with_score) {
        (_, false) => out.value(found.map(|(rank, _)| rank)),
        (None, true) => out.null_array(),
        (Some((rank, score)), true) => {
            out.array(2);
            out.value(rank);
            out.double(score);
        }
    }
}

fn random(
    tx: &mut Tx,
    key: Key<Read>,
    picks: Option<Picks>,
    mut options: Args,
    out: &mut Reply,
) -> Result<()> {
    let with_scores = options.accept("WITHSCORES");
    options.finish()?;
    if with_scores && picks.is_some_and(|picks| picks.count > i64::MAX as usize / 2) {
        return Err(Error::invalid("value is out of range"));
    }
    let (mut rng, limits) = (tx.rng(), tx.limits());
    let set = tx.read::<SortedSet>(key)?.unwrap_or(View::Packed(&[]));
    let Some(picks) = picks else {
        out.value(set.random(&mut rng).map(|entry| entry.member));
        return Ok(());
    };
    let count = picks.from(set.len());
    reply_header(out, count, with_scores);
    if !picks.may_repeat || count == 0 {
        set.sample(&mut rng, count, |entry| reply_entry(out, entry, with_scores));
        return Ok(());
    }
    picks.repeat(out, &limits, |out| {
        reply_entry(out, set.random(&mut rng).expect("it is not empty"), with_scores)
    })
}

fn scan(tx: &mut Tx, key: Key<Read>, cursor: Cursor, options: Args, out: &mut Reply) -> Result<()> {
    let Some(set) = tx.read::<SortedSet>(key)? else {
        Scan::reply(out, |_| (0, 0));
        return Ok(());
    };
    let options = Scan::parse(options, |args| match args.accept("NOVALUES") {
        true => Err(Error::invalid("NOVALUES option can only be used in HSCAN")),
        false => Ok(false),
    })?;
    Scan::reply(out, |out| {
        let mut elements = 0;
        let next = set.scan(cursor.0, options.count, |entry| {
            if options.matches(entry.member) {
                out.bulk(entry.member);
                out.bulk(Text::float(entry.score));
                elements += 2;
            }
        });
        (next, elements)
    });
    Ok(())
}
