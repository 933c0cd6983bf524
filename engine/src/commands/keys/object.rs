//! How a value is stored and used.

use crate::commands::TABLE;
use crate::commands::prelude::*;

commands! { Generic;
    /// Returns the name of the form that Redis would give the value.
    "OBJECT|ENCODING" => encoding(key: Key<Read>) -> Option<&str>, [];
    /// Returns a key's use count, from 0 to 3, under an LFU policy.
    "OBJECT|FREQ" => frequency(key: Key<Read>) -> Option<usize>, [];
    /// Returns 0 for a key that exists: keys keep a use count, and no time of last use.
    "OBJECT|IDLETIME" => idle_time(key: Key<Read>) -> Option<usize>, [];
    /// Returns 1 for a key that exists: values are not shared.
    "OBJECT|REFCOUNT" => references(key: Key<Read>) -> Option<usize>, [];
    /// Lists these subcommands.
    "OBJECT|HELP" => help(), [];
}

fn encoding(tx: &mut Tx, key: Key<Read>) -> Result<Option<&'static str>> {
    let limits = tx.limits();
    Ok(tx.inspect(key).map(|entry| entry.value.encoding(&limits)))
}

fn frequency(tx: &mut Tx, key: Key<Read>) -> Result<Option<usize>> {
    let count = tx.footprint(key).map(|(_, count)| count.into());
    if count.is_some() && !tx.eviction().is_lfu() {
        return Err(untracked("An LFU maxmemory policy is not selected, access frequency"));
    }
    Ok(count)
}

fn idle_time(tx: &mut Tx, key: Key<Read>) -> Result<Option<usize>> {
    let seconds = tx.inspect(key).map(|_| 0);
    if seconds.is_some() && tx.eviction().is_lfu() {
        return Err(untracked("An LFU maxmemory policy is selected, idle time"));
    }
    Ok(seconds)
}

fn untracked(what: &str) -> Error {
    Error::invalid(format!(
        "{what} not tracked. Please note that when switching between policies at runtime \
         LRU and LFU data will take some time to adjust."
    ))
}

fn references(tx: &mut Tx, key: Key<Read>) -> Result<Option<usize>> {
    Ok(tx.inspect(key).map(|_| 1))
}

fn help(_: &mut Tx, out: &mut Reply) -> Result<()> {
    TABLE.help("OBJECT", out);
    Ok(())
}
