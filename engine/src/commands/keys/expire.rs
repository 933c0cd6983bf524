//! Keys' deadlines.

use crate::commands::options::{Jitter, Unit};
use crate::commands::prelude::*;

commands! { Generic;
    /// Makes a key expire in so many seconds. Takes `NX`, `XX`, `GT`, `LT` and `JITTER`.
    "EXPIRE" => in_seconds(key: Key<Write>, seconds: &[u8], options: Options) -> bool, [Fast];
    /// Makes a key expire in so many milliseconds.
    "PEXPIRE" => in_millis(key: Key<Write>, milliseconds: &[u8], options: Options) -> bool, [Fast];
    /// Makes a key expire at a Unix time in seconds.
    "EXPIREAT" => at_seconds(key: Key<Write>, time: &[u8], options: Options) -> bool, [Fast];
    /// Makes a key expire at a Unix time in milliseconds.
    "PEXPIREAT" => at_millis(key: Key<Write>, time: &[u8], options: Options) -> bool, [Fast];
    /// Clears a key's deadline.
    "PERSIST" => persist(key: Key<Write>) -> bool, [Fast];
    /// Returns the seconds that a key has left: -1 without a deadline, -2 without the key.
    "TTL" => seconds_left(key: Key<Read>) -> i64, [Fast];
    /// Returns the milliseconds that a key has left.
    "PTTL" => millis_left(key: Key<Read>) -> i64, [Fast];
    /// Returns a key's deadline as a Unix time in seconds.
    "EXPIRETIME" => deadline_seconds(key: Key<Read>) -> i64, [Fast];
    /// Returns a key's deadline as a Unix time in milliseconds.
    "PEXPIRETIME" => deadline_millis(key: Key<Read>) -> i64, [Fast];
}

/// When a new deadline is set. No deadline counts as later than any.
#[derive(Clone, Copy, Debug, Default)]
pub struct Condition {
    if_none: bool,
    if_any: bool,
    if_later: bool,
    if_sooner: bool,
}

impl Condition {
    /// Whether the deadline `old_ms` may become `new_ms`.
    pub fn allows(self, old_ms: Option<u64>, new_ms: u64) -> bool {
        let Some(old_ms) = old_ms else { return !self.if_any && !self.if_later };
        !self.if_none && (!self.if_later || new_ms > old_ms) && (!self.if_sooner || new_ms < old_ms)
    }

    /// How many different options it has.
    pub fn options(self) -> usize {
        [self.if_none, self.if_any, self.if_later, self.if_sooner].map(usize::from).iter().sum()
    }

    /// Takes one of `NX`, `XX`, `GT` and `LT`, if that is next.
    pub fn accept(&mut self, args: &mut Args) -> bool {
        let Self { if_none, if_any, if_later, if_sooner } = self;
        let options = [("NX", if_none), ("XX", if_any), ("GT", if_later), ("LT", if_sooner)];
        options
            .into_iter()
            .find(|(word, _)| args.accept(word))
            .map(|(_, flag)| *flag = true)
            .is_some()
    }
}

struct Options(Condition, Option<Jitter>);

impl Param<'_> for Options {
    const SHAPE: Shape = Shape::at_least(0);

    fn take(args: &mut Args<'_>) -> Result<Self> {
        let (mut condition, mut jitter) = (Condition::default(), None);
        loop {
            if args.accept("JITTER") {
                jitter = Some(args.take()?);
            } else if !condition.accept(args) {
                break;
            }
        }
        if let Some(other) = args.pop() {
            Err(Error::invalid(format!("Unsupported option {}", String::from_utf8_lossy(other))))
        } else if condition.if_none
            && (condition.if_any || condition.if_later || condition.if_sooner)
        {
            Err(Error::invalid("NX and XX, GT or LT options at the same time are not compatible"))
        } else if condition.if_later && condition.if_sooner {
            Err(Error::invalid("GT and LT options at the same time are not compatible"))
        } else {
            Ok(Self(condition, jitter))
        }
    }
}

fn in_seconds(tx: &mut Tx, key: Key<Write>, time: &[u8], options: Options) -> Result<bool> {
    expire_with(tx, key, (time, Unit::Seconds), options, "expire")
}

fn in_millis(tx: &mut Tx, key: Key<Write>, time: &[u8], options: Options) -> Result<bool> {
    expire_with(tx, key, (time, Unit::Millis), options, "pexpire")
}

fn at_seconds(tx: &mut Tx, key: Key<Write>, time: &[u8], options: Options) -> Result<bool> {
    expire_with(tx, key, (time, Unit::AtSeconds), options, "expireat")
}

fn at_millis(tx: &mut Tx, key: Key<Write>, time: &[u8], options: Options) -> Result<bool> {
    expire_with(tx, key, (time, Unit::AtMillis), options, "pexpireat")
}

fn expire_with(
    tx: &mut Tx,
    key: Key<Write>,
    (time, unit): (&[u8], Unit),
    Options(condition, jitter): Options,
    name: &str,
) -> Result<bool> {
    let time = number::parse_int(time).ok_or(Error::NotInteger)?;
    let deadline_ms = unit.deadline_ms(time, tx.now_ms(), name)?;
    let deadline_ms = tx.draw(unit.lifetime(tx, deadline_ms, jitter, condition.if_none));
    expire(tx, key, deadline_ms, condition)
}

pub fn expire(
    tx: &mut Tx,
    key: Key<Write>,
    deadline_ms: u64,
    condition: Condition,
) -> Result<bool> {
    let allowed =
        tx.inspect(key).is_some_and(|entry| condition.allows(entry.deadline_ms, deadline_ms));
    if allowed {
        set_deadline(tx, key, deadline_ms);
    }
    Ok(allowed)
}

/// Sets the deadline of a key that exists, and logs that in a form that means the same later.
pub fn set_deadline(tx: &mut Tx, key: Key<impl Writable>, deadline_ms: u64) {
    if tx.is_past(deadline_ms) {
        tx.remove(key);
        tx.log_as(&[b"DEL", &key]);
    } else {
        tx.set_deadline(key, Some(deadline_ms));
        tx.log_as(&[b"PEXPIREAT", &key, &Text::int(deadline_ms)]);
    }
}

pub fn persist(tx: &mut Tx, key: Key<impl Writable>) -> Result<bool> {
    Ok(tx.inspect(key).is_some_and(|entry| entry.deadline_ms.is_some())
        && tx.set_deadline(key, None))
}

fn seconds_left(tx: &mut Tx, key: Key<Read>) -> Result<i64> {
    deadline(tx, key, Unit::Seconds)
}

fn millis_left(tx: &mut Tx, key: Key<Read>) -> Result<i64> {
    deadline(tx, key, Unit::Millis)
}

fn deadline_seconds(tx: &mut Tx, key: Key<Read>) -> Result<i64> {
    deadline(tx, key, Unit::AtSeconds)
}

fn deadline_millis(tx: &mut Tx, key: Key<Read>) -> Result<i64> {
    deadline(tx, key, Unit::AtMillis)
}

fn deadline(tx: &mut Tx, key: Key<Read>, unit: Unit) -> Result<i64> {
    let (scale, base_ms) = unit.scale_and_base_ms(tx.now_ms());
    Ok(match tx.inspect(key).map(|entry| entry.deadline_ms) {
        None => -2,
        Some(None) => -1,
        Some(Some(deadline_ms)) => {
            ((deadline_ms.saturating_sub(base_ms) + scale / 2) / scale) as i64
        }
    })
}
