//! What can be learnt of scripts, and done to one, without the token.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Instant;

use parking_lot::Mutex;

use crate::args::Request;
use crate::error::{Error, Result};
use crate::programs::Scripts;
use crate::reply::Reply;

/// A script that has run for longer than the settings allow.
#[derive(Clone, Debug)]
pub struct Busy {
    /// Whether it is a library's function.
    pub is_function: bool,
    pub(crate) command: Request,
    pub(crate) read_only: bool,
    pub(crate) started: Instant,
    pub(crate) wrote: bool,
    pub(crate) killed: bool,
}

impl Busy {
    /// The error that other clients get.
    pub fn error(&self) -> Error {
        let kill = if self.is_function { "FUNCTION" } else { "SCRIPT" };
        Error::coded(format!(
            "BUSY Redis is busy running a script. You can only call {kill} KILL or SHUTDOWN NOSAVE."
        ))
    }
}

/// Figures for `INFO`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    /// Scripts in the cache.
    pub scripts: usize,
    /// Scripts that have made room for others.
    pub evicted_scripts: usize,
    /// The memory of the scripts' interpreter.
    pub script_bytes: usize,
    /// Libraries.
    pub libraries: usize,
    /// Their functions.
    pub functions: usize,
    /// The memory of their interpreters, when they were loaded.
    pub library_bytes: usize,
}

#[derive(Default)]
pub struct Status {
    /// The running script has lasted long enough that waiting for the token is unwise.
    pub(crate) is_slow: AtomicBool,
    pub(crate) busy: Mutex<Option<Busy>>,
    script_bytes: AtomicUsize,
    stats: Mutex<Stats>,
}

impl Status {
    #[inline]
    pub(crate) fn set_script_bytes(&self, bytes: usize) {
        self.script_bytes.store(bytes, Relaxed);
    }

    pub(super) fn set_scripts(&self, count: usize) {
        self.stats.lock().scripts = count;
    }

    pub(super) fn count_eviction(&self) {
        self.stats.lock().evicted_scripts += 1;
    }

    pub(super) fn set_libraries(&self, libraries: usize, functions: usize, library_bytes: usize) {
        let mut stats = self.stats.lock();
        *stats = Stats { libraries, functions, library_bytes, ..*stats };
    }
}

impl Scripts {
    /// Figures for `INFO`.
    pub fn stats(&self) -> Stats {
        Stats { script_bytes: self.status.script_bytes.load(Relaxed), ..*self.status.stats.lock() }
    }

    /// Whether a script is running that has lasted some milliseconds.
    #[inline]
    pub fn is_slow(&self) -> bool {
        self.status.is_slow.load(Relaxed)
    }

    /// The running script, if it has lasted too long and has not been killed.
    pub fn busy(&self) -> Option<Busy> {
        self.status.busy.lock().clone().filter(|busy| !busy.killed)
    }

    /// Stops the busy script, or the busy `function`, unless it has written.
    pub fn kill(&self, function: bool) -> Result<()> {
        match &mut *self.status.busy.lock() {
            None => Err(Error::coded("NOTBUSY No scripts in execution right now.")),
            Some(Busy { wrote: true, .. }) => Err(Error::coded(
                "UNKILLABLE Sorry the script already executed write commands against the dataset. \
                 You can either wait the script termination or kill the server in a hard way using \
                 the SHUTDOWN NOSAVE command.",
            )),
            Some(busy) if busy.is_function != function => Err(busy.error()),
            Some(busy) => {
                busy.killed = true;
                Ok(())
            }
        }
    }

    /// Writes the reply to `FUNCTION STATS`.
    pub fn write_function_stats(&self, out: &mut Reply) -> Result<()> {
        let (busy, stats) = (self.busy(), self.stats());
        out.map(2);
        out.bulk("running_script");
        match busy {
            None => out.null(),
            Some(busy) if !busy.is_function => return Err(busy.error()),
            Some(Busy { command, read_only, started, .. }) => {
                out.map(3);
                out.bulk("name");
                out.bulk(&command.args()[0]);
                out.bulk("command");
                let name: &[u8] = if read_only { b"fcall_ro" } else { b"fcall" };
                out.value([name].into_iter().chain(command.args().iter()).collect::<Vec<_>>());
                out.bulk("duration_ms");
                out.int(started.elapsed().as_millis());
            }
        }
        out.bulk("engines");
        out.map(1);
        out.bulk("LUA");
        out.map(2);
        out.bulk("libraries_count");
        out.int(stats.libraries);
        out.bulk("functions_count");
        out.int(stats.functions);
        Ok(())
    }
}
