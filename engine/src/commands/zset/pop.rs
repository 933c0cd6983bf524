//! Taking members off either end, at once or when there are any.

use super::remove::cut;
use super::reply_entries;
use crate::commands::options::{LateTimeout, take_count};
use crate::commands::prelude::*;
use crate::value::zset::{Iter, SortedSet};

commands! { SortedSet;
    /// Removes and returns the members with the lowest scores.
    "ZPOPMIN" => reply_pop[End::Min](key: Key<Update>, count: Args), [Fast];
    /// Removes and returns the members with the highest scores.
    "ZPOPMAX" => reply_pop[End::Max](key: Key<Update>, count: Args), [Fast];
    /// Pops from the first of several sorted sets that exists. Takes `MIN` or `MAX`, and `COUNT`.
    "ZMPOP" => multi_pop(keys: CountedKeys<Update>, options: AtLeast<1>), [];
    /// Pops the lowest member of the first of several sorted sets that exists, or waits for one.
    "BZPOPMIN" => wait_pop[End::Min](keys: Keys<Update, 1>, timeout: Timeout), [Fast, Blocking];
    /// Pops the highest member of the first of several sorted sets that exists, or waits for one.
    "BZPOPMAX" => wait_pop[End::Max](keys: Keys<Update, 1>, timeout: Timeout), [Fast, Blocking];
    /// Like `ZMPOP`, but waits for a sorted set to exist.
    "BZMPOP" => wait_multi_pop(timeout: LateTimeout, keys: CountedKeys<Update>, options: AtLeast<1>), [Blocking];
}

/// An end of a sorted set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The lowest scores.
    Min,
    /// The highest scores.
    Max,
}

/// Removes up to `count` entries from one end, after `see` has had their number and them,
/// outermost first. None if the key is absent.
#[inline]
pub fn pop<R>(
    tx: &mut Tx,
    key: Key<Update>,
    end: End,
    count: usize,
    see: impl FnOnce(usize, Iter<'_>) -> R,
) -> Result<Option<R>> {
    let Some(mut set) = tx.write::<SortedSet>(key)? else { return Ok(None) };
    let len = set.view().len();
    let count = count.min(len);
    let (ranks, name) = match end {
        End::Min => (0..count, "zpopmin"),
        End::Max => (len - count..len, "zpopmax"),
    };
    let result = see(count, set.view().range(ranks.clone(), end == End::Max));
    cut(&mut set, ranks, name);
    if count > 0 {
        set.log_as(&[name.as_bytes(), &key, &Text::int(count)]);
    }
    Ok(Some(result))
}

fn reply_pop(
    tx: &mut Tx,
    end: End,
    key: Key<Update>,
    mut args: Args,
    out: &mut Reply,
) -> Result<()> {
    let popped = match args.len() {
        0 => pop(tx, key, end, 1, |_, entries| {
            out.array(2);
            reply_flat(out, entries);
        }),
        1 => {
            let count = take_count(&mut args, 0, "value is out of range, must be positive")?;
            pop(tx, key, end, count, |count, entries| reply_entries(out, count, entries, true))
        }
        _ => Err(Error::Syntax),
    };
    if popped?.is_none() {
        out.array(0);
    }
    Ok(())
}

#[inline]
fn reply_flat(out: &mut Reply, entries: Iter<'_>) {
    for entry in entries {
        out.bulk(entry.member);
        out.double(entry.score);
    }
}

/// Pops from the first key that exists, or else waits if there is a timeout. Without a count,
/// the reply is the key and one entry, not nested.
fn pop_first<const LEAVE: usize>(
    tx: &mut Tx,
    keys: Keys<Update, LEAVE>,
    (end, count): (End, Option<usize>),
    timeout: Option<Timeout>,
    out: &mut Reply,
) -> Result<()> {
    for key in keys.iter() {
        let reply = |popped, entries: Iter<'_>| {
            out.array(if count.is_some() { 2 } else { 3 });
            out.bulk(key);
            if count.is_none() {
                return reply_flat(out, entries);
            }
            out.array(popped);
            for entry in entries {
                out.array(2);
                out.bulk(entry.member);
                out.double(entry.score);
            }
        };
        if pop(tx, key, end, count.unwrap_or(1), reply)?.is_some() {
            return Ok(());
        }
    }
    match timeout {
        Some(timeout) if tx.may_block() => {
            tx.block(Block::on(keys.iter(), Kind::SortedSet, timeout.ms))
        }
        _ => out.null_array(),
    }
    Ok(())
}

fn multi_pop_options(mut args: Args) -> Result<(End, Option<usize>)> {
    let end = args.choose(&[("MIN", End::Min), ("MAX", End::Max)]).ok_or(Error::Syntax)?;
    let count = if args.accept("COUNT") {
        take_count(&mut args, 1, "count should be greater than 0")?
    } else {
        1
    };
    args.finish().map(|()| (end, Some(count)))
}

fn multi_pop(
    tx: &mut Tx,
    keys: CountedKeys<Update>,
    options: AtLeast<1>,
    out: &mut Reply,
) -> Result<()> {
    pop_first(tx, keys.0, multi_pop_options(*options)?, None, out)
}

fn wait_multi_pop(
    tx: &mut Tx,
    timeout: LateTimeout,
    keys: CountedKeys<Update>,
    options: AtLeast<1>,
    out: &mut Reply,
) -> Result<()> {
    let options = multi_pop_options(*options)?;
    pop_first(tx, keys.0, options, Some(timeout.0?), out)
}

fn wait_pop(
    tx: &mut Tx,
    end: End,
    keys: Keys<Update, 1>,
    timeout: Timeout,
    out: &mut Reply,
) -> Result<()> {
    pop_first(tx, keys, (end, None), Some(timeout), out)
}
