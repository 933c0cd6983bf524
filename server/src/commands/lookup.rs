//! Finding a request's command, in the engine's table or the server's.

use evenkeel_engine::args::Args;
use evenkeel_engine::commands::TABLE;
use evenkeel_engine::commands::spec::{Command, Flag};
use evenkeel_engine::{Error, Result};

use super::{BUILTINS, Builtin};

/// A command of the engine's or of the server's.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Found {
    Data(&'static Command),
    Builtin(&'static Builtin),
}

impl Found {
    /// The command that `args` call, if it exists and their number is right.
    #[inline]
    pub fn lookup(args: Args<'_>) -> Result<Self> {
        match TABLE.lookup(args) {
            Some(command) => command.map(Self::Data),
            None => match BUILTINS.lookup(args) {
                Some(builtin) => builtin.map(Self::Builtin),
                None => Err(Error::unknown_command(args)),
            },
        }
    }

    /// Its name, in capitals.
    #[inline]
    pub fn name(self) -> &'static str {
        match self {
            Self::Data(command) => command.name,
            Self::Builtin(builtin) => builtin.name,
        }
    }

    /// Whether it has a flag.
    #[inline]
    pub fn is(self, flag: Flag) -> bool {
        match self {
            Self::Data(command) => command.is(flag),
            Self::Builtin(builtin) => builtin.is(flag),
        }
    }
}

/// A name's first eight bytes, its last eight if it is longer, its length, and the number of arguments.
type Shape = (u64, u64, u32, u32);

/// The latest lookups, enough for a short transaction. A processor predicts that they repeat, and
/// need not wait for the table.
#[derive(Default)]
pub struct LastLookups([Option<(Shape, Found)>; 4]);

impl LastLookups {
    /// As [`Found::lookup`].
    #[inline(always)]
    pub fn lookup(&mut self, args: &Args<'_>) -> Result<Found> {
        let (first, length) = args.first_word().unwrap_or_default();
        let last = if length > size_of::<u64>() { args[0].last_chunk() } else { None };
        let last = last.copied().map_or(0, u64::from_le_bytes);
        let shape = (first, last, length as u32, args.len() as u32);
        match self.0.iter().flatten().find(|(known, _)| *known == shape) {
            Some((_, found)) => Ok(*found),
            None => self.learn(shape, args),
        }
    }

    #[inline(never)]
    fn learn(&mut self, shape: Shape, args: &Args<'_>) -> Result<Found> {
        let found = Found::lookup(*args)?;
        // A shape cannot tell longer names apart, or subcommands.
        if found.name().len() == args[0].len() && args[0].len() <= 2 * size_of::<u64>() {
            let [first, second, third, _] = self.0;
            self.0 = [Some((shape, found)), first, second, third];
        }
        Ok(found)
    }
}
