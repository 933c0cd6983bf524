//! Appending entries.

use super::ids;
use super::trim::{self, TrimOptions};
use crate::commands::prelude::*;
use crate::value::stream::{Field, Id, Stream, Trim};

commands! { Stream;
    /// Appends an entry, trims the stream if asked to, and returns the entry's ID.
    "XADD" => parse_and_add(key: Key<Write>, entry: AtLeast<3>) -> Option<Id>, [DenyOom, Fast];
}

/// Where a new entry's ID comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NewId {
    /// `*`: the clock, unless that is behind the stream.
    #[default]
    Auto,
    /// `ms-*`: this time, with the next free sequence number.
    At(u64),
    /// This one.
    Exact(Id),
}

impl NewId {
    fn parse(text: &[u8]) -> Result<Self> {
        match text.strip_suffix(b"-*") {
            Some(ms) if ms.contains(&b'-') => Err(ids::malformed()),
            Some(ms) => Ok(Self::At(ids::exact(ms)?.ms)),
            None => ids::exact(text).map(Self::Exact),
        }
    }

    #[inline]
    fn after(self, last: Id, now_ms: u64) -> Result<Id> {
        let exhausted = "The stream has exhausted the last possible ID, unable to add more items";
        let next = last.next().ok_or_else(|| Error::invalid(exhausted))?;
        let id = match self {
            Self::Auto => next.max(Id { ms: now_ms, sequence: 0 }),
            Self::At(ms) if ms == next.ms => next,
            Self::At(ms) => Id { ms, sequence: 0 },
            Self::Exact(id) => id,
        };
        let too_small =
            "The ID specified in XADD is equal or smaller than the target stream top item";
        if id > last { Ok(id) } else { Err(Error::invalid(too_small)) }
    }
}

/// How an entry is added.
#[derive(Clone, Copy, Debug, Default)]
pub struct Add {
    /// Its ID.
    pub id: NewId,
    /// What to remove afterwards.
    pub trim: Option<Trim>,
    /// Nothing happens unless the stream exists.
    pub must_exist: bool,
}

fn parse_and_add(
    tx: &mut Tx,
    key: Key<Write>,
    AtLeast(mut args): AtLeast<3>,
) -> Result<Option<Id>> {
    let (mut options, mut trim) = (Add::default(), TrimOptions::default());
    while !args.is_empty() && !args.accept("*") {
        if args.accept("NOMKSTREAM") {
            options.must_exist = true;
        } else if !trim.take_one(&mut args)? {
            options.id = NewId::parse(args.take()?)?;
            break;
        }
    }
    options.trim = trim.finish(false, tx)?;
    if args.len() % 2 == 1 {
        return Err(Error::arity("XADD"));
    }
    add(tx, key, args.pairs(), options)
}

/// Appends an entry of one field or more, and returns its ID. It logs itself.
#[inline]
pub fn add<'f>(
    tx: &mut Tx,
    key: Key<Write>,
    fields: impl Iterator<Item = Field<'f>> + Clone,
    options: Add,
) -> Result<Option<Id>> {
    if fields.clone().next().is_none() {
        return Err(Error::arity("XADD"));
    }
    if options.id == NewId::Exact(Id::MIN) {
        return Err(Error::invalid("The ID specified in XADD must be greater than 0-0"));
    }
    let (now_ms, limits, is_logging) = (tx.now_ms(), tx.limits(), tx.is_logging());
    let mut stream = tx.write_or_create::<Stream>(key)?;
    if options.must_exist && stream.is_new() {
        return Ok(None);
    }
    let id = options.id.after(stream.view().get().history.last_id, now_ms)?;
    stream.get_mut().add(id, fields.clone(), &limits);
    stream.changed("xadd");
    let trimmed = options.trim.is_some_and(|trim| trim::apply(&mut stream, trim) > 0);
    if is_logging {
        let (id, len) = (id.text(), Text::int(Stream::len(stream.view())));
        let head: &[&[u8]] = match trimmed {
            true => &[b"XADD", &key, b"MAXLEN", &len, &id],
            false => &[b"XADD", &key, &id],
        };
        stream.log_each(head.iter().copied().chain(fields.flat_map(|(name, value)| [name, value])));
    }
    Ok(Some(id))
}
