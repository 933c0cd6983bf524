//! Commands on HyperLogLogs: strings that count distinct elements, to within about 0.8%.

use super::prelude::*;
use crate::value::hyperloglog::{self as sketches, Corrupt, Sketch, Union};
use crate::value::string::Str;

commands! { HyperLogLog;
    /// Shows elements to a HyperLogLog, and tells whether that changed it.
    "PFADD" => add(key: Key<Write>, elements: Args) -> bool, [DenyOom, Fast];
    /// Estimates how many distinct elements some HyperLogLogs have seen between them.
    "PFCOUNT" => count_any(keys: Keys<Read>) -> u64, [Brief];
    /// Adds to a HyperLogLog all that others have seen.
    "PFMERGE" => merge(destination: Key<Update>, sources: MaybeKeys) -> (), [DenyOom];
    /// Shows a HyperLogLog's `ENCODING`, runs (`DECODE`) or registers (`GETREG`), or turns it `TODENSE`.
    "PFDEBUG" => debug(subcommand: &[u8], key: Key<Update>), [DenyOom, Admin];
    /// Checks that both forms of HyperLogLog agree, and that their estimates are close.
    "PFSELFTEST" => self_test() -> (), [Admin];
}

/// Keys to read, or none.
struct MaybeKeys<'a>(Keys<'a, Read>);

impl<'a> Param<'a> for MaybeKeys<'a> {
    const SHAPE: Shape = Shape { least: 0, ..Keys::<Read>::SHAPE };

    fn take(args: &mut Args<'a>) -> Result<Self> {
        args.take().map(Self)
    }
}

impl From<Corrupt> for Error {
    fn from(_: Corrupt) -> Self {
        Self::coded("INVALIDOBJ Corrupted HLL object detected")
    }
}

fn sketch(string: &[u8]) -> Result<Sketch<'_>> {
    Sketch::new(string)
        .ok_or_else(|| Error::coded("WRONGTYPE Key is not a valid HyperLogLog string value."))
}

/// Opens a key's sketch, which for an absent key is empty.
fn open<'t, 'a>(tx: &'t mut Tx<'a>, key: Key<'t, impl Writable>) -> Result<Guard<'t, 'a, Str>> {
    let mut string = tx.write_or_create::<Str>(key)?;
    if string.is_new() {
        string.bytes_mut().extend(sketches::EMPTY);
    }
    sketch(string.view().bytes())?;
    Ok(string)
}

fn add(tx: &mut Tx, key: Key<Write>, elements: Args) -> Result<bool> {
    // Few elements change a sketch that has seen many, and reading it costs less than opening it.
    if let Some(found) = tx.read_string(key)?.map(sketch).transpose()?
        && elements.iter().all(|element| found.surely_covers(element))
    {
        return Ok(false);
    }
    let max_sparse_bytes = tx.limits().hll_sparse_max_bytes;
    let mut string = open(tx, key)?;
    // An error drops the changes to a packed string. A large one must not meet it half way.
    if let Value::Large(large) = &*string {
        sketch(large)?.check()?;
    }
    let mut changed = string.is_new();
    let bytes = string.bytes_mut();
    for element in elements.iter() {
        changed |= sketches::add(bytes, element, max_sparse_bytes)?;
    }
    if changed {
        sketches::mark_stale(bytes);
        string.changed("pfadd");
    }
    Ok(changed)
}

/// Like Redis, this keeps the count in the string, and so is a read that may be logged.
pub fn count(tx: &mut Tx, key: Key<Read>) -> Result<u64> {
    let Some(sketch) = tx.read_string(key)?.map(sketch).transpose()? else { return Ok(0) };
    if let Some(count) = sketch.cached_count() {
        return Ok(count);
    }
    let count = sketch.count()?;
    let mut string = open(tx, Key::<Write>::new(key.name()))?;
    sketches::cache_count(string.bytes_mut(), count);
    string.changed_quietly();
    Ok(count)
}

fn count_any(tx: &mut Tx, keys: Keys<Read>) -> Result<u64> {
    if keys.0.len() == 1 {
        return count(tx, Key::new(&keys.0[0]));
    }
    let mut union = Union::default();
    keys.iter().try_for_each(|key| include(tx, key, &mut union))?;
    Ok(union.count())
}

fn include(tx: &mut Tx, key: Key<impl Access>, union: &mut Union) -> Result<()> {
    tx.read_string(key)?.map_or(Ok(()), |string| Ok(union.include(sketch(string)?)?))
}

fn merge(tx: &mut Tx, destination: Key<Update>, sources: MaybeKeys) -> Result<()> {
    let (mut union, max_sparse_bytes) = (Union::default(), tx.limits().hll_sparse_max_bytes);
    include(tx, destination, &mut union)?;
    sources.0.iter().try_for_each(|key| include(tx, key, &mut union))?;
    let mut string = open(tx, destination)?;
    union.store(string.bytes_mut(), max_sparse_bytes)?;
    string.changed("pfadd");
    Ok(())
}

fn debug(tx: &mut Tx, subcommand: &[u8], key: Key<Update>, out: &mut Reply) -> Result<()> {
    let string =
        tx.read_string(key)?.ok_or_else(|| Error::invalid("The specified key does not exist"))?;
    let found = sketch(string)?;
    let was_dense = found.is_dense();
    match &*subcommand.to_ascii_uppercase() {
        b"ENCODING" => out.status(if was_dense { "dense" } else { "sparse" }),
        b"DECODE" if was_dense => return Err(Error::invalid("HLL encoding is not sparse")),
        b"DECODE" => out.bulk(found.describe_runs()),
        b"GETREG" => {
            let ranks = Union::of(found)?.registers;
            out.array(ranks.len());
            ranks.into_iter().for_each(|rank| out.int(rank));
            make_dense(tx, key)?;
        }
        b"TODENSE" => {
            make_dense(tx, key)?;
            out.value(!was_dense);
        }
        _ => {
            return Err(Error::invalid(format!(
                "Unknown PFDEBUG subcommand '{}'",
                String::from_utf8_lossy(subcommand)
            )));
        }
    }
    Ok(())
}

fn make_dense(tx: &mut Tx, key: Key<Update>) -> Result<()> {
    let mut string = open(tx, key)?;
    if !sketch(string.view().bytes())?.is_dense() {
        sketches::make_dense(string.bytes_mut())?;
        string.changed_quietly();
    }
    Ok(())
}

fn self_test(tx: &mut Tx) -> Result<()> {
    let mut forms = [0, tx.limits().hll_sparse_max_bytes]
        .map(|max_sparse_bytes| (sketches::EMPTY.to_vec(), max_sparse_bytes));
    for seen in 1..=1u64 << 16 {
        for (string, max_sparse_bytes) in &mut forms {
            sketches::add(string, &seen.to_le_bytes(), *max_sparse_bytes)?;
        }
        if seen.is_power_of_two() {
            let (dense, other) = (sketch(&forms[0].0)?.count()?, sketch(&forms[1].0)?.count()?);
            if dense != other || dense.abs_diff(seen) > seen.div_ceil(20) {
                return Err(Error::coded(format!(
                    "TESTFAILED {seen} elements were counted as {dense} and {other}"
                )));
            }
        }
    }
    Ok(())
}
