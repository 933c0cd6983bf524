//! Adding members and changing their scores.

use std::cmp::Ordering;

use crate::args::Span;
use crate::commands::prelude::*;
use crate::value::zset::{Entry, SortedSet};

commands! { SortedSet;
    /// Adds members or sets their scores. Takes `NX`, `XX`, `GT`, `LT`, `CH` and `INCR`.
    "ZADD" => zadd(key: Key<Write>, scores_and_members: AtLeast<2>), [DenyOom, Fast, Member3];
    /// Adds `step` to a member's score. An absent member counts as zero.
    "ZINCRBY" => zincrby(key: Key<Update>, step: &[u8], member: &[u8]) -> f64, [DenyOom, Fast, Member3];
}

/// Which members a write applies to. By default, all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Members that are there stay as they are.
    pub only_new: bool,
    /// No member is added.
    pub only_existing: bool,
    /// A score changes only if the new one compares like this to the old.
    pub only_if: Option<Ordering>,
}

impl Rules {
    #[inline]
    fn allow(self, before: Option<f64>, after: f64) -> bool {
        match before {
            None => !self.only_existing,
            Some(before) => {
                !self.only_new
                    && self.only_if.is_none_or(|order| after.partial_cmp(&before) == Some(order))
            }
        }
    }
}

/// What [`add`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Added {
    /// Members that were not there.
    pub new: usize,
    /// Those, and the members whose score changed.
    pub changed: usize,
}

#[derive(Default, PartialEq)]
struct Flags {
    nx: bool,
    xx: bool,
    gt: bool,
    lt: bool,
    ch: bool,
    incr: bool,
}

impl Flags {
    #[inline]
    fn take(args: &mut Args) -> Self {
        let mut flags = Self::default();
        while args.get(0).and_then(<[u8]>::first).is_some_and(u8::is_ascii_alphabetic) {
            let Self { nx, xx, gt, lt, ch, incr } = &mut flags;
            let words =
                [("NX", nx), ("XX", xx), ("GT", gt), ("LT", lt), ("CH", ch), ("INCR", incr)];
            let Some((_, flag)) = words.into_iter().find(|(word, _)| args.accept(word)) else {
                break;
            };
            *flag = true;
        }
        flags
    }

    #[inline]
    fn rules(&self) -> Result<Rules> {
        if self.nx && self.xx {
            return Err(Error::invalid("XX and NX options at the same time are not compatible"));
        }
        let only_if = match (self.nx, self.gt, self.lt) {
            (_, false, false) => None,
            (false, true, false) => Some(Ordering::Greater),
            (false, false, true) => Some(Ordering::Less),
            _ => {
                return Err(Error::invalid(
                    "GT, LT, and/or NX options at the same time are not compatible",
                ));
            }
        };
        Ok(Rules { only_new: self.nx, only_existing: self.xx, only_if })
    }
}

fn zadd(
    tx: &mut Tx,
    key: Key<Write>,
    AtLeast(mut args): AtLeast<2>,
    out: &mut Reply,
) -> Result<()> {
    let flags = Flags::take(&mut args);
    if args.is_empty() || args.len() % 2 == 1 {
        return Err(Error::Syntax);
    }
    let rules = flags.rules()?;
    if flags.incr && args.len() > 2 {
        return Err(Error::invalid("INCR option supports a single increment-element pair"));
    }
    let mut entries = Vec::new();
    let first = [Entry { score: args.take()?, member: args.take()? }];
    if flags.incr {
        out.value(increment(tx, key, rules, first[0].score, first[0].member)?);
        return Ok(());
    }
    // A single entry, which is the usual case, allocates nothing.
    while !args.is_empty() {
        entries.push(Entry { score: args.take()?, member: args.take()? });
    }
    let added = add(tx, key, rules, first.into_iter().chain(entries))?;
    out.value(if flags.ch { added.changed } else { added.new });
    Ok(())
}

/// Stores the entries that `rules` allow. No score may be NaN.
#[inline]
pub fn add<'a>(
    tx: &mut Tx,
    key: Key<impl Writable>,
    rules: Rules,
    entries: impl Iterator<Item = Entry<'a>>,
) -> Result<Added> {
    let (limits, mut added) = (tx.limits(), Added::default());
    let mut set = tx.write_or_create::<SortedSet>(key)?;
    if entries.size_hint().0 > limits.zset_max_listpack_entries {
        set.make_large();
    }
    for Entry { score, member } in entries {
        set.update(member, &limits, |before| {
            let changes = rules.allow(before, score) && before != Some(score);
            added.new += usize::from(changes && before.is_none());
            added.changed += usize::from(changes);
            changes.then_some(score)
        });
    }
    if added.changed > 0 {
        set.changed("zadd");
    }
    Ok(added)
}

fn zincrby(tx: &mut Tx, key: Key<Update>, step: &[u8], member: &[u8]) -> Result<f64> {
    let Some(step) = number::parse_float(step) else {
        // Redis reads the options of `ZADD` here too, and then misses an argument.
        let is_flag =
            Flags::take(&mut Args::new(step, &[Span { start: 0, end: step.len() as u32 }]))
                != Flags::default();
        return Err(if is_flag { Error::Syntax } else { Error::NotFloat });
    };
    Ok(increment(tx, key, Rules::default(), step, member)?.expect("the default rules allow all"))
}

/// Adds `step` to a member's score and returns the sum, unless `rules` forbid it.
#[inline]
pub fn increment(
    tx: &mut Tx,
    key: Key<impl Writable>,
    rules: Rules,
    step: f64,
    member: &[u8],
) -> Result<Option<f64>> {
    let (limits, mut result, mut changed) = (tx.limits(), Ok(None), false);
    let mut set = tx.write_or_create::<SortedSet>(key)?;
    set.update(member, &limits, |before| {
        let after = before.map_or(step, |before| before + step);
        if after.is_nan() && !(rules.only_new && before.is_some()) {
            result = Err(Error::invalid("resulting score is not a number (NaN)"));
        } else if rules.allow(before, after) {
            (result, changed) = (Ok(Some(after)), before != Some(after));
        }
        changed.then_some(after)
    });
    if changed {
        set.changed("zincr");
    }
    result
}
