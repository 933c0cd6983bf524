use std::collections::{BTreeSet, HashMap};
use std::ops::Bound;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::tree::Tree;
use super::*;
use crate::value::{Object, Pool};

/// The same set in the standard library's collections, with whole numbers for scores.
#[derive(Default)]
struct Model {
    scores: HashMap<Vec<u8>, i64>,
    order: BTreeSet<(i64, Vec<u8>)>,
}

impl Model {
    fn remove(&mut self, member: &[u8]) -> bool {
        self.scores.remove(member).is_some_and(|score| self.order.remove(&(score, member.to_vec())))
    }

    fn insert(&mut self, member: &[u8], score: i64) -> bool {
        let is_new = !self.remove(member);
        self.scores.insert(member.to_vec(), score);
        self.order.insert((score, member.to_vec()));
        is_new
    }

    fn entries(&self) -> Vec<Entry<'_>> {
        self.order.iter().map(|(score, member)| Entry { score: *score as f64, member }).collect()
    }
}

/// Checks a subtree's parents, counts and bounds. Returns its entries and its heap bytes.
fn walk(tree: &Tree, height: u32, id: u32, parent: Option<u32>) -> (Vec<Entry<'_>>, usize) {
    if height == 0 {
        let leaf = &tree.leaves[id];
        assert_eq!(Some(leaf.parent), parent);
        assert!(leaf.len() > 0 || tree.len == 0);
        return ((0..leaf.len()).map(|at| leaf.get(at)).collect(), leaf.heap_bytes());
    }
    let branch = &tree.branches[id];
    assert!(parent.is_none_or(|parent| parent == branch.parent));
    let (mut entries, mut bytes) = (Vec::<Entry<'_>>::new(), 0);
    for at in 0..branch.len() {
        let (under, heap_bytes) = walk(tree, height - 1, branch.ids[at], Some(id));
        assert_eq!(under.len(), branch.counts[at]);
        assert!(
            entries
                .last()
                .is_none_or(|&last| last < branch.bound(at) && branch.bound(at) <= under[0])
        );
        entries.extend(under);
        bytes += heap_bytes + branch.bound(at).member.len();
    }
    (entries, bytes)
}

fn check(set: View<'_, SortedSet>, model: &Model, rng: &mut SmallRng) {
    let expected = model.entries();
    assert_eq!(set.iter().collect::<Vec<_>>(), expected);
    if let View::Large(SortedSet { tree, .. }) = set {
        let held_bytes = walk(tree, tree.height, tree.root, None).1;
        assert_eq!(held_bytes == tree.heap_bytes, tree.retired.is_empty());
    }
    for _ in 0..expected.len().min(100) {
        let rank = rng.random_range(0..expected.len());
        let Entry { score, member } = expected[rank];
        assert_eq!(set.rank(member), Some((rank, score)));
        let ranks = set
            .ranks(Interval::Scores(Bound::Excluded(score - 3.0), Bound::Included(score)), false);
        let edge = |score| expected.partition_point(|entry| entry.score <= score);
        assert_eq!(ranks, edge(score - 3.0)..edge(score));
        let ranks = rank.saturating_sub(100)..rank;
        assert!(set.range(ranks.clone(), true).eq(expected[ranks].iter().rev().copied()));
    }
}

/// Grows a set to some thousands of members and shrinks it to nothing, twice.
fn run(
    seed: u64,
    steps: usize,
    member: impl Fn(usize) -> Vec<u8>,
    score: impl Fn(usize, i64) -> i64,
) {
    let mut rng = SmallRng::seed_from_u64(seed);
    let (mut set, mut model, limits) =
        (Value::<SortedSet>::default(), Model::default(), Limits::default());
    for step in 0..steps {
        let growing = (step * 4 / steps).is_multiple_of(2);
        let member = member(rng.random_range(0..steps / 4));
        if rng.random_bool(if growing { 0.9 } else { 0.1 }) {
            let score = score(step, rng.random_range(-1 << 40..1 << 40));
            let entry = Entry { score: score as f64, member: &member };
            assert_eq!(set.insert(entry, &limits), model.insert(&member, score), "seed {seed}");
        } else if growing || rng.random_bool(0.9) {
            assert_eq!(set.view().score(&member), model.scores.get(&member).map(|&s| s as f64));
            assert_eq!(set.remove(&member), model.remove(&member), "seed {seed}");
        } else {
            let len = set.view().len();
            let start = [0, rng.random_range(0..=len), len.saturating_sub(5)][step % 3];
            let ranks = start..len.min(start + rng.random_range(0..40));
            set.view()
                .range(ranks.clone(), false)
                .for_each(|entry| assert!(model.remove(entry.member)));
            set.remove_ranks(ranks);
        }
        if step.is_multiple_of(steps / 24) {
            check(set.view(), &model, &mut rng);
        }
    }
    check(set.view(), &model, &mut rng);
}

fn numbered(number: usize) -> Vec<u8> {
    format!("member:{number:09}").into()
}

fn filled(len: usize) -> Value<SortedSet> {
    let (mut set, mut rng) = (Value::<SortedSet>::default(), SmallRng::seed_from_u64(1));
    for number in 0..len {
        let entry =
            Entry { score: rng.random_range(0..1_000_000).into(), member: &numbered(number) };
        set.insert(entry, &Limits::default());
    }
    set
}

#[test]
fn packed_sets_follow_the_model() {
    for seed in 0..40 {
        let member = |number| vec![b'm'; number % 60];
        run(seed, 240, member, |step, random| random >> (step % 44));
    }
}

#[test]
fn large_sets_follow_the_model() {
    run(1, 24_000, numbered, |_, random| random);
    run(2, 24_000, numbered, |_, random| random % 3);
    run(3, 24_000, numbered, |step, _| step as i64);
    run(4, 24_000, numbered, |step, _| -(step as i64));
}

/// Long members make leaves of one or two entries, and so a tall tree of few members.
#[test]
fn sets_of_long_members_follow_the_model() {
    let member = |number| [numbered(number), vec![0; [0, 5_000, 9_000][number % 3]]].concat();
    run(5, 24_000, member, |_, random| random % 500);
    run(6, 400, |number| vec![b'x'; number * 1_000], |_, random| random % 2);
}

#[test]
fn a_long_range_goes_at_once_and_is_freed_later() {
    let (mut rng, limits) = (SmallRng::seed_from_u64(7), Limits::default());
    let (mut set, mut model) = (Value::<SortedSet>::default(), Model::default());
    for round in 0..12 {
        // Removed members come back while their old leaves are still about.
        for member in (0..6_000).map(numbered).filter(|_| round % 3 == 0) {
            let score = rng.random_range(0..1_000);
            assert_eq!(
                set.insert(Entry { score: score as f64, member: &member }, &limits),
                model.insert(&member, score)
            );
        }
        let len = set.view().len();
        let start = [0, rng.random_range(0..len / 2), len - len / 2, 1][round % 4];
        let ranks = start..start + len / 2;
        let removed: Vec<_> =
            set.view().range(ranks.clone(), false).map(|entry| entry.member.to_vec()).collect();
        set.remove_ranks(ranks);
        assert!(
            removed.iter().all(|member| model.remove(member) && set.view().score(member).is_none())
        );
        let mut scanned = 0;
        set.view().scan(0, usize::MAX, |_| scanned += 1);
        assert_eq!(scanned, model.scores.len());

        let Value::Large(large) = &mut set else { panic!("still packed") };
        let bytes = large.bytes();
        assert!(large.is_untidy());
        (0..[5, 1_000][round % 2]).for_each(|_| large.tidy());
        assert!(round % 2 == 0 || (!large.is_untidy() && large.bytes() < bytes));
        check(set.view(), &model, &mut rng);
    }
}

#[test]
fn samples_are_distinct() {
    let (set, mut rng) = (filled(1000), SmallRng::seed_from_u64(6));
    for count in [0, 1, 100, 700, 1000, usize::MAX] {
        let mut members = BTreeSet::new();
        set.view().sample(&mut rng, count, |entry| assert!(members.insert(entry.member)));
        assert_eq!(members.len(), count.min(1000));
    }
}

#[test]
fn scores_survive_packing() {
    for score in [0.0, 1.0, -2.5, 0.1, 5e-324, f64::MAX, f64::INFINITY, f64::NEG_INFINITY] {
        for member in [&b""[..], b"a", b"a longer member"] {
            let set =
                Value::from_entries([Entry { score, member }].into_iter(), &Limits::default());
            assert_eq!(set.view().score(member), Some(score));
        }
    }
}

#[test]
fn a_scan_meets_each_lasting_member_once_while_the_set_grows_and_shrinks() {
    let (mut set, mut seen, mut cursor) = (filled(2_000), Vec::new(), 0);
    for turn in 0.. {
        cursor = set.view().scan(cursor, 100, |entry| seen.push(entry.member.to_vec()));
        for member in (2_000..6_000).map(numbered) {
            match turn % 2 {
                0 => set.insert(Entry { score: 7.0, member: &member }, &Limits::default()),
                _ => set.remove(&member),
            };
        }
        if cursor == 0 {
            break;
        }
    }
    seen.retain(|member| *member < numbered(2_000));
    seen.sort();
    assert_eq!(seen, (0..2_000).map(numbered).collect::<Vec<_>>());
}

/// Among this many members, a few pairs are likely to share their 32-bit hash.
#[test]
fn a_big_set_is_compact_scans_whole_and_is_freed_in_slices() {
    const LEN: usize = 150_000;
    let Value::Large(mut set) = filled(LEN) else { panic!("still packed") };
    assert!(set.bytes() / LEN < 48, "{} bytes a member", set.bytes() / LEN);
    let mut seen = 0;
    assert_eq!(View::Large(&*set).scan(0, usize::MAX, |_| seen += 1), 0);
    assert_eq!(seen, LEN);
    assert!((1..).find(|_| set.shed()).unwrap() > 20);
}
