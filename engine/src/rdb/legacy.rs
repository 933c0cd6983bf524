//! The containers older than the listpack, which are read and never written.

use super::entry::{Cursor, Entry};
use super::{Error, Result};

const END: u8 = 0xFF;
/// In a one-byte length, this says that four bytes of length follow.
const LONG: u8 = 0xFE;

/// `total bytes: u32 | tail offset: u32 | count: u16 | entries | 0xFF`, where an entry is the size
/// of the one before it, an encoding, and data.
pub(super) fn ziplist(bytes: &[u8]) -> Result<impl Iterator<Item = Result<Entry<'_>>>> {
    let mut cursor = before_end_mark(bytes)?;
    if u32::from_le_bytes(cursor.array()?) as usize != bytes.len() {
        return Err(Error::Corrupt("a ziplist has the wrong size"));
    }
    cursor.take(6)?;
    Ok(entries(cursor, |cursor| {
        short_or_long_length(cursor)?;
        match cursor.byte()? {
            length @ ..0x40 => cursor.string(length.into()),
            first @ 0x40..0x80 => {
                let length = u16::from_be_bytes([first & 0x3F, cursor.byte()?]);
                cursor.string(length.into())
            }
            0x80..0xC0 => {
                let length = u32::from_be_bytes(cursor.array()?);
                cursor.string(length as usize)
            }
            0xC0 => cursor.int(2),
            0xD0 => cursor.int(4),
            0xE0 => cursor.int(8),
            0xF0 => cursor.int(3),
            0xFE => cursor.int(1),
            small @ 0xF1..=0xFD => Ok(Entry::Int(i64::from(small - 0xF1))),
            _ => Err(Error::Corrupt("unknown ziplist encoding")),
        }
    }))
}

/// `count: u8 | pairs | 0xFF`, where a pair is `length, name, length, spare: u8, value, spare bytes`.
pub(super) fn zipmap(bytes: &[u8]) -> Result<impl Iterator<Item = Result<Entry<'_>>>> {
    let mut cursor = before_end_mark(bytes)?;
    cursor.byte()?;
    let mut is_value = true;
    Ok(entries(cursor, move |cursor| {
        is_value = !is_value;
        let length = short_or_long_length(cursor)?;
        let spare_bytes = if is_value { cursor.byte()? } else { 0 };
        let entry = cursor.string(length)?;
        cursor.take(spare_bytes.into())?;
        Ok(entry)
    }))
}

/// `width: u32 | count: u32 | integers`.
pub(super) fn intset(bytes: &[u8]) -> Result<impl Iterator<Item = Result<Entry<'_>>>> {
    let mut cursor = Cursor(bytes);
    let width_bytes = u32::from_le_bytes(cursor.array()?) as usize;
    let count = u32::from_le_bytes(cursor.array()?) as usize;
    if !matches!(width_bytes, 2 | 4 | 8) || count * width_bytes != cursor.0.len() {
        return Err(Error::Corrupt("an intset has the wrong size"));
    }
    Ok(entries(cursor, move |cursor| cursor.int(width_bytes)))
}

/// Every `next` consumes at least one byte, so the iterator ends.
fn entries<'a>(
    mut cursor: Cursor<'a>,
    mut next: impl FnMut(&mut Cursor<'a>) -> Result<Entry<'a>>,
) -> impl Iterator<Item = Result<Entry<'a>>> {
    std::iter::from_fn(move || (!cursor.0.is_empty()).then(|| next(&mut cursor)))
}

fn before_end_mark(bytes: &[u8]) -> Result<Cursor<'_>> {
    match bytes {
        [body @ .., END] => Ok(Cursor(body)),
        _ => Err(Error::Corrupt("a container has no end mark")),
    }
}

fn short_or_long_length(cursor: &mut Cursor<'_>) -> Result<usize> {
    match cursor.byte()? {
        END => Err(Error::Corrupt("a container ends too early")),
        LONG => Ok(u32::from_le_bytes(cursor.array()?) as usize),
        short => Ok(short.into()),
    }
}
