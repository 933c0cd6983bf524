//! Reading strings, and removing them by their value.

use super::expiry::Expiry;
use super::set::Condition;
use crate::commands::keys::expire;
use crate::commands::prelude::*;
use crate::value::string::Str;

commands! { String;
    /// Returns a key's string.
    "GET" => get(key: Key<Read>) -> Option<View<Str>>, [Fast];
    /// Returns several keys' strings, with null for a key that holds none.
    "MGET" => get_many(keys: Keys<Read>), [Fast, SplitArray];
    /// Returns a key's string and removes the key.
    "GETDEL" => get_and_remove(key: Key<Update>), [Fast];
    /// Returns a key's string and sets or clears its deadline.
    "GETEX" => get_and_expire(key: Key<Update>, options: Args), [Fast];
    /// Removes a key, if its string is (`IFEQ`) or is not (`IFNE`) the one given.
    "DELEX" => remove_with(key: Key<Write>, condition: Args) -> bool, [Fast];
    /// Removes a key if it holds this string.
    "DELIFEQ" => remove_if_equal(key: Key<Write>, value: &[u8]) -> bool, [Fast];
}

#[inline]
pub fn get<'t>(tx: &'t mut Tx, key: Key<Read>) -> Result<Option<View<'t, Str>>> {
    tx.read(key)
}

fn get_many(tx: &mut Tx, keys: Keys<Read>, out: &mut Reply) -> Result<()> {
    out.array(keys.0.len());
    keys.iter().for_each(|key| out.value(get(tx, key).ok().flatten()));
    Ok(())
}

fn get_and_remove(tx: &mut Tx, key: Key<Update>, out: &mut Reply) -> Result<()> {
    out.value(tx.read::<Str>(key)?);
    remove(tx, key);
    Ok(())
}

fn get_and_expire(tx: &mut Tx, key: Key<Update>, mut options: Args, out: &mut Reply) -> Result<()> {
    let mut expiry = Expiry::default();
    while !options.is_empty() {
        expiry.take(&mut options, "PERSIST")?;
    }
    let value = tx.read::<Str>(key)?;
    out.value(value);
    if value.is_some() {
        match expiry.plan(tx, "getex", false)?.draw(tx) {
            Ttl::At(deadline_ms) => expire::set_deadline(tx, key, deadline_ms),
            // The word here is `PERSIST`.
            Ttl::Keep if expire::persist(tx, key)? => tx.log_as(&[b"PERSIST", &key]),
            Ttl::Keep | Ttl::Clear => {}
        }
    }
    Ok(())
}

fn remove_with(tx: &mut Tx, key: Key<Write>, mut condition: Args) -> Result<bool> {
    match condition.len() {
        0 => return Ok(remove(tx, key)),
        2 => {}
        _ => return Err(Error::arity("delex")),
    }
    let not_a_string =
        |_| Error::invalid("Key should be of string type if conditions are specified");
    let Some(value) = tx.read_string(key).map_err(not_a_string)? else { return Ok(false) };
    let condition = Condition::take_comparison(&mut condition)?;
    let condition = condition
        .ok_or_else(|| Error::invalid("Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE"))?;
    Ok(condition.accepts(Some(value)) && remove(tx, key))
}

pub fn remove_if_equal(tx: &mut Tx, key: Key<Write>, value: &[u8]) -> Result<bool> {
    Ok(tx.read_string(key)? == Some(value) && remove(tx, key))
}

fn remove(tx: &mut Tx, key: Key<impl Writable>) -> bool {
    let removed = tx.remove(key);
    if removed {
        tx.log_as(&[b"DEL", &key]);
    }
    removed
}
