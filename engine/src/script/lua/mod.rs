//! Running Lua as Redis does.

mod api;
mod cache;
mod caller;
mod convert;
mod fault;
mod functions;
mod interpreter;
mod json;
mod status;

use std::borrow::Cow;

pub use cache::Cache;
use caller::Caller;
pub use caller::callable;
pub use functions::{Compiled, Directory};
pub use status::{Busy, Stats, Status};

use super::{Flags, Scripts};
use crate::args::Args;
use crate::commands::spec::Command;
use crate::error::{Error, Result};
use crate::exec::Session;
use crate::reply::Reply;
use crate::shard::Settings;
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
    /// None if the host does not have it either. Its lookup goes through [`callable`], and it must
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
    /// once it is [`Busy`].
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

fn memory_limit_bytes(settings: &Settings) -> usize {
    const LEAST_BYTES: usize = 64 << 20;
    const MOST_BYTES: usize = 1 << 30;
    match (settings.scripts.memory_bytes, settings.max_memory_bytes) {
        (0, 0) => MOST_BYTES,
        (0, data_bytes) => (data_bytes / 4).clamp(LEAST_BYTES, MOST_BYTES),
        // An interpreter that is itself over its limit could run nothing.
        (chosen_bytes, _) => chosen_bytes.max(1 << 20),
    }
}

fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

impl Scripts {
    /// Compiles and caches a script until the next flush, and returns its SHA-1.
    pub(crate) fn load(&self, source: &[u8], settings: &Settings) -> Result<cache::Digest> {
        self.cache.lock().add(source, true, &self.status, memory_limit_bytes(settings))
    }

    pub(crate) fn flush(&self) {
        *self.cache.lock() = Cache::default();
        self.status.set_scripts(0);
        self.status.set_script_bytes(0);
    }
}
