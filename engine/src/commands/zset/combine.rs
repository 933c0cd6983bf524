//! The commands for unions, intersections and differences.

use super::reply_entries;
use crate::commands::options::take_count;
use crate::commands::prelude::*;
use crate::value::zset::algebra::{self, Aggregate, Combined, Input};

commands! { SortedSet;
    /// Returns the members of any of several sets. Takes `WEIGHTS`, `AGGREGATE` and `WITHSCORES`.
    "ZUNION" => reply[(Operation::Union, "zunion")](keys: Sources, options: Args), [];
    /// Returns the members of all of several sets. Takes `WEIGHTS`, `AGGREGATE` and `WITHSCORES`.
    "ZINTER" => reply[(Operation::Intersection, "zinter")](keys: Sources, options: Args), [];
    /// Returns the members of the first set that are in no other. Takes `WITHSCORES`.
    "ZDIFF" => reply[(Operation::Difference, "zdiff")](keys: Sources, options: Args), [];
    /// Stores the members of any of several sets. Takes `WEIGHTS` and `AGGREGATE`.
    "ZUNIONSTORE" => store[(Operation::Union, "zunionstore")](destination: Key<Write>, keys: Sources, options: Args) -> usize, [DenyOom];
    /// Stores the members of all of several sets. Takes `WEIGHTS` and `AGGREGATE`.
    "ZINTERSTORE" => store[(Operation::Intersection, "zinterstore")](destination: Key<Write>, keys: Sources, options: Args) -> usize, [DenyOom];
    /// Stores the members of the first set that are in no other.
    "ZDIFFSTORE" => store[(Operation::Difference, "zdiffstore")](destination: Key<Write>, keys: Sources, options: Args) -> usize, [DenyOom];
    /// Counts the members of all of several sets. Takes `LIMIT`.
    "ZINTERCARD" => count_intersection(keys: Sources, options: Args) -> usize, [];
}

/// A count, and then that many keys of sets or sorted sets. None if the count is below one.
#[derive(Clone, Copy)]
struct Sources<'a>(Option<Args<'a>>);

impl<'a> Param<'a> for Sources<'a> {
    const SHAPE: Shape = CountedKeys::<Read>::SHAPE;

    fn take(args: &mut Args<'a>) -> Result<Self> {
        let count: i64 = args.take()?;
        (count > 0)
            .then(|| args.split_off(count as usize).ok_or(Error::Syntax))
            .transpose()
            .map(Self)
    }
}

impl Sources<'_> {
    fn read<'t>(self, tx: &'t mut Tx, name: &str) -> Result<Vec<Input<'t>>> {
        let names = self.0.ok_or_else(|| {
            Error::invalid(format!("at least 1 input key is needed for '{name}' command"))
        })?;
        let entries = tx.entries(names.iter().map(Key::<Read>::new)).into_iter();
        entries
            .map(|entry| Input::new(entry.map(|entry| entry.value)).ok_or(Error::WrongType))
            .collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

/// Also returns whether scores are wanted.
fn combine<'t>(
    mut inputs: Vec<Input<'t>>,
    operation: Operation,
    mut args: Args,
    may_ask_scores: bool,
) -> Result<(Combined<'t>, bool)> {
    const AGGREGATES: &[(&str, Aggregate)] = &[
        ("SUM", Aggregate::Sum),
        ("MIN", Aggregate::Min),
        ("MAX", Aggregate::Max),
        ("COUNT", Aggregate::Count),
    ];
    let (mut aggregate, mut with_scores) = (Aggregate::Sum, false);
    let mixes_scores = operation != Operation::Difference;
    while !args.is_empty() {
        if mixes_scores && args.len() > inputs.len() && args.accept("WEIGHTS") {
            for input in &mut inputs {
                input.weight =
                    args.take().map_err(|_| Error::invalid("weight value is not a float"))?;
            }
        } else if mixes_scores && args.accept("AGGREGATE") {
            aggregate = args.choose(AGGREGATES).ok_or(Error::Syntax)?;
        } else if may_ask_scores && args.accept("WITHSCORES") {
            with_scores = true;
        } else {
            return Err(Error::Syntax);
        }
    }
    let combined = match operation {
        Operation::Union => algebra::union(inputs, aggregate).collect(),
        Operation::Intersection => algebra::intersection(inputs, aggregate).collect(),
        Operation::Difference => algebra::difference(inputs).collect(),
    };
    Ok((combined, with_scores))
}

fn reply(
    tx: &mut Tx,
    (operation, name): (Operation, &str),
    keys: Sources,
    options: Args,
    out: &mut Reply,
) -> Result<()> {
    let (combined, with_scores) = combine(keys.read(tx, name)?, operation, options, true)?;
    reply_entries(out, combined.entries().len(), combined.entries(), with_scores);
    Ok(())
}

fn store(
    tx: &mut Tx,
    (operation, name): (Operation, &'static str),
    destination: Key<Write>,
    keys: Sources,
    options: Args,
) -> Result<usize> {
    let limits = tx.limits();
    let (combined, _) = combine(keys.read(tx, name)?, operation, options, false)?;
    let set = Value::from_entries(combined.entries(), &limits);
    let len = set.view().len();
    tx.store(destination, set, name);
    Ok(len)
}

fn count_intersection(tx: &mut Tx, keys: Sources, mut options: Args) -> Result<usize> {
    let (inputs, mut limit) = (keys.read(tx, "zintercard")?, 0);
    while options.accept("LIMIT") {
        limit = take_count(&mut options, 0, "LIMIT can't be negative")?;
    }
    options.finish()?;
    Ok(algebra::intersection(inputs, Aggregate::Sum)
        .take(if limit == 0 { usize::MAX } else { limit })
        .count())
}
