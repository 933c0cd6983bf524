//! One deterministic command, as the log holds it.
//!
//! ```text
//! | database | argument count | length | bytes | length | bytes | ...     all numbers are varints
//! ```

use crate::args::{Args, Span};
use crate::value::packed;

/// Appends a record.
#[inline(never)]
pub fn push<A: AsRef<[u8]>>(
    records: &mut Vec<u8>,
    db: usize,
    args: impl Iterator<Item = A> + Clone,
) {
    packed::push_varint(records, db as u64);
    packed::push_varint(records, args.clone().count() as u64);
    args.for_each(|argument| packed::push(records, argument.as_ref()));
}

/// Takes a record off the front of `records`, as its database and arguments. None if it is malformed.
pub fn take<'a, 'r: 'a>(
    records: &mut &'r [u8],
    spans: &'a mut Vec<Span>,
) -> Option<(usize, Args<'a>)> {
    let whole = *records;
    let db = packed::take_varint(records)? as usize;
    spans.clear();
    for _ in 0..packed::take_varint(records)? {
        let length = packed::take(records)?.len();
        let end = u32::try_from(whole.len() - records.len()).ok()?;
        spans.push(Span { start: end - length as u32, end });
    }
    Some((db, Args::new(whole, spans)))
}
