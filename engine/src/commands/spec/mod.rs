//! How a command is declared, and all that derives from the declaration.

mod keys;
mod params;
mod table;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub use keys::{CountedKeys, KeyValues, Keys};
pub use params::{AtLeast, KeyFinder, KeyShape, Param, Shape, Take, Timeout};
pub use table::Table;

use crate::args::Args;
use crate::error::Result;
use crate::reply::Reply;
use crate::tx::{Rights, Tx};

/// The most commands that all tables together may have.
pub const MAX_COMMANDS: usize = 512;

/// Parses a command's arguments, which start after its name, runs it and writes its reply.
pub type Handler = for<'a> fn(&mut Tx<'_>, Args<'a>, &mut Reply) -> Result<()>;

/// A command's family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are Redis's groups")]
pub enum Group {
    Generic,
    String,
    Bitmap,
    HyperLogLog,
    List,
    Set,
    SortedSet,
    Geo,
    Hash,
    Stream,
    PubSub,
    Transactions,
    Scripting,
    Connection,
    Server,
}

/// What the parameters' types do not say about a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// It may change data, though it names no key to write.
    Writes,
    /// It is refused when memory is exhausted.
    DenyOom,
    /// It needs little more memory than its arguments have, though it is not `Fast`.
    StoresArgs,
    /// It takes constant or logarithmic time.
    Fast,
    /// Its time is bounded by its request and the strings that it names. All that are `Fast`, that
    /// add up shares, or that write strings have this flag.
    Brief,
    /// It may wait for a key.
    Blocking,
    /// It does so only with the option `BLOCK`.
    BlockOption,
    /// It may touch keys or shards that its arguments do not name.
    Borrows,
    /// Across shards it runs once for each key, and the replies are added up.
    SplitSum,
    /// Across shards it runs once for each key, and the replies' elements are joined.
    SplitArray,
    /// Across shards it runs once for each key, and replies `OK`.
    SplitOk,
    /// It looks up the argument after its key in a collection, which is worth prefetching.
    Member2,
    /// It looks up the second argument after its key, as `ZADD` does.
    Member3,
    /// It looks up every argument after its key, as `HMGET` does.
    Members,
    /// It is in the ACL category `dangerous`.
    Dangerous,
    /// It is for operators.
    Admin,
    /// Scripts may not call it.
    NoScript,
    /// It works before authentication.
    NoAuth,
    /// It works while data is being loaded.
    Loading,
    /// It may not be queued in `MULTI`.
    NoMulti,
    /// Inside `MULTI` it runs at once.
    Unqueued,
    /// A RESP2 subscriber may call it.
    WhileSubscribed,
}

/// A command. `H` is how it runs, which differs for the commands of a host.
#[derive(Debug)]
pub struct Command<H = Handler> {
    /// In capitals. A subcommand's is like `OBJECT|ENCODING`.
    pub name: &'static str,
    /// What it does, in one line.
    pub doc: &'static str,
    /// Its family.
    pub group: Group,
    /// Each parameter's name and shape.
    pub params: &'static [(&'static str, Shape)],
    /// How many arguments it takes, its name included; negative means at least that many.
    pub arity: i32,
    /// How many arguments its name takes: two for a subcommand.
    pub name_words: usize,
    /// Runs it.
    pub run: H,
    flags: u32,
    keys: KeyParams,
    /// Set once, by its table.
    number: AtomicUsize,
}

/// Where a command's keys are.
#[derive(Clone, Copy, Debug)]
struct KeyParams {
    /// The position of its key if it always has exactly one, and otherwise zero.
    only: usize,
    /// No parameter from this one on is a key.
    end: usize,
}

impl<H> Command<H> {
    /// Derives a command from its declaration.
    pub const fn new(
        (name, doc, group): (&'static str, &'static str, Group),
        params: &'static [(&'static str, Shape)],
        declared: &[Flag],
        run: H,
    ) -> Self {
        let (mut flags, mut name_words, mut index) = (0, 1, 0);
        while index < declared.len() {
            flags |= 1 << declared[index] as u32;
            index += 1;
        }
        index = 0;
        while index < name.len() {
            name_words += (name.as_bytes()[index] == b'|') as usize;
            index += 1;
        }
        let (mut least, mut exact, mut only_key, mut key_params) = (name_words, true, 0, 0);
        let mut key_params_end = 0;
        index = 0;
        while index < params.len() {
            let shape = &params[index].1;
            flags |= (shape.rights.writes as u32) << Flag::Writes as u32;
            if !matches!(shape.keys, KeyShape::None) {
                (key_params, key_params_end) = (key_params + 1, index + 1);
            }
            if matches!(shape.keys, KeyShape::One) {
                only_key = least;
            }
            least += shape.least;
            exact &= shape.exact;
            index += 1;
        }
        let writes_strings =
            matches!(group, Group::String) && flags >> Flag::Writes as u32 & 1 == 1;
        if writes_strings || flags & (1 << Flag::Fast as u32 | 1 << Flag::SplitSum as u32) != 0 {
            flags |= 1 << Flag::Brief as u32;
        }
        let arity = if exact { least as i32 } else { -(least as i32) };
        let keys =
            KeyParams { only: if key_params == 1 { only_key } else { 0 }, end: key_params_end };
        let (doc, number) = (doc.trim_ascii(), AtomicUsize::new(0));
        Self { name, doc, group, params, arity, name_words, run, flags, keys, number }
    }

    /// Its description alone, to list beside commands that run in another way.
    pub fn description(&self) -> Command<()> {
        let Self { name, doc, group, params, arity, name_words, flags, keys, .. } = *self;
        let number = self.number().into();
        Command { name, doc, group, params, arity, name_words, run: (), flags, keys, number }
    }

    /// A number below [`MAX_COMMANDS`] that no other command of any table has.
    #[inline(always)]
    pub fn number(&self) -> usize {
        self.number.load(Relaxed) % MAX_COMMANDS
    }

    fn draw_number(&self) {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let number = NEXT.fetch_add(1, Relaxed);
        assert!(number < MAX_COMMANDS, "there are more commands than MAX_COMMANDS");
        self.number.store(number, Relaxed);
    }

    /// Whether it has a flag. It has `Writes` also if any of its keys may be written.
    #[inline(always)]
    pub fn is(&self, flag: Flag) -> bool {
        self.flags >> flag as u32 & 1 == 1
    }

    /// Whether it takes that many arguments, its name included.
    #[inline]
    pub fn takes(&self, count: usize) -> bool {
        count == self.arity as usize
            || (self.arity < 0 && count >= self.arity.unsigned_abs() as usize)
    }

    /// Whether it may wait for a key when called with `args`.
    #[inline]
    pub fn may_block(&self, args: Args<'_>) -> bool {
        self.is(Flag::Blocking)
            && (!self.is(Flag::BlockOption)
                || args.iter().any(|word| word.eq_ignore_ascii_case(b"BLOCK")))
    }

    /// Whether any of its parameters may be a key.
    pub fn names_keys(&self) -> bool {
        self.keys.end > 0
    }

    /// The position of its key, if it always has exactly one.
    #[inline]
    pub fn only_key(&self) -> Option<usize> {
        Some(self.keys.only).filter(|position| *position > 0)
    }

    /// Visits the position of each key in a whole command. Malformed arguments name fewer keys.
    #[inline]
    pub fn for_each_key(&self, args: Args<'_>, mut visit: impl FnMut(usize, Rights)) {
        let mut position = self.name_words;
        let mut needed_later = self.arity.unsigned_abs() as usize - position;
        for (_, shape) in &self.params[..self.keys.end] {
            needed_later -= shape.least;
            position = shape.visit_keys(args, position, needed_later, &mut visit);
        }
    }
}

impl Command {
    /// Runs a whole command whose arity is right, logs it, and writes its reply or its error.
    /// False if it failed.
    #[inline(always)]
    pub fn execute(&self, tx: &mut Tx<'_>, args: Args<'_>, out: &mut Reply) -> bool {
        let mut params = args;
        params.split_off(self.name_words);
        tx.command(args.iter(), |tx| out.attempt(|out| (self.run)(tx, params, out)))
    }
}

/// Declares a family's commands, as the `COMMANDS` of the module.
///
/// A function takes `tx` and then its parameters. If the line names no return type, it also
/// takes `out: &mut Reply` last, and returns `Result<()>`. Commands that share a function
/// tell it apart by a value in brackets, as in `push[End::Left]`, which it takes after `tx`.
macro_rules! commands {
    ($group:ident; $(
        #[doc = $doc:literal]
        $name:literal => $function:ident $([$variant:expr])? ($($param:ident: $type:ty),*) $(-> $returns:ty)?, [$($flag:ident),*];
    )*) => {
        pub(in $crate::commands) static COMMANDS: &[$crate::commands::spec::Command] = &DECLARED;
        static DECLARED: [$crate::commands::spec::Command; [$($name),*].len()] = [$(
            $crate::commands::spec::Command::new(
                ($name, $doc, $crate::commands::spec::Group::$group),
                &[$((stringify!($param), <$type as $crate::commands::spec::Param>::SHAPE)),*],
                &[$($crate::commands::spec::Flag::$flag),*],
                |tx, #[allow(unused_mut)] mut args, out| {
                    $(let $param: $type = $crate::commands::spec::Param::take(&mut args)?;)*
                    args.finish()?;
                    commands!(@call $function(tx $(, $variant)? $(, $param)*) out $(-> $returns)?)
                },
            )
        ),*];
    };
    (@call $function:ident($($argument:expr),*) $out:ident) => {
        $function($($argument,)* $out)
    };
    (@call $function:ident($($argument:expr),*) $out:ident -> $returns:ty) => {
        $function($($argument),*).map(|value: $returns| $out.value(value))
    };
}

pub(crate) use commands;
