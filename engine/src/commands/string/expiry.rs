//! What the options of `SET` and its relatives say about the deadline.

use crate::commands::options::{Jitter, Unit};
use crate::commands::prelude::*;

#[derive(Clone, Copy, Debug, Default)]
enum Said<'a> {
    #[default]
    Nothing,
    /// `KEEPTTL` or `PERSIST`, whichever the command takes.
    Word,
    Time(Unit, &'a [u8]),
}

/// The options, as they are read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expiry<'a> {
    said: Said<'a>,
    jitter: Option<Jitter>,
}

impl<'a> Expiry<'a> {
    /// Takes a time, `JITTER` or `word`. An option may be repeated, but not contradicted.
    pub fn take(&mut self, args: &mut Args<'a>, word: &str) -> Result<()> {
        match (args.choose(Unit::WORDS), self.said) {
            (Some(unit), Said::Nothing) => self.said = Said::Time(unit, args.take()?),
            (Some(unit), Said::Time(same, _)) if unit == same => {
                self.said = Said::Time(unit, args.take()?)
            }
            (None, Said::Nothing | Said::Word) if args.accept(word) => self.said = Said::Word,
            (None, _) if args.accept("JITTER") => self.jitter = Some(args.take()?),
            _ => return Err(Error::Syntax),
        }
        Ok(())
    }

    /// Checks them for the command `name`.
    #[inline]
    pub fn plan(self, tx: &Tx, name: &str, is_lock: bool) -> Result<Plan> {
        match self.said {
            Said::Time(unit, time) => {
                let time = number::parse_int(time).ok_or(Error::NotInteger)?;
                Plan::lasting(tx, (time, unit), self.jitter, is_lock, name)
            }
            _ if self.jitter.is_some() => Err(Error::invalid("JITTER needs EX, PX, EXAT or PXAT")),
            Said::Word => Ok(Plan::Keep),
            Said::Nothing => Ok(Plan::Clear),
        }
    }
}

/// A [`Ttl`] whose deadline is yet to be drawn for each key.
#[derive(Clone, Copy, Debug)]
pub enum Plan {
    Keep,
    Clear,
    Lasting(Lifetime),
}

impl Plan {
    pub fn lasting(
        tx: &Tx,
        (time, unit): (i64, Unit),
        jitter: Option<Jitter>,
        is_lock: bool,
        name: &str,
    ) -> Result<Self> {
        let deadline_ms = unit.positive_deadline_ms(time, tx.now_ms(), name)?;
        Ok(Self::Lasting(unit.lifetime(tx, deadline_ms, jitter, is_lock)))
    }

    #[inline]
    pub fn draw(self, tx: &mut Tx) -> Ttl {
        match self {
            Self::Keep => Ttl::Keep,
            Self::Clear => Ttl::Clear,
            Self::Lasting(lifetime) => Ttl::At(tx.draw(lifetime)),
        }
    }
}
