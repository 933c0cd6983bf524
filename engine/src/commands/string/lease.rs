//! Reading a cached string, so that only one of those who miss it computes it.

use crate::commands::prelude::*;
use crate::value::string::Str;

commands! { String;
    /// Returns `[value, null]`, or on a miss `[null, token]` to one caller while the others wait.
    "GETLEASE" => get_or_lease(key: Key<Update>, milliseconds: i64), [Blocking, Fast];
}

/// What a look at a key finds.
pub enum Found<'t> {
    Value(View<'t, Str>),
    /// The caller now holds the lease with this token.
    Token(u64),
    /// Another caller does, and this waits for its fill or its end.
    Taken(Block),
}

pub fn look<'t>(tx: &'t mut Tx, key: &[u8], lease_ms: i64) -> Result<Found<'t>> {
    let lease_ms = u64::try_from(lease_ms).ok().filter(|lease_ms| *lease_ms > 0);
    let lease_ms = lease_ms.ok_or_else(|| Error::invalid("the lease must last 1 ms or more"))?;
    let now_ms = tx.now_ms();
    if let Some(lease) = tx.lease(key).filter(|lease| lease.end_ms > now_ms) {
        let (block, retry_at_ms) = (Block::on([key], Kind::String, 0), Some(lease.end_ms));
        return Ok(Found::Taken(Block { wakes_on_removal: true, retry_at_ms, ..block }));
    }
    if tx.inspect(Key::<Read>::new(key)).is_none() {
        return Ok(Found::Token(tx.grant_lease(key, lease_ms)));
    }
    // As a key to write, so that the hit is not counted again.
    Ok(Found::Value(tx.read(Key::<Write>::new(key))?.unwrap_or(View::Packed(&[]))))
}

fn get_or_lease(tx: &mut Tx, key: Key<Update>, lease_ms: i64, out: &mut Reply) -> Result<()> {
    let may_block = tx.may_block();
    let (value, token) = match look(tx, &key, lease_ms)? {
        Found::Value(value) => (Some(value), None),
        Found::Token(token) => (None, Some(token)),
        Found::Taken(block) if may_block => {
            tx.block(block);
            return Ok(());
        }
        Found::Taken(_) => (None, None),
    };
    out.array(2);
    out.value(value);
    out.value(token);
    Ok(())
}
