//! Commands on lists.

pub mod edit;
pub mod pop;
pub mod push;
pub mod read;

use std::ops::Range;

use super::prelude::*;
use crate::value::list::End;

impl Param<'_> for End {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        args.choose(&[("LEFT", Self::Left), ("RIGHT", Self::Right)]).ok_or(Error::Syntax)
    }
}

/// An index as it was given. Redis minds a malformed one only once it has found the list.
#[derive(Clone, Copy, Debug)]
pub struct Index(Option<i64>);

impl Index {
    /// Its position in a list of `len`, if it is within it. A negative one counts from the tail.
    fn position(self, len: usize) -> Result<Option<usize>> {
        let index = self.0.ok_or(Error::NotInteger)?;
        Ok(usize::try_from(from_head(index, len)).ok().filter(|position| *position < len))
    }
}

impl From<i64> for Index {
    fn from(index: i64) -> Self {
        Self(Some(index))
    }
}

impl Param<'_> for Index {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        Ok(Self(number::parse_int(args.take()?)))
    }
}

fn from_head(index: i64, len: usize) -> i64 {
    if index < 0 { index + len as i64 } else { index }
}

/// The positions from `start` to `stop` inclusive that a list of `len` has.
fn positions(start: i64, stop: i64, len: usize) -> Range<usize> {
    let (start, stop) = (from_head(start, len).max(0), from_head(stop, len).min(len as i64 - 1));
    if start <= stop { start as usize..stop as usize + 1 } else { 0..0 }
}

/// A count, and the end from which it counts: the tail if it is negative.
fn directed(count: i64) -> Result<(End, usize)> {
    let out_of_range = || {
        Error::invalid(format!("value is out of range, value must between -{0} and {0}", i64::MAX))
    };
    let magnitude = count.checked_abs().ok_or_else(out_of_range)?;
    Ok((if count < 0 { End::Right } else { End::Left }, magnitude as usize))
}
