//! Reading hashes.

use rand::seq::IndexedRandom;

use crate::commands::options::{Cursor, Scan};
use crate::commands::picks::Picks;
use crate::commands::prelude::*;
use crate::value::hash::{Field, Hash};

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
pub fn view<'t>(tx: &'t mut Tx, key: Key<impl Access>) -> Result<View<'t, Hash>> {
    Ok(tx.read(key)?.unwrap_or(View::Packed(&[])))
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
    Ok(view(tx, key)?.len())
}

fn get_all(tx: &mut Tx, key: Key<Read>, out: &mut Reply) -> Result<()> {
    let hash = view(tx, key)?;
    out.map(hash.len());
    hash.fields().for_each(|field| {
        out.bulk(field.name);
        out.bulk(field.value);
    });
    Ok(())
}

fn names(tx: &mut Tx, key: Key<Read>, out: &mut Reply) -> Result<()> {
    let hash = view(tx, key)?;
    out.array(hash.len());
    hash.fields().for_each(|field| out.bulk(field.name));
    Ok(())
}

fn values(tx: &mut Tx, key: Key<Read>, out: &mut Reply) -> Result<()> {
    let hash = view(tx, key)?;
    out.array(hash.len());
    hash.fields().for_each(|field| out.bulk(field.value));
    Ok(())
}

fn random(
    tx: &mut Tx,
    key: Key<Read>,
    picks: Option<Picks>,
    mut options: Args,
    out: &mut Reply,
) -> Result<()> {
    let (mut rng, limits) = (tx.rng(), tx.limits());
    let Some(picks) = picks else {
        out.value(view(tx, key)?.random(&mut rng).map(|field| field.name));
        return Ok(());
    };
    let with_values = options.accept("WITHVALUES");
    options.finish()?;
    if with_values && picks.count > i64::MAX as usize / 2 {
        return Err(Error::invalid("value is out of range"));
    }
    let hash = view(tx, key)?;
    let (count, in_pairs) = (picks.from(hash.len()), with_values && out.is_resp3());
    out.array(if with_values && !in_pairs { count * 2 } else { count });
    let write = |out: &mut Reply, field: Field| {
        if in_pairs {
            out.array(2);
        }
        out.bulk(field.name);
        if with_values {
            out.bulk(field.value);
        }
    };
    if !picks.may_repeat || count == 0 {
        hash.sample(&mut rng, count, |field| write(out, field));
        return Ok(());
    }
    // For many picks, one pass over the hash costs less than a search for each.
    let all: Vec<_> = if count > hash.len() / 8 { hash.fields().collect() } else { Vec::new() };
    picks.repeat(out, &limits, |out| {
        let field = all.choose(&mut rng).copied().or_else(|| hash.random(&mut rng));
        write(out, field.expect("the hash has fields"));
    })
}

fn scan(tx: &mut Tx, key: Key<Read>, cursor: Cursor, options: Args, out: &mut Reply) -> Result<()> {
    let Some(hash) = tx.read::<Hash>(key)? else {
        Scan::reply(out, |_| (0, 0));
        return Ok(());
    };
    let mut with_values = true;
    let scan = Scan::parse(options, |options| {
        let is_known = options.accept("NOVALUES");
        with_values &= !is_known;
        Ok(is_known)
    })?;
    Scan::reply(out, |out| {
        let mut fields = 0;
        let next = hash.scan(cursor.0, scan.count, |field| {
            if scan.matches(field.name) {
                fields += 1;
                out.bulk(field.name);
                if with_values {
                    out.bulk(field.value);
                }
            }
        });
        (next, if with_values { fields * 2 } else { fields })
    });
    Ok(())
}
