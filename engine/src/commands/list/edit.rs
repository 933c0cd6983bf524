//! Changing a list anywhere along it.

use super::{Index, directed, positions};
use crate::commands::prelude::*;
use crate::value::list::{End, List};

commands! { List;
    /// Overwrites the element at an index.
    "LSET" => set(key: Key<Write>, index: Index, element: &[u8]) -> (), [DenyOom, Brief];
    /// Adds an element beside the first copy of `pivot`, and returns the length, or -1 without one.
    "LINSERT" => insert(key: Key<Write>, side: Side, pivot: &[u8], element: &[u8]) -> i64, [DenyOom];
    /// Removes `count` copies of an element: from the tail if negative, all if zero.
    "LREM" => remove(key: Key<Write>, count: i64, element: &[u8]) -> usize, [];
    /// Keeps only the elements from `start` to `stop` inclusive.
    "LTRIM" => trim(key: Key<Write>, start: i64, stop: i64) -> (), [];
}

/// Where `LINSERT` puts an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// On the pivot's head side.
    Before,
    /// On its tail side.
    After,
}

impl Param<'_> for Side {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        args.choose(&[("BEFORE", Self::Before), ("AFTER", Self::After)]).ok_or(Error::Syntax)
    }
}

pub fn set(tx: &mut Tx, key: Key<Write>, index: Index, element: &[u8]) -> Result<()> {
    let mut list = tx.write::<List>(key)?.ok_or(Error::NoSuchKey)?;
    let position = index.position(list.view().len())?;
    list.set(position.ok_or_else(|| Error::invalid("index out of range"))?, element);
    list.changed("lset");
    Ok(())
}

pub fn insert(
    tx: &mut Tx,
    key: Key<Write>,
    side: Side,
    pivot: &[u8],
    element: &[u8],
) -> Result<i64> {
    let Some(mut list) = tx.write::<List>(key)? else { return Ok(0) };
    let Some(position) = list.view().walk(End::Left, 0).find_copy(pivot, usize::MAX) else {
        return Ok(-1);
    };
    list.insert(position + usize::from(side == Side::After), element);
    list.changed("linsert");
    Ok(list.view().len() as i64)
}

pub fn remove(tx: &mut Tx, key: Key<Write>, count: i64, element: &[u8]) -> Result<usize> {
    let (end, count) = directed(count)?;
    let Some(mut list) = tx.write::<List>(key)? else { return Ok(0) };
    let most = if count == 0 { usize::MAX } else { count };
    let removed = list.remove(end, element, most);
    if removed > 0 {
        list.changed("lrem");
    }
    Ok(removed)
}

pub fn trim(tx: &mut Tx, key: Key<Write>, start: i64, stop: i64) -> Result<()> {
    let Some(mut list) = tx.write::<List>(key)? else { return Ok(()) };
    let len = list.view().len();
    let kept = positions(start, stop, len);
    for (end, count) in [(End::Left, kept.start), (End::Right, len - kept.end)] {
        if let Some(cut) = list.cut(end, count) {
            list.bury(cut);
        }
    }
    list.changed("ltrim");
    Ok(())
}
