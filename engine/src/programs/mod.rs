//! The code of scripts and of libraries of functions, and the interpreters that hold it.
//!
//! Libraries are data: they are always kept, logged and saved. Running anything needs the cargo
//! feature `lua`.

mod libraries;
#[cfg(feature = "lua")]
pub mod lua;
mod shebang;

use parking_lot::Mutex;

pub(crate) use libraries::Conflict;
use libraries::Libraries;
pub use shebang::Flags;

/// An engine's scripts and libraries. Only the token's holder takes their locks.
#[derive(Default)]
pub struct Scripts {
    pub(crate) libraries: Mutex<Libraries>,
    #[cfg(feature = "lua")]
    pub(crate) cache: Mutex<lua::Cache>,
    #[cfg(feature = "lua")]
    pub(crate) status: lua::Status,
}

impl Scripts {
    /// The source of each library, for a snapshot. A script's host must not ask for it.
    pub fn sources(&self) -> Vec<Vec<u8>> {
        self.libraries.lock().iter().map(|library| library.source.clone()).collect()
    }
}
