//! Adding elements at either end.

use crate::commands::prelude::*;
use crate::value::list::{End, List};

commands! { List;
    /// Adds elements at the head, one after another, and returns the length.
    "LPUSH" => push[End::Left](key: Key<Write>, elements: AtLeast<1>) -> usize, [DenyOom, Fast];
    /// Adds elements at the tail, and returns the length.
    "RPUSH" => push[End::Right](key: Key<Write>, elements: AtLeast<1>) -> usize, [DenyOom, Fast];
    /// Adds elements at the head of a list that exists.
    "LPUSHX" => extend[End::Left](key: Key<Write>, elements: AtLeast<1>) -> usize, [DenyOom, Fast];
    /// Adds elements at the tail of a list that exists.
    "RPUSHX" => extend[End::Right](key: Key<Write>, elements: AtLeast<1>) -> usize, [DenyOom, Fast];
}

#[inline]
fn push(tx: &mut Tx, end: End, key: Key<Write>, elements: AtLeast<1>) -> Result<usize> {
    Ok(push_onto(&mut tx.write_or_create(key)?, end, elements.iter()))
}

fn extend(tx: &mut Tx, end: End, key: Key<Write>, elements: AtLeast<1>) -> Result<usize> {
    Ok(tx.write(key)?.map_or(0, |mut list| push_onto(&mut list, end, elements.iter())))
}

#[inline]
pub(super) fn push_onto(
    list: &mut Guard<List>,
    end: End,
    elements: impl IntoIterator<Item = impl AsRef<[u8]>>,
) -> usize {
    elements.into_iter().for_each(|element| list.push(end, element.as_ref()));
    list.changed(if end == End::Left { "lpush" } else { "rpush" });
    list.view().len()
}
