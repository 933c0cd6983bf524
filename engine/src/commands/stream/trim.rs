//! The trimming that `XADD` and `XTRIM` share.

use crate::commands::prelude::*;
use crate::value::stream::{Keep, Stream, Trim};

/// `MAXLEN|MINID [=|~] threshold` and `LIMIT count`, in any order.
#[derive(Clone, Copy, Default)]
pub struct TrimOptions {
    keep: Option<Keep>,
    approximate: bool,
    limit: Option<usize>,
}

impl TrimOptions {
    /// Takes one of the options. False if `args` do not start with one.
    #[inline]
    pub fn take_one(&mut self, args: &mut Args) -> Result<bool> {
        if args.len() < 2 {
            return Ok(false);
        }
        if args.accept("LIMIT") {
            self.limit = Some(not_negative(args.take()?, "LIMIT")?);
            return Ok(true);
        }
        let Some(by_length) = args.choose(&[("MAXLEN", true), ("MINID", false)]) else {
            return Ok(false);
        };
        if self.keep.is_some() {
            return Err(syntax("MAXLEN and MINID options at the same time are not compatible"));
        }
        self.approximate =
            args.len() >= 2 && args.choose(&[("~", true), ("=", false)]) == Some(true);
        self.keep = Some(match by_length {
            true => Keep::Newest(not_negative(args.take()?, "MAXLEN")?),
            false => Keep::From(args.take()?),
        });
        Ok(true)
    }

    /// The trim that they ask for, if they go together. `required` is for `XTRIM`.
    #[inline]
    pub fn finish(self, required: bool, tx: &Tx) -> Result<Option<Trim>> {
        if self.keep.is_none() && self.limit.is_some_and(|limit| limit > 0) {
            return Err(syntax("LIMIT cannot be used without specifying a trimming strategy"));
        }
        if self.keep.is_none() && required {
            return Err(syntax("XTRIM must be called with a trimming strategy"));
        }
        // Redis makes a trim exact for its log and its replicas, but leaves the LIMIT in.
        if self.limit.is_some() && !self.approximate && !tx.is_replaying() {
            return Err(syntax("LIMIT cannot be used without the special ~ option"));
        }
        let approximate = self.approximate.then(|| match self.limit {
            None => Trim::default_limit(&tx.settings().limits),
            Some(0) => usize::MAX,
            Some(limit) => limit,
        });
        Ok(self.keep.map(|keep| Trim { keep, approximate }))
    }
}

fn not_negative(number: i64, option: &str) -> Result<usize> {
    number.try_into().map_err(|_| Error::invalid(format!("The {option} argument must be >= 0.")))
}

fn syntax(detail: &str) -> Error {
    Error::invalid(format!("syntax error, {detail}"))
}

/// Trims, and says how many entries went. The caller logs the length that is left: how much an
/// approximate trim removes depends on where the nodes happen to end.
pub fn apply(stream: &mut Guard<Stream>, trim: Trim) -> usize {
    let (removed, cut) = stream.get_mut().trim(trim);
    if let Some(cut) = cut {
        stream.bury(cut);
    }
    if removed > 0 {
        stream.changed("xtrim");
    }
    removed
}
