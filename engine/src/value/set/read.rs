//! Reading a set, whatever its form.

use rand::Rng;

use super::ints::Ints;
use super::{Member, Set, flat};
use crate::value::number::{Text, parse_int};
use crate::value::packed::Entries;
use crate::value::table::Table;
use crate::value::{Pool, QuickSet, View};

/// With more members and more lookups than this, it pays to hash a flat set first.
const MOST_SEARCHED_IN_LINE: usize = 16;

enum Shape<'a> {
    Ints(Ints<'a>),
    Flat(&'a [u8]),
    Table(&'a Table),
}

fn printed(number: i64) -> Member<'static> {
    Member::Printed(Text::int(number))
}

impl<'a> View<'a, Set> {
    #[inline]
    fn shape(self) -> Shape<'a> {
        match self {
            View::Packed(bytes @ [flat::MARK, ..]) => Shape::Flat(bytes),
            View::Packed(bytes) => Shape::Ints(Ints::new(bytes)),
            View::Large(Set(table)) => Shape::Table(table),
        }
    }

    /// The number of members.
    pub fn len(self) -> usize {
        match self.shape() {
            Shape::Ints(ints) => ints.len(),
            Shape::Flat(bytes) => flat::len(bytes),
            Shape::Table(table) => table.len(),
        }
    }

    /// Whether it has `member`.
    #[inline]
    pub fn contains(self, member: &[u8]) -> bool {
        match self.shape() {
            Shape::Ints(ints) => {
                parse_int(member).is_some_and(|number| ints.search(number).is_ok())
            }
            Shape::Flat(bytes) => flat::find(bytes, member).is_some(),
            Shape::Table(table) => table.get(member).is_some(),
        }
    }

    /// Tells as [`Self::contains`] does, and is ready to be asked about so many members.
    pub fn searcher(self, lookups: usize) -> impl Fn(&[u8]) -> bool {
        let mut hashed = None;
        match self.shape() {
            Shape::Table(table) => table.expect_lookups(lookups),
            Shape::Flat(bytes) if lookups.min(flat::len(bytes)) > MOST_SEARCHED_IN_LINE => {
                let members = hashed.insert(QuickSet::default());
                members.reserve(flat::len(bytes));
                members.extend(flat::members(bytes));
            }
            _ => {}
        }
        move |member| {
            hashed.as_ref().map_or_else(|| self.contains(member), |all| all.contains(member))
        }
    }

    /// Every member. It allocates nothing.
    pub fn members(self) -> impl Iterator<Item = Member<'a>> {
        let (mut ints, mut entries, mut table) = (Ints::new(&[]), Entries(&[]), None);
        match self.shape() {
            Shape::Ints(found) => ints = found,
            Shape::Flat(bytes) => entries = flat::members(bytes),
            Shape::Table(found) => table = Some(found),
        }
        let keys = table.into_iter().flat_map(Table::iter).map(|(key, _)| key);
        ints.iter().map(|number| printed(number)).chain(entries.chain(keys).map(Member::Stored))
    }
}

impl<'a> Pool for View<'a, Set> {
    type Item = Member<'a>;

    fn name(member: &Self::Item) -> &[u8] {
        member
    }

    fn size(self) -> usize {
        self.len()
    }

    fn is_indexed(self) -> bool {
        matches!(self, View::Large(_))
    }

    fn items(self) -> impl Iterator<Item = Member<'a>> {
        self.members()
    }

    fn scan(self, cursor: u64, count: usize, mut visit: impl FnMut(Member<'a>)) -> u64 {
        if let Shape::Table(table) = self.shape() {
            return table.scan(cursor, count, |key, _| visit(Member::Stored(key)));
        }
        self.members().for_each(visit);
        0
    }

    #[inline]
    fn random(self, rng: &mut impl Rng) -> Option<Member<'a>> {
        match self.shape() {
            Shape::Ints(ints) => {
                (ints.len() > 0).then(|| printed(ints.get(rng.random_range(0..ints.len()))))
            }
            Shape::Flat(bytes) => {
                flat::members(bytes).nth(rng.random_range(0..flat::len(bytes))).map(Member::Stored)
            }
            Shape::Table(table) => table.random(rng).map(|(key, _)| Member::Stored(key)),
        }
    }
}
