//! Parts of strings.

use crate::commands::options::clamped_range;
use crate::commands::prelude::*;

commands! { String;
    /// Returns a string's length in bytes.
    "STRLEN" => length(key: Key<Read>) -> usize, [Fast];
    /// Returns the bytes from `start` to `end`, inclusive.
    "GETRANGE" => get_range(key: Key<Read>, start: i64, end: i64) -> &[u8], [];
    /// An old name for `GETRANGE`.
    "SUBSTR" => get_range(key: Key<Read>, start: i64, end: i64) -> &[u8], [];
    /// Overwrites part of a string, padding it with zeros if it is too short.
    "SETRANGE" => set_range(key: Key<Write>, offset: i64, value: &[u8]) -> usize, [DenyOom];
    /// Adds bytes at the end of a string.
    "APPEND" => append(key: Key<Write>, value: &[u8]) -> usize, [DenyOom, Fast];
}

pub fn length(tx: &mut Tx, key: Key<impl Access>) -> Result<usize> {
    Ok(tx.read_string(key)?.map_or(0, <[u8]>::len))
}

pub fn get_range<'t>(tx: &'t mut Tx, key: Key<Read>, start: i64, end: i64) -> Result<&'t [u8]> {
    let bytes = tx.read_string(key)?.unwrap_or_default();
    Ok(&bytes[clamped_range(start, end, bytes.len())])
}

pub fn set_range(tx: &mut Tx, key: Key<Write>, offset: i64, value: &[u8]) -> Result<usize> {
    let offset = usize::try_from(offset).map_err(|_| Error::invalid("offset is out of range"))?;
    if value.is_empty() { length(tx, key) } else { overwrite(tx, key, offset, value, "setrange") }
}

pub fn append(tx: &mut Tx, key: Key<Write>, value: &[u8]) -> Result<usize> {
    let offset = length(tx, key)?;
    overwrite(tx, key, offset, value, "append")
}

fn overwrite(
    tx: &mut Tx,
    key: Key<Write>,
    offset: usize,
    value: &[u8],
    event: &'static str,
) -> Result<usize> {
    tx.edit_string(key, offset + value.len(), event, |bytes| {
        bytes[offset..][..value.len()].copy_from_slice(value);
        bytes.len()
    })
}
