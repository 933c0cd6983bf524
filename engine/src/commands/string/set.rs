//! Storing strings.

use super::expiry::{Expiry, Plan};
use crate::commands::options::Unit;
use crate::commands::prelude::*;
use crate::value::string::Str;

commands! { String;
    /// Stores a string. Takes `NX`, `XX`, `IFEQ`, `IFNE`, `LEASE`, `GET`, and `KEEPTTL` or a time with `JITTER`.
    "SET" => set_command(key: Key<Write>, value: &[u8], options: Args), [DenyOom, StoresArgs];
    /// Stores a string if the key is absent.
    "SETNX" => set_if_absent(key: Key<Write>, value: &[u8]) -> bool, [DenyOom, Fast];
    /// Stores a string that expires in so many seconds.
    "SETEX" => set_for_seconds(key: Key<Write>, seconds: i64, value: &[u8]) -> (), [DenyOom, StoresArgs];
    /// Stores a string that expires in so many milliseconds.
    "PSETEX" => set_for_millis(key: Key<Write>, milliseconds: i64, value: &[u8]) -> (), [DenyOom, StoresArgs];
    /// Stores a string, and returns the one before.
    "GETSET" => get_and_set(key: Key<Update>, value: &[u8]), [DenyOom, Fast];
    /// Stores several strings.
    "MSET" => set_many(pairs: KeyValues) -> (), [DenyOom, StoresArgs, SplitOk];
    /// Stores several strings if all of their keys are absent.
    "MSETNX" => set_many_if_absent(pairs: KeyValues) -> bool, [DenyOom, StoresArgs];
    /// Stores several strings. Takes `NX`, `XX`, and `KEEPTTL` or a time with `JITTER`.
    "MSETEX" => set_many_with(pairs: CountedPairs) -> bool, [DenyOom, StoresArgs];
}

const SET: Event = Event(Class::String, "set");
const EXPIRE: Event = Event::generic("expire");

/// When a write goes ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition<'a> {
    Always,
    Absent,
    Present,
    Equal(&'a [u8]),
    Unequal(&'a [u8]),
    /// The key's lease has this token.
    Leased(u64),
}

impl<'a> Condition<'a> {
    const PRESENCE: &'static [(&'static str, Condition<'static>)] =
        &[("NX", Condition::Absent), ("XX", Condition::Present)];

    pub fn take_comparison(args: &mut Args<'a>) -> Result<Option<Self>> {
        if args.accept("IFDEQ") || args.accept("IFDNE") {
            return Err(Error::invalid("digests are not supported. Use IFEQ or IFNE"));
        }
        let compare = args.choose::<fn(_) -> _>(&[("IFEQ", Self::Equal), ("IFNE", Self::Unequal)]);
        compare.map(|compare| args.take().map(compare)).transpose()
    }

    pub fn accepts(self, value: Option<&[u8]>) -> bool {
        match self {
            Self::Always => true,
            Self::Absent | Self::Leased(_) => value.is_none(),
            Self::Present => value.is_some(),
            Self::Equal(wanted) => value == Some(wanted),
            Self::Unequal(unwanted) => value != Some(unwanted),
        }
    }

    #[inline]
    fn holds(self, tx: &mut Tx, key: Key<impl Writable>) -> Result<bool> {
        Ok(match self {
            Self::Always => true,
            Self::Absent | Self::Present => self.accepts(tx.entry(key).map(|_| &[][..])),
            Self::Equal(_) | Self::Unequal(_) => self.accepts(tx.read_string(key)?),
            Self::Leased(token) => tx.lease(&key).is_some_and(|lease| lease.token == token),
        })
    }

    /// An option may be repeated, but not contradicted.
    fn replace(&mut self, new: Self) -> Result<()> {
        let old = std::mem::replace(self, new);
        let agrees =
            old == Self::Always || std::mem::discriminant(&old) == std::mem::discriminant(&new);
        if agrees { Ok(()) } else { Err(Error::Syntax) }
    }
}

/// Stores a string, and logs that in a form that means the same at any later time.
#[inline]
pub fn set(tx: &mut Tx, key: Key<impl Writable>, value: &[u8], ttl: Ttl) {
    set_reporting(tx, key, value, ttl, [SET, EXPIRE]);
}

/// `events` are those of a key that gets a deadline, in their order.
#[inline]
fn set_reporting(tx: &mut Tx, key: Key<impl Writable>, value: &[u8], ttl: Ttl, events: [Event; 2]) {
    if matches!(ttl, Ttl::At(deadline_ms) if tx.is_past(deadline_ms)) {
        if tx.remove(key) {
            tx.log_as(&[b"DEL", &key]);
        }
        return;
    }
    tx.put(key, value, ttl, if matches!(ttl, Ttl::At(_)) { events[0] } else { SET });
    match ttl {
        Ttl::Clear => tx.log_as(&[b"SET", &key, value]),
        Ttl::Keep => tx.log_as(&[b"SET", &key, value, b"KEEPTTL"]),
        Ttl::At(deadline_ms) => {
            tx.notify(events[1], &key);
            if tx.is_logging() {
                tx.log_as(&[b"SET", &key, value, b"PXAT", &Text::int(deadline_ms)]);
            }
        }
    }
}

/// Stores a string if the condition holds, and says whether it did.
#[inline]
pub fn set_if(
    tx: &mut Tx,
    key: Key<impl Writable>,
    value: &[u8],
    condition: Condition,
    ttl: Ttl,
) -> Result<bool> {
    let holds = condition.holds(tx, key)?;
    if holds {
        set(tx, key, value, ttl);
    }
    Ok(holds)
}

fn set_command(
    tx: &mut Tx,
    key: Key<Write>,
    value: &[u8],
    mut options: Args,
    out: &mut Reply,
) -> Result<()> {
    let (mut condition, mut expiry, mut returns_old) =
        (Condition::Always, Expiry::default(), false);
    let mut comparison = Condition::Always;
    while !options.is_empty() {
        if let Some(new) = options.choose(Condition::PRESENCE) {
            // Redis takes `NX` and `XX` after a comparison, though not before one.
            if matches!(condition, Condition::Equal(_) | Condition::Unequal(_)) {
                comparison = std::mem::replace(&mut condition, Condition::Always);
            }
            condition.replace(new)?;
        } else if let Some(new) = Condition::take_comparison(&mut options)? {
            condition.replace(new)?;
        } else if options.accept("LEASE") {
            condition.replace(Condition::Leased(options.take::<i64>()?.cast_unsigned()))?;
        } else if options.accept("GET") {
            returns_old = true;
        } else {
            expiry.take(&mut options, "KEEPTTL")?;
        }
    }
    let ttl = expiry.plan(tx, "set", condition == Condition::Absent)?.draw(tx);
    if returns_old {
        out.value(tx.read::<Str>(key)?);
    }
    let stored = condition.holds(tx, key)? && set_if(tx, key, value, comparison, ttl)?;
    if !returns_old {
        out.value(stored.then_some(()));
    }
    Ok(())
}

fn set_if_absent(tx: &mut Tx, key: Key<Write>, value: &[u8]) -> Result<bool> {
    set_if(tx, key, value, Condition::Absent, Ttl::Clear)
}

fn set_for_seconds(tx: &mut Tx, key: Key<Write>, seconds: i64, value: &[u8]) -> Result<()> {
    let ttl = Plan::lasting(tx, (seconds, Unit::Seconds), None, false, "setex")?.draw(tx);
    set(tx, key, value, ttl);
    Ok(())
}

fn set_for_millis(tx: &mut Tx, key: Key<Write>, milliseconds: i64, value: &[u8]) -> Result<()> {
    let ttl = Plan::lasting(tx, (milliseconds, Unit::Millis), None, false, "psetex")?.draw(tx);
    set(tx, key, value, ttl);
    Ok(())
}

fn get_and_set(tx: &mut Tx, key: Key<Update>, value: &[u8], out: &mut Reply) -> Result<()> {
    out.value(tx.read::<Str>(key)?);
    set(tx, key, value, Ttl::Clear);
    Ok(())
}

fn set_many(tx: &mut Tx, pairs: KeyValues) -> Result<()> {
    set_all_if(tx, pairs.pairs("mset")?, Condition::Always, Plan::Clear).map(drop)
}

fn set_many_if_absent(tx: &mut Tx, pairs: KeyValues) -> Result<bool> {
    set_all_if(tx, pairs.pairs("msetnx")?, Condition::Absent, Plan::Clear)
}

fn set_many_with(tx: &mut Tx, CountedPairs(pairs, mut options): CountedPairs) -> Result<bool> {
    let (mut condition, mut expiry) = (Condition::Always, Expiry::default());
    while !options.is_empty() {
        match options.choose(Condition::PRESENCE) {
            Some(new) => condition.replace(new)?,
            None => expiry.take(&mut options, "KEEPTTL")?,
        }
    }
    let plan = expiry.plan(tx, "msetex", condition == Condition::Absent)?;
    set_all_if(tx, pairs.pairs("msetex")?, condition, plan)
}

fn set_all_if<'a>(
    tx: &mut Tx,
    pairs: impl Iterator<Item = (Key<'a, Write>, &'a [u8])> + Clone,
    condition: Condition,
    plan: Plan,
) -> Result<bool> {
    for (key, _) in pairs.clone() {
        if !condition.holds(tx, key)? {
            return Ok(false);
        }
    }
    for (key, value) in pairs {
        let ttl = plan.draw(tx);
        set_reporting(tx, key, value, ttl, [EXPIRE, SET]);
    }
    Ok(true)
}

/// A count, that many keys each with its value, and then options.
struct CountedPairs<'a>(KeyValues<'a>, Args<'a>);

impl<'a> Param<'a> for CountedPairs<'a> {
    const SHAPE: Shape =
        Shape::at_least(3).with_keys::<Write>(KeyShape::Found(|mut args, start, visit| {
            args.split_off(start);
            let pairs = args.take().map_or(0, |CountedPairs(pairs, _)| pairs.0.len() / 2);
            (0..pairs).for_each(|pair| visit(start + 1 + pair * 2, Write::RIGHTS));
        }));

    fn take(args: &mut Args<'a>) -> Result<Self> {
        let count =
            number::parse_int(args.take()?).filter(|count| (1..=i32::MAX.into()).contains(count));
        let count = count.ok_or_else(|| Error::invalid("invalid numkeys value"))?;
        let pairs = args.split_off(count as usize * 2);
        let pairs = pairs.ok_or_else(|| Error::invalid("wrong number of key-value pairs"))?;
        Ok(Self(KeyValues(pairs), args.take()?))
    }
}
