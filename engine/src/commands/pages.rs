//! The reply of `SSCAN` and its like.

use super::options::{Cursor, Scan};
use super::prelude::*;

/// Replies to a step of a scan: the name of each element, then what `detail` writes, if anything.
/// Only a hash, which `has_values`, takes `NOVALUES`.
pub fn reply_scan<P: Pool>(
    pool: P,
    (cursor, options): (Cursor, Args),
    has_values: bool,
    mut detail: Option<impl Fn(&mut Reply, P::Item)>,
    out: &mut Reply,
) -> Result<()> {
    // The options of a scan of an absent key go unread.
    let options = if pool.size() == 0 { Args::default() } else { options };
    let scan = Scan::parse(options, |options| match options.accept("NOVALUES") {
        true if has_values => {
            detail = None;
            Ok(true)
        }
        true => Err(Error::invalid("NOVALUES option can only be used in HSCAN")),
        false => Ok(false),
    })?;
    Scan::reply(out, |out| {
        let mut elements = 0;
        let next = pool.scan(cursor.0, scan.count, |item| {
            if scan.matches(P::name(&item)) {
                elements += 1 + usize::from(detail.is_some());
                out.bulk(P::name(&item));
                if let Some(detail) = &detail {
                    detail(out, item);
                }
            }
        });
        (next, elements)
    });
    Ok(())
}
