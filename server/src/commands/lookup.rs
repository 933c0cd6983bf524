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

/// A name's first eight bytes, its length, and the number of arguments.
type Shape = (u64, usize, usize);

/// The latest two lookups. A processor predicts that they repeat, and need not wait for the table.
#[derive(Default)]
pub struct LastLookups([Option<(Shape, Found)>; 2]);

impl LastLookups {
    /// As [`Found::lookup`].
    #[inline(always)]
    pub fn lookup(&mut self, args: Args<'_>) -> Result<Found> {
        let (word, length) = args.first_word().unwrap_or_default();
        let shape = (word, length, args.len());
        match self.0 {
            [Some((last, found)), _] | [_, Some((last, found))] if last == shape => Ok(found),
            _ => Found::lookup(args).inspect(|found| {
                // A shape cannot tell longer names apart, or subcommands.
                let is_told = found.name().len() == length && length <= size_of::<u64>();
                self.0 = [is_told.then_some((shape, *found)), self.0[0]];
            }),
        }
    }
}
