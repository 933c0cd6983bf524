//! Reading the two ends of a range.

use std::ops::Bound;

use crate::commands::prelude::*;
use crate::value::zset::{Interval, MemberBound};

/// What the ends of a range are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    /// Positions.
    Rank,
    /// Scores, left out of the range by a leading `(`.
    Score,
    /// `-`, `+`, or a member after `[` or `(`.
    Member,
}

impl By {
    /// The range from `low` to `high`.
    #[inline]
    pub fn parse<'a>(self, low: &'a [u8], high: &'a [u8]) -> Result<Interval<'a>> {
        match self {
            Self::Rank => {
                let ends = number::parse_int(low).zip(number::parse_int(high));
                ends.map(|(low, high)| Interval::Ranks(low, high)).ok_or(Error::NotInteger)
            }
            Self::Score => {
                let ends = score_bound(low).zip(score_bound(high));
                ends.map(|(low, high)| Interval::Scores(low, high))
                    .ok_or_else(|| Error::invalid("min or max is not a float"))
            }
            Self::Member => {
                let ends = member_bound(low).zip(member_bound(high));
                ends.map(|(low, high)| Interval::Members(low, high))
                    .ok_or_else(|| Error::invalid("min or max not valid string range item"))
            }
        }
    }
}

fn score_bound(text: &[u8]) -> Option<Bound<f64>> {
    // Unlike a score, a bound may be empty, start with spaces, overflow or underflow.
    let read = |text: &[u8]| {
        let trimmed = if text.is_empty() { b"0" } else { text.trim_ascii_start() };
        let rounded =
            || str::from_utf8(trimmed).ok()?.parse().ok().filter(|score: &f64| !score.is_nan());
        number::parse_float(trimmed).or_else(rounded)
    };
    match text {
        [b'(', rest @ ..] => read(rest).map(Bound::Excluded),
        _ => read(text).map(Bound::Included),
    }
}

fn member_bound(text: &[u8]) -> Option<MemberBound<'_>> {
    match text {
        b"-" => Some(MemberBound::Lowest),
        b"+" => Some(MemberBound::Highest),
        [b'[', member @ ..] => Some(MemberBound::Included(member)),
        [b'(', member @ ..] => Some(MemberBound::Excluded(member)),
        _ => None,
    }
}
