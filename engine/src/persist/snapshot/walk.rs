//! Writes every key by reading the slab pages in address order, and never the index.

use std::io;
use std::ops::DerefMut;

use super::{Header, Options};
use crate::rdb::{self, Buffers, Version, Writer};
use crate::shard::{Keyspace, Shard};
use crate::value::{AnyView, Kind};

/// Tools that read RDB files expect these.
const STANDARD_AUX: [(&str, &str); 3] =
    [("redis-ver", "7.4.0"), ("redis-bits", "64"), ("evenkeel-ver", env!("CARGO_PKG_VERSION"))];

/// All the memory that a walk needs, so that [`Walk::run`] allocates nothing.
pub(super) struct Walk {
    /// Room for one shard's pages: address, database, and number in that keyspace.
    pages: Vec<(usize, u32, u32)>,
    /// For each database, its keys and how many of them have a deadline.
    counts: Vec<(usize, usize)>,
    field_ttl_version: Version,
}

impl Walk {
    /// Takes time for each keyspace, but none for each key or page: all shards are waiting.
    pub(super) fn prepare(
        shards: &[impl DerefMut<Target = Shard>],
        options: &Options,
    ) -> (Self, Buffers) {
        let (mut counts, mut most_pages) = (Vec::new(), 0);
        for shard in shards {
            let keyspaces = shard.keyspaces();
            counts.resize(counts.len().max(keyspaces.len()), (0, 0));
            for ((keys, expiring), keyspace) in counts.iter_mut().zip(keyspaces) {
                *keys += keyspace.len();
                *expiring += keyspace.volatile_len();
            }
            most_pages = most_pages.max(keyspaces.iter().map(Keyspace::page_numbers).sum());
        }
        let pages = Vec::with_capacity(most_pages);
        let walk = Self { pages, counts, field_ttl_version: options.field_ttl_version };
        (walk, Buffers::reserved(options.compression))
    }

    /// Writes the file, and calls `written` with each page that it has finished with.
    pub(super) fn run(
        &mut self,
        shards: &mut [impl DerefMut<Target = Shard>],
        header: &Header,
        writer: &mut Writer<'_>,
        mut written: impl FnMut(&mut Keyspace, usize),
    ) -> io::Result<()> {
        let needs_more = shards
            .iter()
            .flat_map(|shard| shard.saved_keyspaces())
            .any(|(_, saved)| has_field_ttls(saved));
        let version = if needs_more { self.field_ttl_version } else { Version::SHARED };
        writer.start_file(version);
        STANDARD_AUX.iter().for_each(|(name, value)| writer.aux(name.as_bytes(), value.as_bytes()));
        header.aux.iter().for_each(|(name, value)| writer.aux(name, value));
        header.functions.iter().for_each(|source| writer.function(source));

        let mut selected = None;
        for shard in shards {
            self.list_pages(shard);
            for &(_, db, number) in &self.pages {
                if writer.has_failed() {
                    break;
                }
                let (db, number) = (db as usize, number as usize);
                if selected.replace(db) != Some(db) {
                    writer.select_db(db, self.counts[db].0, self.counts[db].1);
                }
                let (keyspace, _) = shard.keyspace_mut(db);
                for entry in keyspace.page_entries(number) {
                    writer.key(entry.key, entry.value, entry.deadline_ms, version);
                }
                written(keyspace, number);
            }
        }
        writer.finish_file()
    }

    /// A parent can stop copying a huge page only when its child has let go of all of it. Address
    /// order finishes one after another, at the cost of selecting a database more than once.
    fn list_pages(&mut self, shard: &Shard) {
        self.pages.clear();
        for (db, keyspace) in shard.saved_keyspaces() {
            self.pages.extend((0..keyspace.page_numbers()).filter_map(|number| {
                Some((keyspace.page_bytes(number)?.as_ptr().addr(), db as u32, number as u32))
            }));
        }
        self.pages.sort_unstable();
    }
}

fn has_field_ttls(keyspace: &Keyspace) -> bool {
    let mut as_hashes = keyspace.large_values().map(|object| AnyView::Large(Kind::Hash, object));
    as_hashes.any(|value| rdb::earliest_field_deadline_ms(value).is_some())
}
