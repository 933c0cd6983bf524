//! Loads an RDB file into the shards.

use std::io::Read;
use std::ops::DerefMut;

use super::Header;
use super::batch::Batch;
use crate::rdb::{Decoded, Error, Parser, Record, Result};
use crate::shard::Shard;
use crate::value::Limits;

/// An index is grown to the size that the file claims once one in so many of its keys has arrived.
/// That saves nearly all rehashing, and a false claim cannot reserve much.
const CREDIT: u64 = 32;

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

/// Decodes a whole file, and stores no key.
pub fn verify(source: &mut dyn Read, databases: usize) -> Result<Loaded> {
    let (limits, mut loaded) = (Limits::default(), Loaded::default());
    let mut parser = Parser::new(source, &limits)?;
    loop {
        match parser.next_record() {
            Ok(Some(Record::Key { db, key, .. })) => {
                check_database(db, key, databases)?;
                loaded.keys += 1;
            }
            Ok(Some(record)) => loaded.header.note(record),
            Ok(None) => return Ok(loaded),
            Err(error) => return Err(error.at(parser.offset())),
        }
    }
}

#[inline]
fn check_database(db: u64, key: &[u8], databases: usize) -> Result<()> {
    if db < databases as u64 {
        return Ok(());
    }
    Err(Error::Unsupported(format!("it with databases set to {databases}")).in_key(db, key))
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
            _ => {}
        }
    }
}

fn load_records(
    parser: &mut Parser<'_>,
    shards: &mut [impl DerefMut<Target = Shard>],
    databases: usize,
) -> Result<Loaded> {
    let (mut loaded, mut batch) = (Loaded::default(), Batch::new(shards[0].placement()));
    // The database being read, the keys that it claims, and the count at which to believe that.
    let mut claim = None;
    while let Some(record) = parser.next_record()? {
        match record {
            Record::Key { value: Decoded::Other(value), .. } if value.is_empty() => {}
            Record::Key { db, key, value, deadline_ms } => {
                check_database(db, key, databases)?;
                batch.add(db as usize, key, value, deadline_ms, shards)?;
                loaded.keys += 1;
                if let Some((_, keys, _)) =
                    claim.take_if(|&mut (of, _, at)| (of, at) == (db, loaded.keys))
                {
                    reserve(shards, db as usize, keys as usize);
                }
            }
            Record::Size { db, keys } => claim = Some((db, keys, loaded.keys + keys / CREDIT)),
            Record::ModuleAux(name) => {
                tracing::warn!("left out the state of the module type {name}, which is in no key");
            }
            Record::Aux(..) | Record::Function(_) => loaded.header.note(record),
        }
    }
    batch.store(shards)?;
    Ok(loaded)
}

fn reserve(shards: &mut [impl DerefMut<Target = Shard>], db: usize, keys: usize) {
    let keys_per_shard = keys / shards.len();
    for shard in shards {
        let (keyspace, heap) = shard.keyspace_mut(db);
        keyspace.reserve(heap, keys_per_shard);
    }
}
