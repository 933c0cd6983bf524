//! Strings as numbers.

use crate::commands::prelude::*;
use crate::value::extended::Extended;

commands! { String;
    /// Adds one to a counter. An absent key counts as zero.
    "INCR" => incr(key: Key<Update>) -> i64, [DenyOom, Fast];
    /// Takes one from a counter.
    "DECR" => decr(key: Key<Update>) -> i64, [DenyOom, Fast];
    /// Adds `step` to a counter.
    "INCRBY" => incr_by(key: Key<Update>, step: i64) -> i64, [DenyOom, Fast];
    /// Takes `step` from a counter.
    "DECRBY" => decr_by(key: Key<Update>, step: i64) -> i64, [DenyOom, Fast];
    /// Adds `step` to a decimal number.
    "INCRBYFLOAT" => incr_by_float(key: Key<Update>, step: &[u8]) -> String, [DenyOom, Fast];
}

fn incr(tx: &mut Tx, key: Key<Update>) -> Result<i64> {
    incr_by(tx, key, 1)
}

fn decr(tx: &mut Tx, key: Key<Update>) -> Result<i64> {
    incr_by(tx, key, -1)
}

pub fn incr_by(tx: &mut Tx, key: Key<Update>, step: i64) -> Result<i64> {
    tx.update_string(key, "incrby", |before| {
        let before = before.map_or(Some(0), number::parse_int).ok_or(Error::NotInteger)?;
        let after = before.checked_add(step).ok_or(Error::Overflow)?;
        Ok((Text::int(after), after))
    })
}

fn decr_by(tx: &mut Tx, key: Key<Update>, step: i64) -> Result<i64> {
    incr_by(tx, key, step.checked_neg().ok_or_else(|| Error::invalid("decrement would overflow"))?)
}

pub fn incr_by_float(tx: &mut Tx, key: Key<Update>, step: &[u8]) -> Result<String> {
    let after = tx.update_string(key, "incrbyfloat", |before| {
        let before = before.map_or(Some(Extended::default()), Extended::parse);
        let (before, step) = before.zip(Extended::parse(step)).ok_or(Error::NotFloat)?;
        let after = before.checked_add(step).map(Extended::to_text);
        let after =
            after.ok_or_else(|| Error::invalid("increment would produce NaN or Infinity"))?;
        Ok((after.clone(), after))
    })?;
    tx.log_as(&[b"SET", &key, after.as_bytes(), b"KEEPTTL"]);
    Ok(after)
}
