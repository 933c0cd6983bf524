//! Reading hashes.

use crate::commands::options::Cursor;
use crate::commands::pages::reply_scan;
use crate::commands::picks::Picks;
use crate::commands::prelude::*;
use crate::value::hash::{Field, Hash, Live};

commands! { Hash;
    /// Returns a field's value.
    "HGET" => get(key: Key<Read>, field: &[u8]) -> Option<&[u8]>, [Fast, Member2];
    /// Returns several fields' values.
    "HMGET" => get_many(key: Key<Read>, fields: AtLeast<1>), [Fast, Members];
    /// Tells whether a hash has a field.
    "HEXISTS" => contains(key: Key<Read>, field: &[u8]) -> bool, [Fast, Member2];
    /// Returns the length of a field's value in bytes.
    "HSTRLEN" => value_len(key: Key<Read>, field: &[u8]) -> usize, [Fast, Member2];
    /// Returns the number of fields.
    "HLEN" => len(key: Key<Read>) -> usize, [Fast];
    /// Returns all fields with their values.
    "HGETALL" => get_all(key: Key<Read>), [];
    /// Returns the names of all fields.
    "HKEYS" => names(key: Key<Read>), [];
    /// Returns the values of all fields.
    "HVALS" => values(key: Key<Read>), [];
    /// Returns a field picked by chance, or `count` of them, which may repeat if it is negative.
    "HRANDFIELD" => random(key: Key<Read>, count: Option<Picks>, options: Args), [];
    /// Returns some fields with their values, and a cursor for the next call.
    "HSCAN" => scan(key: Key<Read>, cursor: Cursor, options: Args), [];
}

/// A key's hash. That of an absent key is empty.
#[inline]
pub fn view<'t>(tx: &'t mut Tx, key: Key<impl Access>) -> Result<Live<'t>> {
    let horizon_ms = tx.horizon_ms();
    Ok(tx.read::<Hash>(key)?.unwrap_or(View::Packed(&[])).at(horizon_ms))
}

#[inline]
pub fn get<'t>(tx: &'t mut Tx, key: Key<Read>, field: &[u8]) -> Result<Option<&'t [u8]>> {
    Ok(view(tx, key)?.value(field))
}

fn get_many(tx: &mut Tx, key: Key<Read>, fields: AtLeast<1>, out: &mut Reply) -> Result<()> {
    let hash = view(tx, key)?;
    out.array(fields.len());
    fields.iter().for_each(|name| out.value(hash.value(name)));
    Ok(())
}

pub fn contains(tx: &mut Tx, key: Key<Read>, field: &[u8]) -> Result<bool> {
    Ok(get(tx, key, field)?.is_some())
}

pub fn value_len(tx: &mut Tx, key: Key<Read>, field: &[u8]) -> Result<usize> {
    Ok(get(tx, key, field)?.map_or(0, <[u8]>::len))
}

pub fn len(tx: &mut Tx, key: Key<Read>) -> Result<usize> {
    Ok(view(tx, key)?.size())
}

fn get_all(tx: &mut Tx, key: Key<Read>, out: &mut Reply) -> Result<()> {
    let hash = view(tx, key)?;
    out.map(hash.size());
    hash.items().for_each(|field| {
        out.bulk(field.name);
        out.bulk(field.value);
    });
    Ok(())
}

fn names(tx: &mut Tx, key: Key<Read>, out: &mut Reply) -> Result<()> {
    let hash = view(tx, key)?;
    out.array(hash.size());
    hash.items().for_each(|field| out.bulk(field.name));
    Ok(())
}

fn values(tx: &mut Tx, key: Key<Read>, out: &mut Reply) -> Result<()> {
    let hash = view(tx, key)?;
    out.array(hash.size());
    hash.items().for_each(|field| out.bulk(field.value));
    Ok(())
}

fn write_value(out: &mut Reply, field: Field) {
    out.bulk(field.value);
}

fn random(
    tx: &mut Tx,
    key: Key<Read>,
    picks: Option<Picks>,
    options: Args,
    out: &mut Reply,
) -> Result<()> {
    let (mut rng, limits) = (tx.rng(), tx.limits());
    let Some(picks) = picks else {
        out.value(view(tx, key)?.random(&mut rng).map(|field| field.name));
        return Ok(());
    };
    let detail = picks.wants_pairs(options, "WITHVALUES")?.then_some(write_value);
    picks.reply(view(tx, key)?, (rng, limits), detail, out)
}

fn scan(tx: &mut Tx, key: Key<Read>, cursor: Cursor, options: Args, out: &mut Reply) -> Result<()> {
    reply_scan(view(tx, key)?, (cursor, options), true, Some(write_value), out)
}
