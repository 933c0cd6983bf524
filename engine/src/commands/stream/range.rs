//! Reading entries by their IDs.

use super::{ids, reply_each};
use crate::commands::prelude::*;
use crate::value::framed::End;
use crate::value::stream::{Id, Stream};

commands! { Stream;
    /// Returns the number of entries.
    "XLEN" => len(key: Key<Read>) -> usize, [Fast];
    /// Returns the entries from `start` to `end`, oldest first.
    "XRANGE" => forwards(key: Key<Read>, start: &[u8], end: &[u8], options: Args), [];
    /// Returns the entries from `end` to `start`, newest first.
    "XREVRANGE" => backwards(key: Key<Read>, end: &[u8], start: &[u8], options: Args), [];
}

/// The number of entries.
pub fn len(tx: &mut Tx, key: Key<Read>) -> Result<usize> {
    Ok(tx.read(key)?.map_or(0, Stream::len))
}

fn forwards(
    tx: &mut Tx,
    key: Key<Read>,
    start: &[u8],
    end: &[u8],
    options: Args,
    out: &mut Reply,
) -> Result<()> {
    range(tx, key, (ids::first(start)?, ids::last(end)?), End::Left, options, out)
}

fn backwards(
    tx: &mut Tx,
    key: Key<Read>,
    end: &[u8],
    start: &[u8],
    options: Args,
    out: &mut Reply,
) -> Result<()> {
    range(tx, key, (ids::first(start)?, ids::last(end)?), End::Right, options, out)
}

fn range(
    tx: &mut Tx,
    key: Key<Read>,
    (first, last): (Id, Id),
    from: End,
    mut options: Args,
    out: &mut Reply,
) -> Result<()> {
    let mut most = usize::MAX;
    while options.accept("COUNT") {
        most = options.take::<i64>()?.max(0) as usize;
    }
    options.finish()?;
    match tx.read::<Stream>(key)? {
        None => out.array(0),
        Some(_) if most == 0 => out.null_array(),
        Some(stream) => {
            let entries = stream.get().history.entries.range(first, last, from);
            reply_each(out, entries.take(most), Reply::value);
        }
    }
    Ok(())
}
