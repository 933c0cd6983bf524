//! What a database holds, found in slices and in bounded memory.

mod big;
mod hot;
mod prefixes;

pub use big::{BigKey, Biggest};
pub use hot::{HotKey, Hottest};
pub use prefixes::{PrefixStats, Prefixes};

use super::TABLE;
use super::prelude::*;
use crate::shard::Entry;

commands! { Server;
    /// Counts keys, bytes and deadlines under each prefix. Takes `COUNT` and `DEPTH`.
    "KEYSTATS|PREFIXES" => prefixes(options: Args), [Borrows, Dangerous];
    /// Returns the largest keys. Takes `COUNT`.
    "KEYSTATS|BIG" => big(options: Args), [Borrows, Dangerous];
    /// Returns the keys used most in the last seconds, from a sample. Takes `COUNT`.
    "KEYSTATS|HOT" => hot(options: Args), [Borrows, Dangerous];
    /// Lists these subcommands.
    "KEYSTATS|HELP" => help(), [];
}

/// About 100 µs of tallying.
const KEYS_PER_SLICE: usize = 700;
const MAX_ROWS: usize = 1000;
/// A longer name is reported cut to this.
const MAX_NAME_BYTES: usize = 1024;

/// A look at the current database.
pub trait Survey {
    type Row;

    /// Does one slice, and after the last returns the rows, the greatest first.
    fn step(&mut self, tx: &mut Tx) -> Option<Vec<Self::Row>>;
}

/// Visits the next slice of keys. True after the last.
fn scan(tx: &mut Tx, cursor: &mut u64, visit: impl FnMut(Entry<'_>)) -> bool {
    *cursor = tx.scan(*cursor, KEYS_PER_SLICE, visit);
    *cursor == 0
}

fn name(key: &[u8]) -> Vec<u8> {
    key[..key.len().min(MAX_NAME_BYTES)].to_vec()
}

/// Reads `COUNT`, and `DEPTH` if there is a place for it.
fn parse(mut options: Args, mut depth: Option<&mut usize>) -> Result<usize> {
    let mut count = 10;
    while !options.is_empty() {
        let (word, number) = match &mut depth {
            _ if options.accept("COUNT") => ("COUNT", &mut count),
            Some(depth) if options.accept("DEPTH") => ("DEPTH", &mut **depth),
            _ => return Err(Error::Syntax),
        };
        let given = usize::try_from(options.take::<i64>()?).ok();
        *number = given
            .filter(|given| (1..=MAX_ROWS).contains(given))
            .ok_or_else(|| Error::invalid(format!("{word} must be between 1 and {MAX_ROWS}")))?;
    }
    Ok(count)
}

fn reply(
    tx: &mut Tx,
    mut survey: impl Survey<Row: Respond> + Send + 'static,
    out: &mut Reply,
) -> Result<()> {
    tx.in_slices(out, move |tx, out| survey.step(tx).map(|rows| out.value(rows)).is_some());
    Ok(())
}

fn field(out: &mut Reply, name: &str, value: impl Respond) {
    out.bulk(name);
    out.value(value);
}

fn prefixes(tx: &mut Tx, options: Args, out: &mut Reply) -> Result<()> {
    let mut depth = 2;
    let count = parse(options, Some(&mut depth))?;
    reply(tx, Prefixes::new(count, depth), out)
}

fn big(tx: &mut Tx, options: Args, out: &mut Reply) -> Result<()> {
    reply(tx, Biggest::new(parse(options, None)?), out)
}

fn hot(tx: &mut Tx, options: Args, out: &mut Reply) -> Result<()> {
    reply(tx, Hottest::new(parse(options, None)?), out)
}

fn help(_: &mut Tx, out: &mut Reply) -> Result<()> {
    TABLE.help("KEYSTATS", out);
    Ok(())
}
