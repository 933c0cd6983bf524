//! From a request to the script that it names.

use super::caller::Caller;
use crate::args::Args;
use crate::commands::spec::Command;
use crate::error::{Error, Result};
use crate::exec::Session;
use crate::programs::lua::{cache, memory_limit_bytes};
use crate::reply::Reply;
use crate::value::number;

/// What is to be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// A script, given as source.
    Source,
    /// A cached script, given as its SHA-1.
    Digest,
    /// A library's function, given by name.
    Function,
}

/// One `EVAL`, `EVALSHA` or `FCALL`.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// What the first argument is.
    pub program: Program,
    /// Whether it is the `_RO` form.
    pub read_only: bool,
    /// The database that it starts in.
    pub db: usize,
    /// What follows the command's name: the program, the number of keys, the keys, other arguments.
    pub args: Args<'a>,
}

/// Sees every call that a script makes. The defaults allow all of the engine's commands, and add none.
#[allow(unused_variables, reason = "the names document the defaults' parameters")]
pub trait Host {
    /// Whether an engine command may run. The script gets the error if not.
    fn admit(&mut self, db: usize, command: &'static Command, args: Args<'_>) -> Result<()> {
        Ok(())
    }

    /// Runs a command that the engine does not have, and may select another database.
    /// None if the host does not have it either. Its lookup goes through [`callable`](super::callable), and it must
    /// not run scripts or read their sources.
    fn call(
        &mut self,
        session: &mut Session<'_>,
        db: &mut usize,
        args: Args<'_>,
        out: &mut Reply,
    ) -> Option<Result<()>> {
        None
    }

    /// Whether the client has the right to run a command, for `redis.acl_check_cmd`.
    /// The error is that of its lookup.
    fn permits(&mut self, db: usize, args: Args<'_>) -> Result<bool> {
        crate::commands::lookup(args).map(|_| true)
    }

    /// Called every few milliseconds while a script lasts, so that the host can answer others
    /// once it is [`Busy`](super::Busy).
    fn while_slow(&mut self) {}
}

/// Runs a script or a function, atomically, and writes its reply. After an error, whatever it has
/// written is to be dropped.
///
/// Lua nests up to 200 C calls, which need 4 MiB of the thread's stack.
pub fn run(
    session: &mut Session<'_>,
    host: &mut dyn Host,
    call: Call<'_>,
    out: &mut Reply,
) -> Result<()> {
    session.common().bans.check(false)?;
    let (scripts, mut values) = (&session.common().scripts, call.args);
    let head = values.split_off(2).ok_or(Error::Syntax)?;
    let memory_bytes = memory_limit_bytes(session.settings());
    if call.program == Program::Function {
        let mut libraries = scripts.libraries.lock();
        let (interpreter, function) = libraries.function(&head[0])?;
        let keys = take_keys(&head[1], &mut values, Some("Bad number of keys provided"))?;
        let expected = session.tx(call.db).expect_keys(keys);
        let mut caller = Caller::new(session, host, call, &expected, Some(function.flags))?;
        let name = function.name.as_bytes();
        interpreter.run(function.code, name, [keys, values], &mut caller, memory_bytes, out)
    } else {
        let keys = take_keys(&head[1], &mut values, None)?;
        let expected = session.tx(call.db).expect_keys(keys);
        let mut cache = scripts.cache.lock();
        let digest = match call.program {
            Program::Source => cache.add(&head[0], false, &scripts.status, memory_bytes)?,
            _ => cache::parse_digest(&head[0]).ok_or_else(cache::no_script)?,
        };
        let (interpreter, script) = cache.script(&digest)?;
        let mut caller = Caller::new(session, host, call, &expected, script.flags)?;
        let result =
            interpreter.run(script.code, &digest, [keys, values], &mut caller, memory_bytes, out);
        scripts.status.set_script_bytes(interpreter.used_bytes());
        result
    }
}

fn take_keys<'a>(count: &[u8], values: &mut Args<'a>, bad_count: Option<&str>) -> Result<Args<'a>> {
    let count = number::parse_int(count);
    let count = count.ok_or_else(|| bad_count.map_or(Error::NotInteger, Error::invalid))?;
    let count = count.try_into().map_err(|_| Error::invalid("Number of keys can't be negative"))?;
    let too_many = || Error::invalid("Number of keys can't be greater than number of args");
    values.split_off(count).ok_or_else(too_many)
}
