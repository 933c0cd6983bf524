//! Turns the entries of compact containers into the elements of a collection.

use itoa::Buffer;

use super::{Entry, Error, Result};
use crate::value::{Collection, Element, Limits, Value, number};
use crate::value::{hash::Hash, zset::SortedSet};

/// Redis refuses a file with a later field deadline. Valkey allows one, in the year 10889 or after.
const MAX_FIELD_DEADLINE_MS: i64 = (1 << 48) - 1;

/// Builds a collection, and refuses what would break its rules.
pub(super) struct Builder<'a, T> {
    value: Value<T>,
    limits: &'a Limits,
}

impl<'a, T: Collection> Builder<'a, T> {
    pub(super) fn new(limits: &'a Limits) -> Self {
        Self { value: Value::default(), limits }
    }

    pub(super) fn push(&mut self, element: Element<'_>) -> Result<()> {
        if matches!(element, Element::Scored(_, score) if score.is_nan()) {
            return Err(Error::Corrupt("a score is not a number"));
        }
        match T::push(&mut self.value, element, self.limits) {
            true => Ok(()),
            false => Err(Error::Corrupt("an element appears twice")),
        }
    }

    pub(super) fn members<'e>(&mut self, entries: impl Entries<'e>) -> Result<()> {
        in_groups(entries, |[member]| self.push(Element::Member(member.text(&mut Buffer::new()))))
    }

    pub(super) fn finish(self) -> Value<T> {
        self.value
    }
}

impl Builder<'_, SortedSet> {
    pub(super) fn scored<'e>(&mut self, entries: impl Entries<'e>) -> Result<()> {
        in_groups(entries, |[member, score]| {
            let score = match score {
                Entry::Int(number) => number as f64,
                Entry::Bytes(text) => score_from_text(text)?,
            };
            self.push(Element::Scored(member.text(&mut Buffer::new()), score))
        })
    }
}

impl Builder<'_, Hash> {
    pub(super) fn fields<'e>(&mut self, entries: impl Entries<'e>) -> Result<()> {
        in_groups(entries, |[name, value]| self.field(name, value, None))
    }

    /// Fields that are each followed by a deadline, or by 0.
    pub(super) fn expiring_fields<'e>(&mut self, entries: impl Entries<'e>) -> Result<()> {
        in_groups(entries, |[name, value, deadline]| {
            self.field(name, value, Some(deadline.int()?).filter(|&time_ms| time_ms != 0))
        })
    }

    fn field(&mut self, name: Entry<'_>, value: Entry<'_>, deadline_ms: Option<i64>) -> Result<()> {
        self.push(field(name.text(&mut Buffer::new()), value.text(&mut Buffer::new()), deadline_ms))
    }
}

pub(super) fn field<'a>(name: &'a [u8], value: &'a [u8], deadline_ms: Option<i64>) -> Element<'a> {
    let deadline_ms = deadline_ms.map(|time_ms| time_ms.clamp(1, MAX_FIELD_DEADLINE_MS) as u64);
    Element::Field { name, value, deadline_ms }
}

pub(super) fn score_from_text(text: &[u8]) -> Result<f64> {
    number::parse_float(text).ok_or(Error::Corrupt("a score is not a number"))
}

/// The entries of any compact container.
pub(super) trait Entries<'e>: Iterator<Item = Result<Entry<'e>>> {}

impl<'e, I: Iterator<Item = Result<Entry<'e>>>> Entries<'e> for I {}

fn in_groups<'e, const N: usize>(
    entries: impl Entries<'e>,
    mut visit: impl FnMut([Entry<'e>; N]) -> Result<()>,
) -> Result<()> {
    let (mut group, mut filled) = ([Entry::Int(0); N], 0);
    for entry in entries {
        group[filled] = entry?;
        filled = (filled + 1) % N;
        if filled == 0 {
            visit(group)?;
        }
    }
    if filled == 0 { Ok(()) } else { Err(Error::Corrupt("a container ends in mid-element")) }
}
