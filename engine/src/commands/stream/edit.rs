//! Removing entries, and setting a stream's counters.

use super::ids;
use super::trim::{self, TrimOptions};
use crate::commands::prelude::*;
use crate::value::framed::End;
use crate::value::stream::{Id, Stream, Trim};

commands! { Stream;
    /// Removes entries by their IDs, and returns how many there were.
    "XDEL" => delete(key: Key<Write>, ids: AtLeast<1>) -> usize, [Fast];
    /// Removes the oldest entries, by `MAXLEN` or `MINID`, and returns how many.
    "XTRIM" => parse_and_trim(key: Key<Write>, options: AtLeast<2>) -> usize, [];
    /// Sets the stream's last ID and its counters.
    "XSETID" => set_last_id(key: Key<Write>, id: Id, options: Args) -> (), [DenyOom, Fast];
}

fn delete(tx: &mut Tx, key: Key<Write>, ids: AtLeast<1>) -> Result<usize> {
    let Some(mut stream) = tx.write::<Stream>(key)? else { return Ok(0) };
    let history = &mut stream.get_mut().history;
    let removed = ids::all(ids.0)?.filter(|id| history.remove(*id)).count();
    if removed > 0 {
        stream.changed("xdel");
    }
    Ok(removed)
}

fn parse_and_trim(tx: &mut Tx, key: Key<Write>, AtLeast(mut args): AtLeast<2>) -> Result<usize> {
    let mut options = TrimOptions::default();
    while options.take_one(&mut args)? {}
    args.finish()?;
    options.finish(true, tx)?.map_or(Ok(0), |options| trim(tx, key, options))
}

/// Removes the oldest entries, and says how many. It logs itself.
pub fn trim(tx: &mut Tx, key: Key<Write>, options: Trim) -> Result<usize> {
    let Some(mut stream) = tx.write::<Stream>(key)? else { return Ok(0) };
    let removed = trim::apply(&mut stream, options);
    if removed > 0 {
        let len = Text::int(Stream::len(stream.view()));
        stream.log_as(&[b"XTRIM", &key, b"MAXLEN", &len]);
    }
    Ok(removed)
}

fn set_last_id(tx: &mut Tx, key: Key<Write>, id: Id, mut options: Args) -> Result<()> {
    let too_small = |what: &str, than: &str| {
        Err(Error::invalid(format!("The {what} specified in XSETID is smaller than {than}")))
    };
    let (mut entries_added, mut max_deleted_id) = (None, Id::MIN);
    while !options.is_empty() {
        if options.accept("ENTRIESADDED") {
            let count = u64::try_from(options.take::<i64>()?);
            entries_added =
                Some(count.map_err(|_| Error::invalid("entries_added must be positive"))?);
        } else if options.accept("MAXDELETEDID") {
            max_deleted_id = options.take()?;
            if id < max_deleted_id {
                return too_small("ID", "the provided max_deleted_entry_id");
            }
        } else {
            return Err(Error::Syntax);
        }
    }
    let mut stream = tx.write::<Stream>(key)?.ok_or(Error::NoSuchKey)?;
    let history = &mut stream.get_mut().history;
    if id < history.max_deleted_id {
        return too_small("ID", "current max_deleted_entry_id");
    }
    if history.entries.edge(End::Right).is_some_and(|newest| id < newest.id) {
        return too_small("ID", "the target stream top item");
    }
    if entries_added.is_some_and(|count| count < history.entries.len() as u64) {
        return too_small("entries_added", "the target stream length");
    }
    history.last_id = id;
    history.entries_added = entries_added.unwrap_or(history.entries_added);
    if max_deleted_id != Id::MIN {
        history.max_deleted_id = max_deleted_id;
    }
    stream.changed_unwatched(Some("xsetid"));
    Ok(())
}
