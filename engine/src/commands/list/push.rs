//! Adding elements at either end.

use crate::commands::prelude::*;
use crate::value::list::{End, List};

commands! { List;
    /// Adds elements at the head, one after another, and returns the length.
    "LPUSH" => push_left(key: Key<Write>, elements: AtLeast<1>) -> usize, [DenyOom, Fast];
    /// Adds elements at the tail, and returns the length.
    "RPUSH" => push_right(key: Key<Write>, elements: AtLeast<1>) -> usize, [DenyOom, Fast];
    /// Adds elements at the head of a list that exists.
    "LPUSHX" => extend_left(key: Key<Write>, elements: AtLeast<1>) -> usize, [DenyOom, Fast];
    /// Adds elements at the tail of a list that exists.
    "RPUSHX" => extend_right(key: Key<Write>, elements: AtLeast<1>) -> usize, [DenyOom, Fast];
}

fn push_left(tx: &mut Tx, key: Key<Write>, elements: AtLeast<1>) -> Result<usize> {
    push(tx, key, End::Left, elements.iter())
}

fn push_right(tx: &mut Tx, key: Key<Write>, elements: AtLeast<1>) -> Result<usize> {
    push(tx, key, End::Right, elements.iter())
}

fn extend_left(tx: &mut Tx, key: Key<Write>, elements: AtLeast<1>) -> Result<usize> {
    Ok(tx.write(key)?.map_or(0, |mut list| push_onto(&mut list, End::Left, elements.iter())))
}

fn extend_right(tx: &mut Tx, key: Key<Write>, elements: AtLeast<1>) -> Result<usize> {
    Ok(tx.write(key)?.map_or(0, |mut list| push_onto(&mut list, End::Right, elements.iter())))
}

/// Adds one element or more at `end`, and returns the length.
#[inline]
pub fn push(
    tx: &mut Tx,
    key: Key<Write>,
    end: End,
    elements: impl IntoIterator<Item = impl AsRef<[u8]>>,
) -> Result<usize> {
    Ok(push_onto(&mut tx.write_or_create(key)?, end, elements))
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
