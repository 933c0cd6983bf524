//! Single bits, ranges of them, and whole strings combined.

use std::ops::Range;

use super::checked_offset;
use crate::commands::options::clamped_range;
use crate::commands::prelude::*;
use crate::value::bitmap::{self, Field, Operation};
use crate::value::string::Str;

commands! { Bitmap;
    /// Returns one bit of a string. Those past its end are zero.
    "GETBIT" => get_as_given(key: Key<Read>, offset: &[u8]) -> bool, [Fast];
    /// Sets one bit of a string, padding it with zeros if it is too short, and returns the old bit.
    "SETBIT" => set_as_given(key: Key<Update>, offset: &[u8], bit: &[u8]) -> bool, [DenyOom, Brief];
    /// Counts the set bits of a string, or of a range of its bytes or bits.
    "BITCOUNT" => count(key: Key<Read>, range: Args) -> u64, [];
    /// Finds the first set or clear bit of a string, or of a range of its bytes or bits.
    "BITPOS" => position(key: Key<Read>, bit: i64, range: Args) -> i64, [];
    /// Combines strings bit by bit, stores the result, and returns its length.
    "BITOP" => combine(operation: Operation, destination: Key<Write>, keys: Keys<Read>) -> usize, [DenyOom];
}

const OPERATIONS: &[(&str, Operation)] = &[
    ("AND", Operation::And),
    ("OR", Operation::Or),
    ("XOR", Operation::Xor),
    ("NOT", Operation::Not),
    ("DIFF", Operation::Diff),
    ("DIFF1", Operation::Diff1),
    ("ANDOR", Operation::AndOr),
    ("ONE", Operation::One),
];

impl Param<'_> for Operation {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        args.choose(OPERATIONS).ok_or(Error::Syntax)
    }
}

pub fn get(tx: &mut Tx, key: Key<Read>, offset: u64) -> Result<bool> {
    Ok(Field::bit(offset).get(tx.read_string(key)?.unwrap_or_default()) == 1)
}

fn get_as_given(tx: &mut Tx, key: Key<Read>, offset: &[u8]) -> Result<bool> {
    get(tx, key, checked_offset(tx, number::parse_int(offset))?)
}

pub fn set(tx: &mut Tx, key: Key<Update>, offset: u64, bit: bool) -> Result<bool> {
    let (field, bytes) = (Field::bit(offset), tx.read_string(key)?.unwrap_or_default());
    let old = field.get(bytes) == 1;
    if old != bit || field.end_byte() > bytes.len() {
        tx.edit_string(key, field.end_byte(), "setbit", |bytes| field.set(bytes, bit.into()))?;
    }
    Ok(old)
}

fn set_as_given(tx: &mut Tx, key: Key<Update>, offset: &[u8], bit: &[u8]) -> Result<bool> {
    let offset = checked_offset(tx, number::parse_int(offset))?;
    match bit {
        b"0" | b"1" => set(tx, key, offset, bit == b"1"),
        _ => Err(Error::invalid("bit is not an integer or out of range")),
    }
}

/// Reads the `BYTE` or `BIT` that may end a range, as the bits that one position stands for.
fn unit_bits(word: Option<&[u8]>) -> Result<u64> {
    match word {
        Some(word) if word.eq_ignore_ascii_case(b"BIT") => Ok(1),
        Some(word) if !word.eq_ignore_ascii_case(b"BYTE") => Err(Error::Syntax),
        _ => Ok(8),
    }
}

fn bit_range(bytes: &[u8], start: i64, end: i64, unit_bits: u64) -> Range<u64> {
    let positions = clamped_range(start, end, bytes.len() * 8 / unit_bits as usize);
    positions.start as u64 * unit_bits..positions.end as u64 * unit_bits
}

fn count(tx: &mut Tx, key: Key<Read>, mut range: Args) -> Result<u64> {
    let (start, end) = match range.len() {
        0 => (0, -1),
        2 | 3 => (range.take()?, range.take()?),
        _ => return Err(Error::Syntax),
    };
    let (unit_bits, bytes) = (unit_bits(range.pop())?, tx.read_string(key)?.unwrap_or_default());
    Ok(bitmap::count(bytes, bit_range(bytes, start, end, unit_bits)))
}

fn position(tx: &mut Tx, key: Key<Read>, bit: i64, mut range: Args) -> Result<i64> {
    if !matches!(bit, 0 | 1) {
        return Err(Error::invalid("The bit argument must be 1 or 0."));
    }
    if range.len() > 3 {
        return Err(Error::Syntax);
    }
    let start = range.take::<Option<i64>>()?.unwrap_or(0);
    let (unit_bits, end) = (unit_bits(range.get(1))?, range.take::<Option<i64>>()?);
    let Some(bytes) = tx.read_string(key)? else { return Ok(if bit == 0 { 0 } else { -1 }) };
    // Unlike a count, a search treats every position before the string as its first.
    let first = -((bytes.len() as u64 * 8 / unit_bits) as i64);
    let bits = bit_range(bytes, start.max(first), end.unwrap_or(-1).max(first), unit_bits);
    // Unless the range has an end, the string goes on with zeros.
    let beyond = (bit == 0 && end.is_none() && !bits.is_empty()).then_some(bits.end);
    Ok(bitmap::position(bytes, bits, bit == 1).or(beyond).map_or(-1, |found| found as i64))
}

fn combine(
    tx: &mut Tx,
    operation: Operation,
    destination: Key<Write>,
    keys: Keys<Read>,
) -> Result<usize> {
    let wanted = match (operation, keys.0.len()) {
        (Operation::Not, 2..) => Some("a single source key"),
        (Operation::Diff | Operation::Diff1 | Operation::AndOr, 1) => {
            Some("at least two source keys")
        }
        _ => None,
    };
    if let Some((wanted, (name, _))) =
        wanted.zip(OPERATIONS.iter().find(|named| named.1 == operation))
    {
        return Err(Error::invalid(format!("BITOP {name} must be called with {wanted}.")));
    }
    let sources = tx.read_many::<Str>(keys.iter())?.into_iter();
    let sources: Vec<_> =
        sources.map(|source| source.map(View::bytes).unwrap_or_default()).collect();
    let result = bitmap::combine(operation, &sources);
    let len = result.len();
    match len {
        0 => _ = tx.remove(destination),
        1..=MAX_PACKED_BYTES => {
            tx.put(destination, &result, Ttl::Clear, Event(Class::String, "set"))
        }
        _ => tx.store(destination, Value::Large(Box::new(Str::from(result))), "set"),
    }
    Ok(len)
}
