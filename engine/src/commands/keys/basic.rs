//! Removing, finding, renaming and copying keys.

use crate::commands::prelude::*;

commands! { Generic;
    /// Removes keys, and returns how many there were.
    "DEL" => remove(keys: Keys<Write>) -> usize, [SplitSum];
    /// The same as `DEL`, which also frees large values later.
    "UNLINK" => remove(keys: Keys<Write>) -> usize, [Fast, SplitSum];
    /// Counts the keys that exist.
    "EXISTS" => exists(keys: Keys<Read>) -> usize, [Fast, SplitSum];
    /// Marks keys as used, and counts those that exist.
    "TOUCH" => touch(keys: Keys<Read>) -> usize, [Fast, SplitSum];
    /// Returns the type of a key's value.
    "TYPE" => kind(key: Key<Read>) -> Status, [Fast];
    /// Gives a key another name, replacing any key of that name.
    "RENAME" => rename(key: Key<Update>, newkey: Key<Write>) -> (), [Brief];
    /// Gives a key another name, if that is free.
    "RENAMENX" => rename_if_free(key: Key<Update>, newkey: Key<Write>) -> bool, [Fast];
    /// Copies a key. Takes `DB` and `REPLACE`.
    "COPY" => copy(source: Key<Read>, destination: Key<Write>, options: Args) -> bool, [DenyOom, Borrows];
    /// Moves a key to another database, if its name is free there.
    "MOVE" => move_to(key: Key<Update>, db: i64) -> bool, [Fast, Borrows];
}

fn remove(tx: &mut Tx, keys: Keys<Write>) -> Result<usize> {
    Ok(keys.iter().filter(|key| tx.remove(*key)).count())
}

fn exists(tx: &mut Tx, keys: Keys<Read>) -> Result<usize> {
    Ok(keys.iter().filter(|key| tx.inspect(*key).is_some()).count())
}

fn touch(tx: &mut Tx, keys: Keys<Read>) -> Result<usize> {
    Ok(keys.iter().filter(|key| tx.entry(*key).is_some()).count())
}

fn kind(tx: &mut Tx, key: Key<Read>) -> Result<Status> {
    Ok(Status(tx.inspect(key).map_or("none", |entry| entry.value.kind().name())))
}

pub fn rename(tx: &mut Tx, key: Key<Update>, newkey: Key<Write>) -> Result<()> {
    tx.inspect(key).ok_or(Error::NoSuchKey)?;
    if *key != *newkey {
        transfer(tx, key, (tx.db(), newkey), ["rename_from", "rename_to"]);
        tx.waive_default_ttl(&newkey);
    }
    Ok(())
}

fn rename_if_free(tx: &mut Tx, key: Key<Update>, newkey: Key<Write>) -> Result<bool> {
    tx.inspect(key).ok_or(Error::NoSuchKey)?;
    let is_free = tx.inspect(newkey).is_none();
    Ok(is_free && rename(tx, key, newkey).is_ok())
}

fn copy(
    tx: &mut Tx,
    source: Key<Read>,
    destination: Key<Write>,
    mut options: Args,
) -> Result<bool> {
    let (mut db, mut replaces) = (tx.db(), false);
    while !options.is_empty() {
        if options.accept("REPLACE") {
            replaces = true;
        } else if options.accept("DB") {
            db = database(tx, options.take()?)?;
        } else {
            return Err(Error::Syntax);
        }
    }
    refuse_same(db == tx.db() && *source == *destination)?;
    if !replaces && tx.in_db(db, |tx| tx.inspect(destination).is_some()) {
        return Ok(false);
    }
    check_room(tx, db)?;
    let Some(entry) = tx.entry(source) else { return Ok(false) };
    let (value, ttl) = (entry.value.duplicate(), entry.deadline_ms.into());
    tx.in_db(db, |tx| tx.insert_anew(destination, value, ttl, Event::generic("copy_to")));
    log_crossing(tx, None, (db, destination));
    Ok(true)
}

fn move_to(tx: &mut Tx, key: Key<Update>, db: i64) -> Result<bool> {
    let db = database(tx, db)?;
    refuse_same(db == tx.db())?;
    let is_free = tx.in_db(db, |tx| tx.inspect(key).is_none());
    check_room(tx, db)?;
    let moved = is_free && transfer(tx, key, (db, Key::new(&key)), ["move_from", "move_to"]);
    if moved {
        log_crossing(tx, Some(&key), (db, Key::new(&key)));
    }
    Ok(moved)
}

/// The verdict on the command looked only at the client's own database.
fn check_room(tx: &Tx, db: usize) -> Result<()> {
    let is_full =
        db != tx.db() && !tx.is_replaying() && tx.common().budget_of(Some(db)).is_exhausted();
    if is_full { Err(Error::OutOfMemory) } else { Ok(()) }
}

/// If only one of the two databases is in the log, logs the effect on that one alone.
fn log_crossing(tx: &mut Tx, removed: Option<&[u8]>, (db, stored): (usize, Key<Write>)) {
    match (tx.is_logging(), tx.in_db(db, |tx| tx.is_logging()), removed) {
        (true, false, Some(removed)) => tx.log_as(&[b"DEL", removed]),
        (true, false, None) => tx.log_nothing(),
        (false, true, _) => tx.in_db(db, |tx| super::dump::log_whole(tx, stored)),
        _ => {}
    }
}

fn transfer(
    tx: &mut Tx,
    from: Key<Update>,
    (db, to): (usize, Key<Write>),
    events: [&'static str; 2],
) -> bool {
    let Some((value, deadline_ms)) = tx.take(from) else { return false };
    tx.notify(Event::generic(events[0]), &from);
    tx.in_db(db, |tx| tx.insert_anew(to, value, deadline_ms.into(), Event::generic(events[1])));
    true
}

fn database(tx: &Tx, number: i64) -> Result<usize> {
    let range =
        format_args!("value is out of range, value must between {} and {}", i32::MIN, i32::MAX);
    i32::try_from(number).map_err(|_| Error::invalid(range.to_string()))?;
    tx.database(number)
}

fn refuse_same(is_same: bool) -> Result<()> {
    if is_same {
        Err(Error::invalid("source and destination objects are the same"))
    } else {
        Ok(())
    }
}
