//! The arguments of the commands that name their fields after `FIELDS` and a count.

use crate::commands::options::{Unit, invalid_time};
use crate::commands::prelude::*;

/// The latest deadline that Redis can keep for a field, and so can load from a snapshot.
const MAX_DEADLINE_MS: u64 = (1 << 46) - 1;

/// Reads a time, and gives the deadline that it means to the command `name`.
/// One that is too late is an error, unless it `clamps`: Valkey takes those, and sends them to replicas.
pub fn deadline_ms(time: &[u8], unit: Unit, now_ms: u64, name: &str, clamps: bool) -> Result<u64> {
    let time = number::parse_int(time).ok_or(Error::NotInteger)?;
    if time < 0 {
        return Err(Error::invalid("invalid expire time, must be >= 0"));
    }
    let deadline_ms = unit.deadline_ms(time, now_ms, name)?;
    if deadline_ms > MAX_DEADLINE_MS && !clamps {
        return Err(invalid_time(name));
    }
    Ok(deadline_ms.min(MAX_DEADLINE_MS))
}

/// The fields of a command that has no options.
pub fn parse_alone(mut args: Args<'_>) -> Result<Args<'_>> {
    if !args.accept("FIELDS") {
        return Err(Error::invalid(
            "Mandatory argument FIELDS is missing or not at the right position",
        ));
    }
    match number::parse_int(args.take()?) {
        Some(count @ 1..) if count as usize == args.len() => Ok(args),
        Some(1..) => {
            Err(Error::invalid("The `numfields` parameter must match the number of arguments"))
        }
        _ => Err(Error::invalid("Number of fields must be a positive integer")),
    }
}

/// How a command with options lists its fields. Redis words the errors of each in its own way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// `HEXPIRE` and its like.
    Expire,
    /// `HGETEX`.
    Get,
    /// `HSETEX`, where a value follows each field.
    Set,
}

impl Dialect {
    /// The fields of a command whose options may come before or after them.
    /// `option` takes one off the front, or returns false.
    pub fn parse<'a>(
        self,
        mut args: Args<'a>,
        mut option: impl FnMut(&mut Args<'a>) -> Result<bool>,
    ) -> Result<Args<'a>> {
        let mut fields = None;
        while let Some(word) = args.get(0) {
            if args.accept("FIELDS") {
                if fields.is_some() {
                    return Err(Error::invalid("FIELDS keyword specified multiple times"));
                }
                fields = Some(self.take_fields(&mut args)?);
            } else if !option(&mut args)? {
                // Redis quotes a word only up to its first zero byte.
                let word = word.split(|&byte| byte == 0).next().unwrap_or_default();
                return Err(Error::invalid(format!(
                    "unknown argument: {}",
                    String::from_utf8_lossy(word)
                )));
            }
        }
        fields.ok_or_else(|| Error::invalid("missing FIELDS argument"))
    }

    fn take_fields<'a>(self, args: &mut Args<'a>) -> Result<Args<'a>> {
        match (self, args.len()) {
            (Self::Expire, ..2) => {
                return Err(Error::invalid(
                    "FIELDS requires at least numfields and one field argument",
                ));
            }
            (Self::Get, 0) => return Err(Error::arity("hgetex")),
            (Self::Set, 0) => return Err(Error::arity("hsetex")),
            _ => {}
        }
        let Some(count @ 1..=0x7fff_ffff) = number::parse_int(args.take()?) else {
            return Err(Error::invalid(match self {
                Self::Expire => "Parameter `numFields` should be greater than 0",
                Self::Get | Self::Set => "invalid number of fields",
            }));
        };
        let words = count as usize * if self == Self::Set { 2 } else { 1 };
        args.split_off(words).ok_or_else(|| Error::invalid("wrong number of arguments"))
    }
}
