//! Reading a list.

use std::iter;

use super::{Index, directed, positions};
use crate::commands::options::take_count;
use crate::commands::prelude::*;
use crate::value::list::{End, List, Walk};

commands! { List;
    /// Returns the number of elements.
    "LLEN" => len(key: Key<Read>) -> usize, [Fast];
    /// Returns the element at an index. A negative one counts from the tail.
    "LINDEX" => get(key: Key<Read>, index: Index) -> Option<&[u8]>, [Brief];
    /// Returns the elements from `start` to `stop` inclusive.
    "LRANGE" => reply_range(key: Key<Read>, start: i64, stop: i64), [];
    /// Returns the index of an element, or of several of its copies.
    "LPOS" => position(key: Key<Read>, element: &[u8], options: Search), [];
}

/// The number of elements.
pub fn len(tx: &mut Tx, key: Key<Read>) -> Result<usize> {
    Ok(tx.read::<List>(key)?.map_or(0, |list| list.len()))
}

/// The element at `index`.
pub fn get<'t>(tx: &'t mut Tx, key: Key<Read>, index: Index) -> Result<Option<&'t [u8]>> {
    let Some(list) = tx.read::<List>(key)? else { return Ok(None) };
    Ok(index.position(list.len())?.and_then(|position| list.walk(End::Left, position).next()))
}

/// The elements from `start` to `stop` inclusive, after their number.
pub fn range<'t>(
    tx: &'t mut Tx,
    key: Key<Read>,
    start: i64,
    stop: i64,
) -> Result<(usize, iter::Take<Walk<'t>>)> {
    let list = tx.read::<List>(key)?.unwrap_or(View::Packed(&[]));
    let positions = positions(start, stop, list.len());
    Ok((positions.len(), list.walk(End::Left, positions.start).take(positions.len())))
}

fn reply_range(tx: &mut Tx, key: Key<Read>, start: i64, stop: i64, out: &mut Reply) -> Result<()> {
    let (count, elements) = range(tx, key, start, stop)?;
    out.array(count);
    elements.for_each(|element| out.bulk(element));
    Ok(())
}

/// The options of `LPOS`.
struct Search {
    end: End,
    /// Copies to pass over.
    skip: usize,
    /// Copies to list. Without it, the reply is one index.
    most: Option<usize>,
    /// Elements to look at.
    reach: usize,
}

impl Param<'_> for Search {
    const SHAPE: Shape = Shape::at_least(0);

    fn take(args: &mut Args<'_>) -> Result<Self> {
        let unlimited_if_zero = |count| if count == 0 { usize::MAX } else { count };
        let mut search = Self { end: End::Left, skip: 0, most: None, reach: usize::MAX };
        while !args.is_empty() {
            if args.accept("RANK") {
                (search.end, search.skip) = rank(args.take()?)?;
            } else if args.accept("COUNT") {
                let count = take_count(args, 0, "COUNT can't be negative")?;
                search.most = Some(unlimited_if_zero(count));
            } else if args.accept("MAXLEN") {
                search.reach = unlimited_if_zero(take_count(args, 0, "MAXLEN can't be negative")?);
            } else {
                return Err(Error::Syntax);
            }
        }
        Ok(search)
    }
}

fn rank(rank: i64) -> Result<(End, usize)> {
    match directed(rank)? {
        (_, 0) => Err(Error::invalid(
            "RANK can't be zero: use 1 to start from the first match, 2 from the second ... \
             or use negative to start from the end of the list",
        )),
        (end, rank) => Ok((end, rank - 1)),
    }
}

fn position(
    tx: &mut Tx,
    key: Key<Read>,
    element: &[u8],
    search: Search,
    out: &mut Reply,
) -> Result<()> {
    let list = tx.read::<List>(key)?.unwrap_or(View::Packed(&[]));
    let (mut walk, mut seen) = (list.walk(search.end, 0), 0);
    let copies = iter::from_fn(|| {
        seen += walk.find_copy(element, search.reach - seen)? + 1;
        Some(search.end.index(seen - 1, list.len()))
    });
    let mut indices = copies.skip(search.skip);
    match search.most {
        None => out.value(indices.next()),
        Some(most) => out.value(indices.take(most).collect::<Vec<_>>()),
    }
    Ok(())
}
