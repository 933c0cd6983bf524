//! Reads a value in any layout that Redis or Valkey has written.

use super::elements::{Builder, field, score_from_text};
use super::format::{Version, layout};
use super::{Error, Listpack, Reader, Result, legacy, module, stream};
use crate::value::{AnyValue, Collection, Element, Kind, Limits, MAX_PACKED_BYTES};
use crate::value::{hash::Hash, list::List, set::Set, string::Str, zset::SortedSet};

/// A value as it was read.
pub enum Decoded<'a> {
    /// A string, still in the reader's buffer.
    String(&'a [u8]),
    /// Any other value. It may be an empty collection, which old versions of Redis saved.
    Other(AnyValue),
}

impl Decoded<'_> {
    /// The value, no longer tied to the reader.
    pub fn into_owned(self) -> AnyValue {
        match self {
            Self::String(string) if string.len() <= MAX_PACKED_BYTES => {
                AnyValue::Packed(Kind::String, string.to_vec())
            }
            Self::String(long) => AnyValue::Large(Kind::String, Box::new(Str::from(long.to_vec()))),
            Self::Other(value) => value,
        }
    }
}

/// Reads the value that follows a `layout` byte in data of the given version.
#[inline(always)]
pub(super) fn read_value<'r>(
    reader: &'r mut Reader<'_>,
    layout: u8,
    version: Version,
    limits: &Limits,
) -> Result<Decoded<'r>> {
    match layout {
        layout::STRING => reader.string().map(Decoded::String),
        _ => read_other(reader, layout, version, limits).map(Decoded::Other),
    }
}

fn read_other(
    reader: &mut Reader<'_>,
    layout: u8,
    version: Version,
    limits: &Limits,
) -> Result<AnyValue> {
    use layout::*;
    let unknown = || Err(Error::Unsupported(format!("a value of the unknown RDB type {layout}")));
    match layout {
        VALKEY_HASH_TTL if version.is_valkey() => build(limits, |hash| valkey_fields(reader, hash)),
        FIRST_UNSHARED.. if version.is_valkey() => unknown(),

        LIST => build::<List>(limits, |list| members(reader, list)),
        LIST_ZIPLIST => build::<List>(limits, |l| l.members(legacy::ziplist(reader.string()?)?)),
        LIST_ZIPLISTS => build::<List>(limits, |list| {
            (0..reader.length()?).try_for_each(|_| list.members(legacy::ziplist(reader.string()?)?))
        }),
        LIST_LISTPACKS => build(limits, |list| list_nodes(reader, list)),

        SET => build::<Set>(limits, |set| members(reader, set)),
        SET_INTSET => build::<Set>(limits, |set| set.members(legacy::intset(reader.string()?)?)),
        SET_LISTPACK => build::<Set>(limits, |set| set.members(Listpack::new(reader.string()?)?)),

        ZSET => build(limits, |zset| scored(reader, zset, binary_score)),
        ZSET_TEXT_SCORES => build(limits, |zset| scored(reader, zset, text_score)),
        ZSET_ZIPLIST => build(limits, |zset| zset.scored(legacy::ziplist(reader.string()?)?)),
        ZSET_LISTPACK => build(limits, |zset| zset.scored(Listpack::new(reader.string()?)?)),

        HASH => build(limits, |hash| fields(reader, hash, |_| Ok(None))),
        HASH_ZIPMAP => build(limits, |hash| hash.fields(legacy::zipmap(reader.string()?)?)),
        HASH_ZIPLIST => build(limits, |hash| hash.fields(legacy::ziplist(reader.string()?)?)),
        HASH_LISTPACK => build(limits, |hash| hash.fields(Listpack::new(reader.string()?)?)),
        HASH_TTL | HASH_TTL_PRERELEASE => {
            // Deadlines count from the earliest, which is 1; 0 stands for none.
            let earliest_ms = if layout == HASH_TTL { reader.millis()? } else { 1 };
            let deadline = |reader: &mut Reader<'_>| {
                let past_earliest_ms = reader.length()?.checked_sub(1);
                Ok(past_earliest_ms.map(|past_ms| earliest_ms.saturating_add_unsigned(past_ms)))
            };
            build(limits, |hash| fields(reader, hash, deadline))
        }
        HASH_TTL_LISTPACK | HASH_TTL_LISTPACK_PRERELEASE => {
            if layout == HASH_TTL_LISTPACK {
                reader.millis()?;
            }
            build(limits, |hash| hash.expiring_fields(Listpack::new(reader.string()?)?))
        }

        STREAM_1 => stream::read(reader, 1, limits).map(AnyValue::from),
        STREAM_2 => stream::read(reader, 2, limits).map(AnyValue::from),
        STREAM_3 => stream::read(reader, 3, limits).map(AnyValue::from),
        STREAM_4 => stream::read(reader, 4, limits).map(AnyValue::from),
        STREAM_5 => stream::read(reader, 5, limits).map(AnyValue::from),

        MODULE | MODULE_PRERELEASE => {
            let name = module::type_name(reader.length()?);
            Err(Error::Unsupported(format!("a value of the module type {name}")))
        }
        ARRAY => Err(Error::Unsupported("a value of Redis's array type".into())),
        _ => unknown(),
    }
}

fn build<T: Collection>(
    limits: &Limits,
    fill: impl FnOnce(&mut Builder<'_, T>) -> Result<()>,
) -> Result<AnyValue> {
    let mut builder = Builder::new(limits);
    fill(&mut builder)?;
    Ok(builder.finish().into())
}

fn members<T: Collection>(reader: &mut Reader<'_>, builder: &mut Builder<'_, T>) -> Result<()> {
    (0..reader.length()?).try_for_each(|_| builder.push(Element::Member(reader.string()?)))
}

fn list_nodes(reader: &mut Reader<'_>, list: &mut Builder<'_, List>) -> Result<()> {
    (0..reader.length()?).try_for_each(|_| match reader.length()? {
        1 => list.push(Element::Member(reader.string()?)),
        2 => list.members(Listpack::new(reader.string()?)?),
        _ => Err(Error::Corrupt("unknown kind of list node")),
    })
}

fn scored(
    reader: &mut Reader<'_>,
    zset: &mut Builder<'_, SortedSet>,
    score: fn(&mut Reader<'_>) -> Result<f64>,
) -> Result<()> {
    let mut member = Vec::new();
    (0..reader.length()?).try_for_each(|_| {
        reader.string_into(&mut member)?;
        zset.push(Element::Scored(&member, score(reader)?))
    })
}

fn binary_score(reader: &mut Reader<'_>) -> Result<f64> {
    reader.array().map(f64::from_le_bytes)
}

fn text_score(reader: &mut Reader<'_>) -> Result<f64> {
    match reader.byte()? {
        253 => Ok(f64::NAN),
        254 => Ok(f64::INFINITY),
        255 => Ok(f64::NEG_INFINITY),
        length => score_from_text(reader.raw(length.into())?),
    }
}

/// Fields that each follow whatever `deadline` reads.
fn fields(
    reader: &mut Reader<'_>,
    hash: &mut Builder<'_, Hash>,
    deadline: impl Fn(&mut Reader<'_>) -> Result<Option<i64>>,
) -> Result<()> {
    let mut name = Vec::new();
    (0..reader.length()?).try_for_each(|_| {
        let deadline_ms = deadline(reader)?;
        reader.string_into(&mut name)?;
        hash.push(field(&name, reader.string()?, deadline_ms))
    })
}

/// Fields that are each followed by a deadline, or by -1.
fn valkey_fields(reader: &mut Reader<'_>, hash: &mut Builder<'_, Hash>) -> Result<()> {
    let (mut name, mut value) = (Vec::new(), Vec::new());
    (0..reader.length()?).try_for_each(|_| {
        reader.string_into(&mut name)?;
        reader.string_into(&mut value)?;
        hash.push(field(&name, &value, Some(reader.millis()?).filter(|&time_ms| time_ms != -1)))
    })
}
