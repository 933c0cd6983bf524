//! Lua as Redis has it.

mod api;
pub mod cache;
mod convert;
mod fault;
mod functions;
mod interpreter;
mod json;
mod status;

use std::borrow::Cow;

pub use cache::Cache;
pub use functions::{Compiled, Directory};
pub use status::{Busy, Stats, Status};

use super::{Flags, Scripts};
use crate::args::Args;
use crate::error::Result;
use crate::reply::{Protocol, Reply};
use crate::shard::Settings;

/// A running script's way to the data.
pub trait Calls {
    /// Starts loading the items of the keys that the script declares.
    fn prefetch(&mut self);

    /// Runs a command. An error is either returned or written.
    fn call(&mut self, args: Args<'_>, out: &mut Reply) -> Result<()>;

    /// Whether the client has the right to run a command.
    fn permits(&mut self, args: Args<'_>) -> Result<bool>;

    /// Keeps the time. An error means that the script has been killed.
    fn tick(&mut self) -> Result<()>;

    /// The protocol of the replies that the script gets.
    fn protocol(&mut self) -> &mut Protocol;
}

pub fn memory_limit_bytes(settings: &Settings) -> usize {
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
