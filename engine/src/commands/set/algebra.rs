//! Intersections, unions and differences.

use super::basic::EMPTY;
use crate::commands::prelude::*;
use crate::value::set::{Member, Set};

commands! { Set;
    /// Returns the members that all the sets have.
    "SINTER" => intersect(keys: Keys<Read>), [];
    /// Stores the members that all the sets have, and returns their number.
    "SINTERSTORE" => store_intersection(destination: Key<Write>, keys: Keys<Read>) -> usize, [DenyOom];
    /// Counts the members that all the sets have, up to a `LIMIT`.
    "SINTERCARD" => count_intersection(keys: Sources, options: Args) -> usize, [];
    /// Returns the members that any of the sets has.
    "SUNION" => unite(keys: Keys<Read>), [];
    /// Stores the members that any of the sets has, and returns their number.
    "SUNIONSTORE" => store_union(destination: Key<Write>, keys: Keys<Read>) -> usize, [DenyOom];
    /// Returns the members that only the first set has.
    "SDIFF" => subtract(keys: Keys<Read>), [];
    /// Stores the members that only the first set has, and returns their number.
    "SDIFFSTORE" => store_difference(destination: Key<Write>, keys: Keys<Read>) -> usize, [DenyOom];
}

/// Room for this many members of a result is made at once.
const USUAL_MEMBERS: usize = 64;

/// [`CountedKeys`], with the error that `SINTERCARD` has for too high a count.
struct Sources<'a>(Keys<'a, Read>);

impl<'a> Param<'a> for Sources<'a> {
    const SHAPE: Shape = CountedKeys::<Read>::SHAPE;

    fn take(args: &mut Args<'a>) -> Result<Self> {
        match args.take() {
            Err(Error::Syntax) => {
                Err(Error::invalid("Number of keys can't be greater than number of args"))
            }
            taken => taken.map(|CountedKeys(keys)| Self(keys)),
        }
    }
}

fn read_all<'t>(tx: &'t mut Tx, keys: Keys<Read>) -> Result<Vec<View<'t, Set>>> {
    Ok(tx.read_many(keys.iter())?.into_iter().map(|set| set.unwrap_or(EMPTY)).collect())
}

/// The smaller a set, the sooner it is likely to rule a member out.
fn intersection(mut sets: Vec<View<'_, Set>>) -> impl Iterator<Item = Member<'_>> {
    sets.sort_by_key(|set| set.len());
    let others: Vec<_> = sets[1..].iter().map(|set| set.searcher(sets[0].len())).collect();
    sets[0].members().filter(move |member| others.iter().all(|has| has(member)))
}

fn union(sets: Vec<View<'_, Set>>) -> impl Iterator<Item = Member<'_>> {
    let mut seen = QuickSet::default();
    seen.reserve(sets.iter().map(|set| set.len()).max().unwrap_or(0) * sets.len().min(2));
    sets.into_iter().flat_map(View::<Set>::members).filter(move |member| seen.insert(*member))
}

fn difference(mut sets: Vec<View<'_, Set>>) -> impl Iterator<Item = Member<'_>> {
    let first = sets.swap_remove(0);
    // Asking each of many small sets about every member would take quadratic time.
    let small = sets.extract_if(.., |set| set.len() < first.len() / 2);
    let excluded: QuickSet<_> = small.flat_map(View::<Set>::members).collect();
    let others: Vec<_> = sets.iter().map(|set| set.searcher(first.len())).collect();
    first
        .members()
        .filter(move |member| !excluded.contains(member) && !others.iter().any(|has| has(member)))
}

fn collect<'a>(members: impl Iterator<Item = Member<'a>>, limits: &Limits) -> Value<Set> {
    let mut all = Vec::with_capacity(USUAL_MEMBERS);
    members.for_each(|member| all.push(member));
    Value::from_distinct(&all, limits)
}

fn write_each<'a>(members: impl Iterator<Item = Member<'a>>, out: &mut Reply) {
    let mark = out.mark();
    let count = members.inspect(|member| out.bulk(&**member)).count();
    out.insert_at(mark, |out| out.set(count));
}

fn store(
    tx: &mut Tx,
    destination: Key<Write>,
    set: Value<Set>,
    event: &'static str,
) -> Result<usize> {
    let len = set.view().len();
    tx.store(destination, set, event);
    Ok(len)
}

fn intersect(tx: &mut Tx, keys: Keys<Read>, out: &mut Reply) -> Result<()> {
    write_each(intersection(read_all(tx, keys)?), out);
    Ok(())
}

fn store_intersection(tx: &mut Tx, destination: Key<Write>, keys: Keys<Read>) -> Result<usize> {
    let limits = tx.limits();
    let set = collect(intersection(read_all(tx, keys)?), &limits);
    store(tx, destination, set, "sinterstore")
}

fn count_intersection(tx: &mut Tx, keys: Sources, mut options: Args) -> Result<usize> {
    let mut limit = 0;
    while options.accept("LIMIT") {
        let number =
            number::parse_int(options.take()?).and_then(|number| usize::try_from(number).ok());
        limit = number.ok_or_else(|| Error::invalid("LIMIT can't be negative"))?;
    }
    options.finish()?;
    Ok(intersection(read_all(tx, keys.0)?)
        .take(if limit == 0 { usize::MAX } else { limit })
        .count())
}

fn unite(tx: &mut Tx, keys: Keys<Read>, out: &mut Reply) -> Result<()> {
    write_each(union(read_all(tx, keys)?), out);
    Ok(())
}

fn store_union(tx: &mut Tx, destination: Key<Write>, keys: Keys<Read>) -> Result<usize> {
    let limits = tx.limits();
    let set = collect(union(read_all(tx, keys)?), &limits);
    store(tx, destination, set, "sunionstore")
}

fn subtract(tx: &mut Tx, keys: Keys<Read>, out: &mut Reply) -> Result<()> {
    write_each(difference(read_all(tx, keys)?), out);
    Ok(())
}

fn store_difference(tx: &mut Tx, destination: Key<Write>, keys: Keys<Read>) -> Result<usize> {
    let limits = tx.limits();
    let set = collect(difference(read_all(tx, keys)?), &limits);
    store(tx, destination, set, "sdiffstore")
}
