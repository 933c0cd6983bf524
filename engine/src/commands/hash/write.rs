//! Setting and removing fields.

use super::fields;
use crate::commands::prelude::*;
use crate::value::extended::Extended;
use crate::value::hash::{Hash, Lifetime};

commands! { Hash;
    /// Sets fields, clears their deadlines, and returns how many are new.
    "HSET" => set_pairs(key: Key<Write>, pairs: AtLeast<2>) -> usize, [DenyOom, Fast, Member2];
    /// An old form of `HSET`, which replies `OK`.
    "HMSET" => set_pairs_and_confirm(key: Key<Write>, pairs: AtLeast<2>) -> (), [DenyOom, Fast, Member2];
    /// Sets a field unless it exists.
    "HSETNX" => set_if_absent(key: Key<Write>, field: &[u8], value: &[u8]) -> bool, [DenyOom, Fast, Member2];
    /// Removes fields, and returns how many there were.
    "HDEL" => remove(key: Key<Write>, fields: AtLeast<1>) -> usize, [Fast, Members];
    /// Returns fields' values and removes the fields.
    "HGETDEL" => get_and_remove(key: Key<Update>, fields: AtLeast<3>), [Fast];
    /// Adds `step` to a counter in a field. An absent field counts as zero.
    "HINCRBY" => incr_by(key: Key<Update>, field: &[u8], step: i64) -> i64, [DenyOom, Fast, Member2];
    /// Adds `step` to a decimal number in a field.
    "HINCRBYFLOAT" => incr_by_float(key: Key<Update>, field: &[u8], step: &[u8]) -> String, [DenyOom, Fast, Member2];
}

#[inline]
pub fn set<'p>(
    tx: &mut Tx,
    key: Key<Write>,
    pairs: impl ExactSizeIterator<Item = (&'p [u8], &'p [u8])> + Clone,
) -> Result<usize> {
    let limits = tx.limits();
    let mut hash = tx.write_or_create::<Hash>(key)?;
    hash.expire_fields(pairs.clone().map(|(name, _)| name));
    hash.expect(pairs.len(), &limits);
    let added =
        pairs.filter(|(name, value)| hash.set(name, value, Lifetime::ENDLESS, &limits)).count();
    hash.changed("hset");
    Ok(added)
}

fn set_pairs(tx: &mut Tx, key: Key<Write>, pairs: AtLeast<2>) -> Result<usize> {
    if pairs.len() % 2 == 1 { Err(Error::arity("hset")) } else { set(tx, key, pairs.pairs()) }
}

fn set_pairs_and_confirm(tx: &mut Tx, key: Key<Write>, pairs: AtLeast<2>) -> Result<()> {
    if pairs.len() % 2 == 1 {
        Err(Error::arity("hmset"))
    } else {
        set_pairs(tx, key, pairs).map(drop)
    }
}

pub fn set_if_absent(tx: &mut Tx, key: Key<Write>, field: &[u8], value: &[u8]) -> Result<bool> {
    let limits = tx.limits();
    let mut hash = tx.write_or_create::<Hash>(key)?;
    hash.expire_fields([field]);
    let is_absent = hash.view().value(field).is_none();
    if is_absent {
        hash.set(field, value, Lifetime::ENDLESS, &limits);
        hash.changed("hset");
    }
    Ok(is_absent)
}

fn remove(tx: &mut Tx, key: Key<Write>, fields: AtLeast<1>) -> Result<usize> {
    let Some(mut hash) = tx.write::<Hash>(key)? else { return Ok(0) };
    hash.expire_fields(fields.iter());
    let removed = fields.iter().filter(|name| hash.remove(name)).count();
    if removed > 0 {
        hash.changed("hdel");
    }
    Ok(removed)
}

fn get_and_remove(tx: &mut Tx, key: Key<Update>, args: AtLeast<3>, out: &mut Reply) -> Result<()> {
    let mut hash = tx.write_or_create::<Hash>(key)?;
    let (names, mut removed) = (fields::parse_alone(args.0)?, false);
    hash.expire_fields(names.iter());
    out.array(names.len());
    for name in names.iter() {
        out.value(hash.view().value(name));
        removed |= hash.remove(name);
    }
    if removed {
        hash.changed("hdel");
        hash.log_with(&[b"HDEL", &key], names);
    }
    Ok(())
}

pub fn incr_by(tx: &mut Tx, key: Key<Update>, field: &[u8], step: i64) -> Result<i64> {
    let limits = tx.limits();
    let mut hash = tx.write_or_create::<Hash>(key)?;
    let mut after = 0;
    hash.expire_fields([field]);
    hash.update(field, &limits, |before| {
        let before = before.map_or(Some(0), number::parse_int);
        let before = before.ok_or_else(|| Error::invalid("hash value is not an integer"))?;
        after = before.checked_add(step).ok_or(Error::Overflow)?;
        Ok::<_, Error>(Text::int(after))
    })?;
    hash.changed("hincrby");
    Ok(after)
}

pub fn incr_by_float(tx: &mut Tx, key: Key<Update>, field: &[u8], step: &[u8]) -> Result<String> {
    let (limits, step) = (tx.limits(), Extended::parse(step).ok_or(Error::NotFloat)?);
    if !step.is_finite() {
        return Err(Error::invalid("value is NaN or Infinity"));
    }
    let mut hash = tx.write_or_create::<Hash>(key)?;
    hash.expire_fields([field]);
    let after = hash.update(field, &limits, |before| {
        let before = before.map_or(Some(Extended::default()), Extended::parse);
        let before = before.ok_or_else(|| Error::invalid("hash value is not a float"))?;
        let after = before.checked_add(step).map(Extended::to_text);
        after.ok_or_else(|| Error::invalid("increment would produce NaN or Infinity"))
    })?;
    hash.changed("hincrbyfloat");
    if hash.view().get(field).is_some_and(|field| field.deadline_ms.is_some()) {
        hash.log_as(&[b"HSETEX", &key, b"KEEPTTL", b"FIELDS", b"1", field, after.as_bytes()]);
    } else {
        // A replica on Redis 7 has no HSETEX.
        hash.log_as(&[b"HSET", &key, field, after.as_bytes()]);
    }
    Ok(after)
}
