use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::*;
use crate::value::framed::End;

type OwnedFields = Vec<(Vec<u8>, Vec<u8>)>;
type Model = BTreeMap<Id, OwnedFields>;

fn id(ms: u64, sequence: u64) -> Id {
    Id { ms, sequence }
}

fn owned(entry: Entry<'_>) -> (Id, OwnedFields) {
    (entry.id, entry.fields().map(|(name, value)| (name.to_vec(), value.to_vec())).collect())
}

fn some_id(rng: &mut SmallRng, stream: &Stream) -> Id {
    let (first_ms, last_ms) = (stream.history.first_id().ms, stream.history.last_id.ms);
    let from_ms = if rng.random() { first_ms } else { last_ms };
    id(rng.random_range(from_ms.saturating_sub(3)..last_ms + 2), rng.random_range(0..3))
}

/// Applies one random change to both.
fn step(rng: &mut SmallRng, stream: &mut Stream, model: &mut Model, limits: &Limits) {
    let (target, last) = (some_id(rng, stream), stream.history.last_id);
    match rng.random_range(0..200) {
        0..120 => {
            let id = if rng.random() { id(last.ms + 1, 0) } else { last.next().unwrap() };
            let fields: Vec<_> = (0..rng.random_range(1..3))
                .map(|_| (vec![rng.random_range(0..2)], vec![7; 1 << rng.random_range(0..10)]))
                .collect();
            stream.add(id, fields.iter().map(|(name, value)| (&name[..], &value[..])), limits);
            model.insert(id, fields);
        }
        120..190 => assert_eq!(stream.history.remove(target), model.remove(&target).is_some()),
        190..199 => stream.history.last_id = model.keys().next_back().copied().unwrap_or_default(),
        _ => {
            let newest = rng.random_range(0..=model.len());
            let (keep, excess) = match rng.random() {
                true => (Keep::Newest(newest), model.len() - newest),
                false => (Keep::From(target), model.range(..target).count()),
            };
            let approximate = rng.random::<bool>().then(|| rng.random_range(1..200));
            let (count, _) = stream.trim(Trim { keep, approximate });
            assert!(approximate.map_or(count == excess, |most| count <= excess.min(most)));
            (0..count).for_each(|_| drop(model.pop_first()));
        }
    }
}

#[test]
fn entries_behave_like_an_ordered_map() {
    for seed in 0..12 {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let stream_node_max_entries = [1, 3, 100, 0][seed as usize % 4];
        let limits = Limits { stream_node_max_entries, ..Limits::default() };
        let (mut stream, mut model) = (Stream::default(), Model::new());
        for _ in 0..2000 {
            step(rng, &mut stream, &mut model, &limits);
            let (first, last) = (some_id(rng, &stream), some_id(rng, &stream));
            let entries = &stream.history.entries;
            let within = model.iter().filter(|(id, _)| (first..=last).contains(id));
            let expected = within.map(|(id, fields)| (*id, fields.clone()));
            let found = |end| entries.range(first, last, end).map(owned).take(12);
            assert!(found(End::Left).eq(expected.clone().take(12)), "seed {seed}");
            assert!(found(End::Right).eq(expected.rev().take(12)), "seed {seed}");
            assert_eq!(entries.get(first).is_some(), model.contains_key(&first), "seed {seed}");
            assert_eq!(entries.len(), model.len());
            assert_eq!(entries.nodes().map(Node::len).sum::<usize>(), model.len());
            let newest = entries.edge(End::Right).map(|entry| entry.id);
            assert_eq!(newest.as_ref(), model.keys().next_back());
        }
        stream.trim(Trim { keep: Keep::Newest(0), approximate: None });
        assert_eq!(stream.bytes(), size_of::<Stream>());
    }
}

#[test]
fn a_pending_entry_has_one_owner() {
    let rng = &mut SmallRng::seed_from_u64(1);
    let (mut group, mut model) = (Group::default(), BTreeMap::new());
    for time_ms in 0..3000 {
        let (id, name) = (id(rng.random_range(0..50), 0), [rng.random_range(0..4u8)]);
        match rng.random_range(0..20) {
            0 => {
                group.remove_consumer(&name);
                model.retain(|_, owner| *owner != name);
            }
            1..6 => assert_eq!(group.acknowledge(id), model.remove(&id).is_some()),
            _ => {
                group.see(&name, time_ms);
                group.assign(id, &name, time_ms, 1);
                model.insert(id, name);
            }
        }
        let owners = group.pending().iter().map(|(id, delivery)| (id, &*delivery.owner));
        assert!(owners.eq(model.iter().map(|(id, owner)| (id, &owner[..]))));
        for (name, consumer) in group.consumers() {
            assert!(consumer.pending().iter().eq(model.keys().filter(|id| model[id] == **name)));
        }
    }
}

fn filled(len: u64) -> Stream {
    let (mut stream, limits) = (Stream::default(), Limits::default());
    for ms in 1..=len {
        stream.add(id(ms, 0), [(&b"field"[..], &b"sixteen bytes..."[..])].into_iter(), &limits);
    }
    stream
}

#[test]
fn streams_waste_little() {
    assert!(filled(1).bytes() <= 208);
    assert!(filled(50_000).bytes() < 50_000 * 28);
}

#[test]
fn a_short_capped_stream_stays_small() {
    let (mut stream, limits) = (Stream::default(), Limits::default());
    for ms in 1..1000 {
        stream.add(id(ms, 0), [(&b"field"[..], &b"sixteen bytes..."[..])].into_iter(), &limits);
        stream.trim(Trim { keep: Keep::Newest(10), approximate: None });
        assert!(stream.bytes() < 1200, "{} bytes", stream.bytes());
    }
}

#[test]
fn long_trims_and_large_groups_are_freed_in_slices() {
    let mut stream = filled(50_000);
    let mut group = Group::default();
    group.see(b"ann", 0);
    (1..5000).for_each(|ms| group.assign(id(ms, 0), b"ann", 0, 1));
    stream.add_group(b"group", group);
    let (count, cut) = stream.trim(Trim { keep: Keep::Newest(150), approximate: None });
    assert_eq!((count, stream.history.first_id()), (49_850, id(49_851, 0)));
    for mut rest in [cut.unwrap(), stream.remove_group(b"group").unwrap()] {
        assert!((0..).take_while(|_| !rest.shed()).count() > 2);
        assert_eq!(rest.bytes(), size_of::<Stream>());
    }
    assert!(stream.bytes() < 6000);
}

#[test]
fn ids_are_read_as_redis_reads_them() {
    for (text, expected) in [("5", id(5, 9)), ("+7-01", id(7, 1)), (" 8--0", id(8, 0))] {
        assert_eq!(Id::parse(text.as_bytes(), 9), Some(expected));
    }
    for bad in ["", "-", "-1", "1-", "1--1", "1 ", "1-2-3", "18446744073709551616"] {
        assert_eq!(Id::parse(bad.as_bytes(), 0), None, "{bad}");
    }
    assert_eq!(Id::parse(&Id::MAX.text(), 0), Some(Id::MAX));
}
