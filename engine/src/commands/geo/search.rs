//! Finding places by where they are.

use super::Unit;
use super::query::{Form, MayStore, Order, Query};
use crate::commands::prelude::*;
use crate::value::geo::{Hit, Point};
use crate::value::zset::{Entry, SortedSet};

commands! { Geo;
    /// Returns the places in a circle or a box, around a position or a member.
    "GEOSEARCH" => search(key: Key<Read>, query: AtLeast<5>), [];
    /// Stores what `GEOSEARCH` finds, with `STOREDIST` scored by distance.
    "GEOSEARCHSTORE" => store(destination: Key<Write>, source: Key<Read>, query: AtLeast<5>), [DenyOom];
    /// Returns or stores the places within a distance of a position.
    "GEORADIUS" => around_point(key: Key<Read>, query: MayStore<4>), [DenyOom];
    /// Returns the places within a distance of a position.
    "GEORADIUS_RO" => read_around_point(key: Key<Read>, query: AtLeast<4>), [];
    /// Returns or stores the places within a distance of a member.
    "GEORADIUSBYMEMBER" => around_member(key: Key<Read>, query: MayStore<3>), [DenyOom];
    /// Returns the places within a distance of a member.
    "GEORADIUSBYMEMBER_RO" => read_around_member(key: Key<Read>, query: AtLeast<3>), [];
}

fn search(tx: &mut Tx, key: Key<Read>, query: AtLeast<5>, out: &mut Reply) -> Result<()> {
    run(tx, key, Form::Search { destination: None }, *query, out)
}

fn store(
    tx: &mut Tx,
    destination: Key<Write>,
    source: Key<Read>,
    query: AtLeast<5>,
    out: &mut Reply,
) -> Result<()> {
    run(tx, source, Form::Search { destination: Some(&destination) }, *query, out)
}

fn around_point(tx: &mut Tx, key: Key<Read>, query: MayStore<4>, out: &mut Reply) -> Result<()> {
    run(tx, key, Form::Radius { by_member: false, may_store: true }, query.0, out)
}

fn read_around_point(
    tx: &mut Tx,
    key: Key<Read>,
    query: AtLeast<4>,
    out: &mut Reply,
) -> Result<()> {
    run(tx, key, Form::Radius { by_member: false, may_store: false }, *query, out)
}

fn around_member(tx: &mut Tx, key: Key<Read>, query: MayStore<3>, out: &mut Reply) -> Result<()> {
    run(tx, key, Form::Radius { by_member: true, may_store: true }, query.0, out)
}

fn read_around_member(
    tx: &mut Tx,
    key: Key<Read>,
    query: AtLeast<3>,
    out: &mut Reply,
) -> Result<()> {
    run(tx, key, Form::Radius { by_member: true, may_store: false }, *query, out)
}

fn run<'a>(
    tx: &mut Tx,
    key: Key<Read>,
    form: Form<'a>,
    args: Args<'a>,
    out: &mut Reply,
) -> Result<()> {
    let limits = tx.limits();
    let set = tx.read::<SortedSet>(key)?;
    let query = Query::parse(form, args, set)?;
    let (hits, unit) = match set.zip(query.area()) {
        Some((set, (area, unit))) => (choose(area.search(set), &query), unit),
        None => (Vec::new(), Unit::METER),
    };
    let Some(destination) = query.destination else {
        out.array(hits.len());
        hits.into_iter().for_each(|hit| reply_hit(hit, &query, unit, out));
        return Ok(());
    };
    let entries = hits.iter().map(|hit| match query.stores_distance {
        true => Entry { score: hit.distance_meters / unit.meters, ..hit.entry },
        false => hit.entry,
    });
    let found = Value::from_entries(entries, &limits);
    out.value(hits.len());
    let event =
        if matches!(form, Form::Search { .. }) { "geosearchstore" } else { "georadiusstore" };
    tx.store(Key::<Write>::new(destination), found, event);
    Ok(())
}

/// The hits that the query wants, in its order. Equally distant ones stay as they were found.
fn choose<'s>(hits: impl Iterator<Item = Hit<'s>>, query: &Query<'_>) -> Vec<Hit<'s>> {
    let count = query.count.unwrap_or(usize::MAX);
    let mut hits: Vec<_> = hits.take(if query.any { count } else { usize::MAX }).collect();
    match query.order {
        Some(Order::NearestFirst) => {
            hits.sort_by(|a, b| a.distance_meters.total_cmp(&b.distance_meters))
        }
        Some(Order::FarthestFirst) => {
            hits.sort_by(|a, b| b.distance_meters.total_cmp(&a.distance_meters))
        }
        None => {}
    }
    hits.truncate(count);
    hits
}

fn reply_hit(hit: Hit<'_>, query: &Query<'_>, unit: Unit, out: &mut Reply) {
    let details = [query.with_distance, query.with_hash, query.with_point].map(usize::from);
    if let details @ 1.. = details.iter().sum::<usize>() {
        out.array(1 + details);
    }
    out.bulk(hit.entry.member);
    if query.with_distance {
        unit.reply(hit.distance_meters, out);
    }
    if query.with_hash {
        out.int(hit.entry.score as i64);
    }
    if query.with_point {
        out.value(Point::from_score(hit.entry.score));
    }
}
