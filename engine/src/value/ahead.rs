//! Loading what a batch of lookups in large collections will read, so that their misses overlap.

use arrayvec::ArrayVec;

use super::Object;
use super::table::Table;
use super::zset::SortedSet;

/// How many lookups advance together.
const BATCH: usize = 64;
/// Loading more than this ahead would push the first out of the cache again.
const MOST_MEMBERS: usize = 8 * BATCH;

/// What a large collection finds its members by.
pub enum Finder<'a> {
    /// A hash table.
    Table(&'a Table),
    /// A sorted set's locator.
    Sorted(&'a SortedSet),
}

/// Starts loading each member of its collection.
#[inline]
pub fn prefetch_members<'a>(members: impl Iterator<Item = (&'a dyn Object, &'a [u8])>) {
    let (mut tables, mut sets) = (ArrayVec::<_, BATCH>::new(), ArrayVec::<_, BATCH>::new());
    members.take(MOST_MEMBERS).for_each(|(object, member)| {
        match object.finder() {
            Some(Finder::Table(table)) => tables.push((table, member)),
            Some(Finder::Sorted(set)) => sets.push((set, member)),
            None => {}
        }
        if tables.is_full() || sets.is_full() {
            load(&mut tables, &mut sets);
        }
    });
    load(&mut tables, &mut sets);
}

#[inline(never)]
fn load(
    tables: &mut ArrayVec<(&Table, &[u8]), BATCH>,
    sets: &mut ArrayVec<(&SortedSet, &[u8]), BATCH>,
) {
    Table::prefetch(tables);
    SortedSet::prefetch(sets);
    tables.clear();
    sets.clear();
}
