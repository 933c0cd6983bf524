//! Stretches of a sorted set. Each kind of range comes down to ranks.

use std::ops::{Bound, Range};

use super::SortedSet;
use crate::value::View;

/// One end of a range of members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberBound<'a> {
    /// Before every member.
    Lowest,
    /// After every member.
    Highest,
    /// At this member, which is within the range.
    Included(&'a [u8]),
    /// At this member, which is outside the range.
    Excluded(&'a [u8]),
}

/// A stretch of a sorted set, from its low end to its high end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interval<'a> {
    /// By position, both ends included. A negative position counts from the end.
    Ranks(i64, i64),
    /// By score.
    Scores(Bound<f64>, Bound<f64>),
    /// By member, which has a meaning only if all scores are equal.
    Members(MemberBound<'a>, MemberBound<'a>),
}

impl View<'_, SortedSet> {
    /// The ranks within `interval`. With `reverse`, its positions count from the highest entry.
    pub fn ranks(self, interval: Interval<'_>, reverse: bool) -> Range<usize> {
        let len = self.len();
        let (start, end) = match interval {
            Interval::Ranks(first, last) => {
                let absolute = |position: i64| position + if position < 0 { len as i64 } else { 0 };
                let start = absolute(first).clamp(0, len as i64) as usize;
                let end = absolute(last).saturating_add(1).clamp(0, len as i64) as usize;
                if reverse { (len - end, len - start) } else { (start, end) }
            }
            Interval::Scores(low, high) => {
                (self.score_edge(low, false), self.score_edge(high, true))
            }
            Interval::Members(low, high) => {
                (self.member_edge(low, false), self.member_edge(high, true))
            }
        };
        start..end.max(start)
    }

    fn score_edge(self, bound: Bound<f64>, is_high: bool) -> usize {
        match (bound, is_high) {
            (Bound::Unbounded | Bound::Included(f64::NEG_INFINITY), false) => 0,
            (Bound::Unbounded | Bound::Included(f64::INFINITY), true) => self.len(),
            (Bound::Included(score), false) | (Bound::Excluded(score), true) => {
                self.count_while(|entry| entry.score < score)
            }
            (Bound::Included(score), true) | (Bound::Excluded(score), false) => {
                self.count_while(|entry| entry.score <= score)
            }
        }
    }

    fn member_edge(self, bound: MemberBound<'_>, is_high: bool) -> usize {
        match (bound, is_high) {
            (MemberBound::Lowest, _) => 0,
            (MemberBound::Highest, _) => self.len(),
            (MemberBound::Included(member), false) | (MemberBound::Excluded(member), true) => {
                self.count_while(|entry| entry.member < member)
            }
            (MemberBound::Included(member), true) | (MemberBound::Excluded(member), false) => {
                self.count_while(|entry| entry.member <= member)
            }
        }
    }
}
