//! Counting, flushing and swapping databases.

use crate::commands::prelude::*;

commands! { Server;
    /// Counts the keys in the current database.
    "DBSIZE" => size() -> usize, [Fast, Borrows];
    /// Empties the current database at once. Its memory is freed afterwards.
    "FLUSHDB" => flush(mode: Args) -> (), [Writes, Borrows, Dangerous];
    /// Empties every database at once. Their memory is freed afterwards.
    "FLUSHALL" => flush_all(mode: Args) -> (), [Writes, Borrows, Dangerous];
    /// Exchanges two databases.
    "SWAPDB" => swap(first: &[u8], second: &[u8]) -> (), [Writes, Fast, Borrows, Dangerous];
}

pub fn size(tx: &mut Tx) -> Result<usize> {
    Ok(tx.usage(tx.db()).keys)
}

pub fn flush(tx: &mut Tx, mode: Args) -> Result<()> {
    check_mode(mode).map(|()| tx.flush(tx.db()))
}

pub fn flush_all(tx: &mut Tx, mode: Args) -> Result<()> {
    check_mode(mode)?;
    (0..tx.common().databases).for_each(|db| tx.flush(db));
    tx.log_everywhere(&[b"FLUSHALL"]);
    Ok(())
}

/// No client can tell the two modes apart.
fn check_mode(mut mode: Args) -> Result<()> {
    mode.choose(&[("SYNC", ()), ("ASYNC", ())]);
    mode.finish()
}

fn swap(tx: &mut Tx, first: &[u8], second: &[u8]) -> Result<()> {
    let index = |text, which| {
        let index = number::parse_int(text).filter(|index| i32::try_from(*index).is_ok());
        index.ok_or_else(|| Error::invalid(format!("invalid {which} DB index")))
    };
    let (first, second) = (index(first, "first")?, index(second, "second")?);
    let (first, second) = (tx.database(first)?, tx.database(second)?);
    if first != second {
        let [persists, other_persists] =
            [first, second].map(|db| tx.in_db(db, |tx| tx.rules().persists));
        if persists != other_persists {
            return Err(Error::invalid(
                "cannot swap a database that persists with one that does not",
            ));
        }
        tx.swap(first, second);
        tx.in_db(first, |tx| tx.log_as(&[b"SWAPDB", &Text::int(first), &Text::int(second)]));
    }
    Ok(())
}
