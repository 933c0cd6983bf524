//! What two strings have in common.

use crate::commands::prelude::*;
use crate::value::string::Str;
use crate::value::subsequence::{self, Match};

commands! { String;
    /// Returns two strings' longest common subsequence, its length (`LEN`), or where it lies (`IDX`).
    "LCS" => longest_common(first: Key<Read>, second: Key<Read>, options: Args), [];
}

/// What a cell of the table takes in Redis, whose limit on the strings' lengths this keeps.
const CELL_BYTES: usize = 4;

#[derive(Default)]
struct Options {
    len_only: bool,
    positions: bool,
    with_match_len: bool,
    min_match_len: i64,
}

impl Options {
    fn parse(mut args: Args) -> Result<Self> {
        let mut options = Self::default();
        loop {
            if args.accept("LEN") {
                options.len_only = true;
            } else if args.accept("IDX") {
                options.positions = true;
            } else if args.accept("WITHMATCHLEN") {
                options.with_match_len = true;
            } else if args.accept("MINMATCHLEN") {
                options.min_match_len = args.take()?;
            } else {
                break args.finish()?;
            }
        }
        if options.len_only && options.positions {
            return Err(Error::invalid(
                "If you want both the length and indexes, please just use IDX.",
            ));
        }
        Ok(options)
    }
}

fn longest_common(
    tx: &mut Tx,
    first: Key<Read>,
    second: Key<Read>,
    args: Args,
    out: &mut Reply,
) -> Result<()> {
    let max_bytes = tx.limits().proto_max_bulk_len;
    let strings = tx.read_many::<Str>([first, second]);
    let strings =
        strings.map_err(|_| Error::invalid("The specified keys must contain string values"))?;
    let [first, second] =
        [strings[0], strings[1]].map(|string| string.map(View::bytes).unwrap_or_default());
    let options = Options::parse(args)?;
    if (first.len() + 1).saturating_mul(second.len() + 1) > max_bytes / CELL_BYTES {
        return Err(Error::invalid(
            "Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len",
        ));
    }
    if options.len_only {
        out.int(subsequence::len(first, second));
    } else if options.positions {
        write_positions(&subsequence::matches(first, second), &options, out);
    } else {
        let parts = subsequence::matches(first, second).into_iter().rev();
        out.bulk(
            parts
                .flat_map(|part| &first[part.first_start..][..part.len])
                .copied()
                .collect::<Vec<_>>(),
        );
    }
    Ok(())
}

fn write_positions(matches: &[Match], options: &Options, out: &mut Reply) {
    let shown = matches.iter().filter(|part| part.len as i64 >= options.min_match_len);
    out.map(2);
    out.bulk("matches");
    out.array(shown.clone().count());
    for part in shown {
        out.array(2 + usize::from(options.with_match_len));
        for start in [part.first_start, part.second_start] {
            out.array(2);
            out.int(start);
            out.int(start + part.len - 1);
        }
        if options.with_match_len {
            out.int(part.len);
        }
    }
    out.bulk("len");
    out.int(matches.iter().map(|part| part.len).sum::<usize>());
}
