//! Listing keys.

use std::collections::VecDeque;
use std::mem;

use crate::commands::options::{Cursor, Scan};
use crate::commands::prelude::*;

commands! { Generic;
    /// Returns some keys, and the cursor to go on from. Takes `MATCH`, `COUNT` and `TYPE`.
    "SCAN" => scan(cursor: Cursor, options: Args), [Borrows];
    /// Returns the keys that match a glob. Other clients are served meanwhile.
    "KEYS" => keys(pattern: &[u8]), [Borrows, Dangerous];
    /// Returns any one key.
    "RANDOMKEY" => random_key() -> Option<Vec<u8>>, [Borrows];
}

/// About 100 µs of scanning.
pub const KEYS_PER_SLICE: usize = 1500;
/// A long reply is collected and sent in pieces of this size.
const CHUNK_BYTES: usize = 128 << 10;

fn scan(tx: &mut Tx, cursor: Cursor, options: Args, out: &mut Reply) -> Result<()> {
    let mut kind: Option<&[u8]> = None;
    let options = Scan::parse(options, |args| {
        Ok(args.accept("TYPE") && args.take().map(|name| kind = Some(name)).is_ok())
    })?;
    let is_wanted =
        |found: Kind| kind.is_none_or(|name| name.eq_ignore_ascii_case(found.name().as_bytes()));
    Scan::reply(out, |out| {
        let mut count = 0;
        let next = tx.scan(cursor.0, options.count, |entry| {
            if is_wanted(entry.value.kind()) && options.matches(entry.key) {
                out.bulk(entry.key);
                count += 1;
            }
        });
        (next, count)
    });
    Ok(())
}

fn keys(tx: &mut Tx, pattern: &[u8], out: &mut Reply) -> Result<()> {
    if glob::is_literal(pattern) {
        let exists = tx.inspect(Key::<Write>::new(pattern)).is_some();
        out.value(Vec::from_iter(exists.then_some(pattern)));
        return Ok(());
    }
    let (pattern, mut cursor, mut count) = (pattern.to_vec(), Some(0), 0);
    let (mut chunks, mut chunk) = (VecDeque::new(), Reply::default());
    tx.in_slices(out, move |tx, out| {
        if let Some(from) = cursor {
            let next = tx.scan(from, KEYS_PER_SLICE, |entry| {
                if glob::matches(&pattern, entry.key) {
                    chunk.bulk(entry.key);
                    count += 1;
                }
            });
            cursor = Some(next).filter(|next| *next != 0);
            if cursor.is_none() || chunk.bytes.len() >= CHUNK_BYTES {
                chunks.push_back(mem::take(&mut chunk.bytes));
            }
            if cursor.is_some() {
                return false;
            }
            out.array(count);
        }
        out.bytes.append(&mut chunks.pop_front().unwrap_or_default());
        chunks.is_empty()
    });
    Ok(())
}

fn random_key(tx: &mut Tx) -> Result<Option<Vec<u8>>> {
    Ok(tx.random_key())
}
