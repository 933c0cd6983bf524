//! Loads an RDB file into the shards.

use std::io::Read;
use std::ops::DerefMut;

use super::Header;
use crate::memory::{MAX_SLAB_BYTES, PAGE_BYTES};
use crate::rdb::{Decoded, Error, Parser, Record, Result};
use crate::shard::{NewValue, Shard};
use crate::value::{AnyValue, Kind, Limits, MAX_PACKED_BYTES};

/// A key's bucket is prefetched when it is read, and this many are read before any is stored.
const BATCH_KEYS: usize = 32;

/// What a load found.
#[derive(Debug, Default)]
pub struct Loaded {
    /// What the file holds besides keys.
    pub header: Header,
    /// How many keys were stored.
    pub keys: u64,
    /// The length of the RDB data.
    pub bytes: u64,
    /// What was taken from the source beyond that.
    pub unread: Vec<u8>,
}

/// Adds a file's keys to `shards`, which are all of them, in order. After an error some are there.
///
/// Keys and fields past their deadline are kept: the log after the snapshot may still extend it.
pub fn load(
    source: &mut dyn Read,
    shards: &mut [impl DerefMut<Target = Shard>],
    limits: &Limits,
    databases: usize,
) -> Result<Loaded> {
    let mut parser = Parser::new(source, limits)?;
    let loaded =
        load_records(&mut parser, shards, databases).map_err(|error| error.at(parser.offset()))?;
    Ok(Loaded { bytes: parser.offset(), unread: parser.unread().to_vec(), ..loaded })
}

/// Reads only as far as the first key.
pub fn read_header(source: &mut dyn Read) -> Result<Header> {
    let (limits, mut header) = (Limits::default(), Header::default());
    let mut parser = Parser::new(source, &limits)?;
    while let Some(record) = parser.next_header_record()? {
        header.note(record);
    }
    Ok(header)
}

impl Header {
    fn note(&mut self, record: Record<'_>) {
        match record {
            Record::Aux(name, value) => self.aux.push((name.to_vec(), value.to_vec())),
            Record::Function(source) => self.functions.push(source.to_vec()),
            Record::ModuleAux(_) | Record::Key { .. } => {}
        }
    }
}

fn load_records(
    parser: &mut Parser<'_>,
    shards: &mut [impl DerefMut<Target = Shard>],
    databases: usize,
) -> Result<Loaded> {
    let placement = shards[0].placement();
    let (mut loaded, mut batch) = (Loaded::default(), Batch::default());
    while let Some(record) = parser.next_record()? {
        let Record::Key { db, key, value, deadline_ms } = record else {
            if let Record::ModuleAux(name) = &record {
                tracing::warn!("left out the state of the module type {name}, which is in no key");
            }
            loaded.header.note(record);
            continue;
        };
        if db >= databases as u64 {
            let what = format!("it with databases set to {databases}");
            return Err(Error::Unsupported(what).in_key(db, key));
        }
        let (string, other) = match value {
            Decoded::String(string) if string.len() <= MAX_PACKED_BYTES => (string, None),
            Decoded::Other(value) if value.is_empty() => continue,
            value => (&[][..], Some(value.into_owned())),
        };
        let (db, hash) = (db as usize, placement.hash(key));
        let shard = placement.shard_of(key, hash);
        shards[shard].keyspace_mut(db).0.prefetch_bucket(hash);
        batch.bytes.extend_from_slice(key);
        batch.bytes.extend_from_slice(string);
        let (key_bytes, string_bytes) = (key.len(), string.len());
        batch.keys.push(Staged { shard, db, hash, key_bytes, string_bytes, other, deadline_ms });
        loaded.keys += 1;
        if batch.keys.len() == BATCH_KEYS {
            batch.store(shards)?;
        }
    }
    batch.store(shards)?;
    Ok(loaded)
}

#[derive(Default)]
struct Batch {
    keys: Vec<Staged>,
    /// Each key, and then its value if that is a short string.
    bytes: Vec<u8>,
}

struct Staged {
    shard: usize,
    db: usize,
    hash: u64,
    key_bytes: usize,
    string_bytes: usize,
    other: Option<AnyValue>,
    deadline_ms: Option<u64>,
}

impl Batch {
    fn store(&mut self, shards: &mut [impl DerefMut<Target = Shard>]) -> Result<()> {
        let mut bytes = &self.bytes[..];
        for staged in self.keys.drain(..) {
            let (key, string);
            (key, bytes) = bytes.split_at(staged.key_bytes);
            (string, bytes) = bytes.split_at(staged.string_bytes);
            let (keyspace, heap) = shards[staged.shard].keyspace_mut(staged.db);
            if keyspace.find(key, staged.hash).is_some() {
                return Err(Error::Corrupt("the key appears twice").in_key(staged.db as u64, key));
            }
            if heap.pools.pages.in_use() + 1 >= MAX_SLAB_BYTES / PAGE_BYTES {
                return Err(Error::Unsupported("this much data on so few shards".into()));
            }
            let mut put = |value: NewValue<'_>| {
                keyspace.put(heap, (key, staged.hash, None), value, staged.deadline_ms);
            };
            match staged.other {
                None => put(NewValue::Packed(Kind::String, string)),
                Some(value) => value.into_new(put),
            }
        }
        self.bytes.clear();
        Ok(())
    }
}
