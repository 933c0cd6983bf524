//! Options that several families share.

use std::ops::Range;

use super::prelude::*;

/// How a time of expiry is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Seconds from now.
    Seconds,
    /// Milliseconds from now.
    Millis,
    /// Unix time in seconds.
    AtSeconds,
    /// Unix time in milliseconds.
    AtMillis,
}

impl Unit {
    /// The options that introduce a time.
    pub const WORDS: &[(&str, Self)] = &[
        ("EX", Self::Seconds),
        ("PX", Self::Millis),
        ("EXAT", Self::AtSeconds),
        ("PXAT", Self::AtMillis),
    ];

    /// The Unix time in milliseconds that `time` means, or the error of the command `name`.
    /// A time before 1970 gives zero.
    pub fn deadline_ms(self, time: i64, now_ms: u64, name: &str) -> Result<u64> {
        let (scale, base_ms) = self.scale_and_base_ms(now_ms);
        let deadline_ms =
            time.checked_mul(scale as i64).and_then(|ms| ms.checked_add(base_ms as i64));
        deadline_ms.map(|ms| ms.max(0) as u64).ok_or_else(|| invalid_time(name))
    }

    /// The same, for a command that takes only a time above zero.
    pub fn positive_deadline_ms(self, time: i64, now_ms: u64, name: &str) -> Result<u64> {
        if time > 0 { self.deadline_ms(time, now_ms, name) } else { Err(invalid_time(name)) }
    }

    /// The lifetime that `deadline_ms`, given in this unit, has with the option `JITTER`. Without
    /// that, a relative time gets the database's jitter, unless it is a lock's, set with `NX`.
    #[inline]
    pub fn lifetime(
        self,
        tx: &Tx,
        deadline_ms: u64,
        jitter: Option<Jitter>,
        is_lock: bool,
    ) -> Lifetime {
        let (scale, base_ms) = self.scale_and_base_ms(1);
        match jitter {
            // A time in the past stays a way to delete.
            _ if deadline_ms <= tx.now_ms() => Lifetime { deadline_ms, jitter_ms: 0 },
            Some(Jitter(units)) => Lifetime { deadline_ms, jitter_ms: units.saturating_mul(scale) },
            None if base_ms == 0 || is_lock => Lifetime { deadline_ms, jitter_ms: 0 },
            None => tx.jittered(deadline_ms),
        }
    }

    /// How many milliseconds one unit has, and from when it counts.
    pub fn scale_and_base_ms(self, now_ms: u64) -> (u64, u64) {
        match self {
            Self::Seconds => (1000, now_ms),
            Self::Millis => (1, now_ms),
            Self::AtSeconds => (1000, 0),
            Self::AtMillis => (1, 0),
        }
    }
}

/// The most that chance adds to a time of expiry, in that time's unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jitter(pub u64);

impl Param<'_> for Jitter {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        let units = args.take::<i64>()?.try_into();
        units.map(Self).map_err(|_| Error::invalid("JITTER must not be negative"))
    }
}

/// The error of the command `name` for a time out of range.
pub fn invalid_time(name: &str) -> Error {
    Error::invalid(format!("invalid expire time in '{name}' command"))
}

/// Takes an integer of `least` or more. Anything else gets the one `complaint`.
pub fn take_count(args: &mut Args<'_>, least: i64, complaint: &str) -> Result<usize> {
    let count = number::parse_int(args.take()?).filter(|count| *count >= least);
    count.map(|count| count as usize).ok_or_else(|| Error::invalid(complaint))
}

/// A timeout that comes first, but whose faults Redis reports last.
pub struct LateTimeout(pub Result<Timeout>);

impl Param<'_> for LateTimeout {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        Ok(Self(args.take()))
    }
}

/// Where a scan goes on.
#[derive(Clone, Copy, Debug)]
pub struct Cursor(pub u64);

impl Param<'_> for Cursor {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        let text = str::from_utf8(args.take::<&[u8]>()?.trim_ascii_start()).ok();
        text.and_then(|text| if text == "-0" { Some(0) } else { text.parse().ok() })
            .map(Self)
            .ok_or_else(|| Error::invalid("invalid cursor"))
    }
}

/// The options of the `SCAN` family.
#[derive(Clone, Copy, Debug)]
pub struct Scan<'a> {
    /// The glob that names must match.
    pub pattern: Option<&'a [u8]>,
    /// About how many elements to look at.
    pub count: usize,
}

impl<'a> Scan<'a> {
    /// Reads `MATCH` and `COUNT`. `other` takes any other option, or returns false.
    pub fn parse(
        mut args: Args<'a>,
        mut other: impl FnMut(&mut Args<'a>) -> Result<bool>,
    ) -> Result<Self> {
        let mut scan = Self { pattern: None, count: 10 };
        while !args.is_empty() {
            if args.accept("MATCH") {
                scan.pattern = Some(args.take()?);
            } else if args.accept("COUNT") {
                let count = usize::try_from(args.take::<i64>()?).ok();
                scan.count = count.filter(|count| *count > 0).ok_or(Error::Syntax)?;
            } else if !other(&mut args)? {
                return Err(Error::Syntax);
            }
        }
        Ok(scan)
    }

    /// Whether a name is wanted.
    pub fn matches(&self, name: &[u8]) -> bool {
        self.pattern.is_none_or(|pattern| glob::matches(pattern, name))
    }

    /// Writes a scan's reply. `fill` writes the elements, and returns the next cursor and their number.
    pub fn reply(out: &mut Reply, fill: impl FnOnce(&mut Reply) -> (u64, usize)) {
        let mark = out.mark();
        let (cursor, elements) = fill(out);
        out.insert_at(mark, |out| {
            out.array(2);
            out.bulk(Text::int(cursor));
            out.array(elements);
        });
    }
}

/// The positions from `start` to `end` inclusive in a string of `length`. Negative ones count
/// from its end, and both are clamped to it.
pub fn clamped_range(start: i64, end: i64, length: usize) -> Range<usize> {
    let position = |index: i64| {
        if index < 0 {
            length.saturating_sub(index.unsigned_abs() as usize)
        } else {
            index as usize
        }
    };
    let range = position(start)..(position(end) + 1).min(length);
    if range.is_empty() || (end < start && start < 0) { 0..0 } else { range }
}
