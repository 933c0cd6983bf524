//! Storing places and reading them by name.

use super::Unit;
use crate::commands::prelude::*;
use crate::commands::zset::add::{self, Rules};
use crate::value::geo::Point;
use crate::value::zset::{Entry, SortedSet};

commands! { Geo;
    /// Adds or moves places, each a longitude, a latitude and a name. Takes `NX`, `XX` and `CH`.
    "GEOADD" => add(key: Key<Write>, places: AtLeast<3>) -> usize, [DenyOom, Brief];
    /// Returns the longitudes and latitudes of places.
    "GEOPOS" => positions(key: Key<Read>, members: Args), [Members, Brief];
    /// Returns the standard geohashes of places.
    "GEOHASH" => geohashes(key: Key<Read>, members: Args), [Members, Brief];
    /// Returns the distance between two places, in `M`, `KM`, `FT` or `MI`.
    "GEODIST" => distance(key: Key<Read>, from: &[u8], to: &[u8], unit: Args), [Members, Brief];
}

fn add(tx: &mut Tx, key: Key<Write>, AtLeast(mut args): AtLeast<3>) -> Result<usize> {
    let (mut rules, mut counts_changes) = (Rules::default(), false);
    loop {
        if args.accept("NX") {
            rules.only_new = true;
        } else if args.accept("XX") {
            rules.only_existing = true;
        } else if args.accept("CH") {
            counts_changes = true;
        } else {
            break;
        }
    }
    if args.is_empty() || !args.len().is_multiple_of(3) || (rules.only_new && rules.only_existing) {
        return Err(Error::Syntax);
    }
    let mut entries = Vec::with_capacity(args.len() / 3);
    while !args.is_empty() {
        entries.push(Entry { score: args.take::<Point>()?.score(), member: args.take()? });
    }
    let added = add::add(tx, key, rules, entries.into_iter())?;
    Ok(if counts_changes { added.changed } else { added.new })
}

/// Where a member is, if the key and it exist.
pub(super) fn locate(set: Option<View<'_, SortedSet>>, member: &[u8]) -> Option<Point> {
    set?.score(member).map(Point::from_score)
}

fn positions(tx: &mut Tx, key: Key<Read>, members: Args, out: &mut Reply) -> Result<()> {
    let set = tx.read(key)?;
    out.array(members.len());
    for member in members.iter() {
        match locate(set, member) {
            Some(point) => out.value(point),
            None => out.null_array(),
        }
    }
    Ok(())
}

fn geohashes(tx: &mut Tx, key: Key<Read>, members: Args, out: &mut Reply) -> Result<()> {
    let set = tx.read(key)?;
    out.array(members.len());
    for member in members.iter() {
        match locate(set, member) {
            Some(point) => out.bulk(point.geohash()),
            None => out.null(),
        }
    }
    Ok(())
}

fn distance(
    tx: &mut Tx,
    key: Key<Read>,
    from: &[u8],
    to: &[u8],
    mut unit: Args,
    out: &mut Reply,
) -> Result<()> {
    let unit = match unit.len() {
        0 => Unit::METER,
        1 => unit.take()?,
        _ => return Err(Error::Syntax),
    };
    let set = tx.read(key)?;
    match locate(set, from).zip(locate(set, to)) {
        Some((from, to)) => unit.reply(from.distance_meters(to), out),
        None => out.null(),
    }
    Ok(())
}
