//! The ways in which commands take entry IDs.

use crate::commands::prelude::*;
use crate::value::stream::Id;

/// An ID in full, or its time alone.
pub fn exact(text: &[u8]) -> Result<Id> {
    Id::parse(text, 0).ok_or_else(malformed)
}

/// Like [`exact`], or `-` or `+` for the least and the greatest.
pub fn loose(text: &[u8], missing_sequence: u64) -> Result<Id> {
    match text {
        b"-" => Ok(Id::MIN),
        b"+" => Ok(Id::MAX),
        _ => Id::parse(text, missing_sequence).ok_or_else(malformed),
    }
}

/// Each of `texts` as an ID, after checking them all, so that a bad one stops a command whole.
pub fn all<'a>(texts: Args<'a>) -> Result<impl Iterator<Item = Id> + use<'a>> {
    // The first is kept: most commands name only one.
    let first = texts.get(0).map(exact).transpose()?;
    texts.iter().skip(1).try_for_each(|text| exact(text).map(drop))?;
    Ok(first.into_iter().chain(texts.iter().skip(1).filter_map(|text| Id::parse(text, 0))))
}

pub fn malformed() -> Error {
    Error::invalid("Invalid stream ID specified as stream command argument")
}

impl Param<'_> for Id {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        exact(args.take()?)
    }
}

/// The least ID of a range. After `(`, the ID itself is left out.
pub fn first(text: &[u8]) -> Result<Id> {
    bound(text, 0, Id::next, "invalid start ID for the interval")
}

/// The greatest ID of a range. After `(`, the ID itself is left out.
pub fn last(text: &[u8]) -> Result<Id> {
    bound(text, u64::MAX, Id::previous, "invalid end ID for the interval")
}

fn bound(
    text: &[u8],
    missing_sequence: u64,
    inwards: fn(Id) -> Option<Id>,
    complaint: &str,
) -> Result<Id> {
    let Some(excluded) = text.strip_prefix(b"(") else { return loose(text, missing_sequence) };
    let id = Id::parse(excluded, missing_sequence).ok_or_else(malformed)?;
    inwards(id).ok_or_else(|| Error::invalid(complaint))
}
