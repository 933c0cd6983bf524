//! Commands on strings as arrays of bits.

pub mod bits;
pub mod fields;

use crate::commands::prelude::*;

/// Checks that a bit lies within the longest string. A log may come from a time of higher limits.
fn checked_offset(tx: &Tx, offset: Option<i64>) -> Result<u64> {
    let fits =
        |offset: &u64| offset / 8 < tx.limits().proto_max_bulk_len as u64 || tx.is_replaying();
    let offset = offset.and_then(|offset| u64::try_from(offset).ok()).filter(fits);
    offset.ok_or_else(|| Error::invalid("bit offset is not an integer or out of range"))
}
