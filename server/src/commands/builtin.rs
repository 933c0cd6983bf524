//! The commands that the server runs itself, and the macro that declares them.

use std::sync::Arc;
use std::time::Duration;

use evenkeel_engine::args::Args;
use evenkeel_engine::commands::spec::{Command, Shape};
use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::value::number::parse_int;
use evenkeel_engine::{Error, Result};

use crate::client::{Client, Deferred};
use crate::server::Server;

/// One use of a command.
pub struct Call<'a> {
    /// What all threads share.
    pub server: &'a Arc<Server>,
    /// Who sent it.
    pub client: &'a mut Client,
    /// Its arguments after the name and any subcommand. Their number fits its arity.
    pub args: Args<'a>,
    /// Whether EXEC runs it, so that it must answer at once.
    pub in_exec: bool,
}

impl Call<'_> {
    /// Takes the next argument.
    pub fn word(&mut self) -> Result<&[u8]> {
        self.args.pop().ok_or(Error::Syntax)
    }

    /// Takes the next argument as an integer.
    pub fn int(&mut self) -> Result<i64> {
        parse_int(self.word()?).ok_or(Error::NotInteger)
    }

    /// Runs a command of a transaction or a script. The arguments still start with its name.
    pub(super) fn run_nested(
        &mut self,
        builtin: &Builtin,
        in_script: bool,
        session: &mut Session,
        out: &mut Reply,
    ) -> Result<()> {
        let whole = (builtin, self.args);
        self.args.split_off(builtin.name_words);
        crate::observe::builtin(whole, in_script, self, out, |call, out| match builtin.run {
            Run::Local(run) => run(call, out),
            Run::Exclusive(run) => run(call, session, out),
        })
    }

    /// Makes the client wait for an answer from any thread. The command then writes no reply.
    /// Inside EXEC it cannot wait, and gets `None`.
    pub fn defer(&mut self) -> Option<Deferred> {
        (!self.in_exec).then(|| self.client.defer(Duration::ZERO, None))
    }

    /// As [`Self::defer`], but `on_timeout` answers after `timeout` (zero is never), or at
    /// CLIENT UNBLOCK.
    pub fn defer_for(
        &mut self,
        timeout: Duration,
        on_timeout: impl FnOnce(&mut Reply) + Send + 'static,
    ) -> Option<Deferred> {
        (!self.in_exec).then(|| self.client.defer(timeout, Some(Box::new(on_timeout))))
    }
}

/// How a command runs. An error replaces whatever it wrote.
#[derive(Clone, Copy)]
pub enum Run {
    /// At once, on its client's state. Commands before it may not have run yet.
    Local(fn(&mut Call<'_>, &mut Reply) -> Result<()>),
    /// Under the token: after its client's earlier commands, and alone.
    Exclusive(fn(&mut Call<'_>, &mut Session<'_>, &mut Reply) -> Result<()>),
}

/// A command of the server's.
pub type Builtin = Command<Run>;

/// A parameter of one argument.
pub const ONE: Shape = Shape::exactly(1);
/// A parameter of one argument or more.
pub const SOME: Shape = Shape::at_least(1);
/// A parameter of any number of arguments.
pub const ANY: Shape = Shape::at_least(0);

/// Declares a file's commands as its `BUILTINS`, which `commands/mod.rs` lists.
///
/// ```text
/// builtins! { Group;
///     /// Description.
///     "NAME"(parameter: ONE, options: ANY) => Local(function), [Flag, ...];
/// }
/// ```
macro_rules! builtins {
    ($group:ident; $(
        $(#[doc = $doc:literal])+
        $name:literal($($param:ident: $shape:expr),*) => $run:ident($function:expr), [$($flag:ident),*];
    )+) => {
        pub(super) static BUILTINS: &[$crate::commands::Builtin] = &DECLARED;
        static DECLARED: [$crate::commands::Builtin; [$($name),+].len()] = [$($crate::commands::Builtin::new(
            ($name, concat!($($doc),+), evenkeel_engine::commands::spec::Group::$group),
            &[$((stringify!($param), $shape)),*],
            &[$(evenkeel_engine::commands::spec::Flag::$flag),*],
            $crate::commands::Run::$run($function),
        )),+];
    };
}

pub(super) use builtins;

/// A client's word, cut short and made printable for an error's text.
pub fn shown(word: &[u8]) -> String {
    let text = String::from_utf8_lossy(&word[..word.len().min(128)]);
    text.replace(char::is_control, " ")
}
