//! What outlives the process: the log, snapshots, and recovery from both.
//!
//! `docs/durability.md` states the promises, and `docs/formats.md` the bytes.

pub mod check;
mod error;
mod handle;
pub mod import;
mod keeper;
mod limits;
mod link;
#[doc(hidden)]
pub mod log;
mod open;
mod recovery;
mod settings;
mod site;
#[doc(hidden)]
pub mod snapshot;
pub(crate) mod store;
mod threads;

pub use error::{Error, Result};
pub use handle::{FinalSave, Persistence, Status};
#[cfg(test)]
pub(crate) use keeper::Keeper;
pub use keeper::{Callback, Purpose, Request, Runs, SnapshotStatus};
pub use link::{AUX_NAME, Base, Link};
pub use log::writer::LogStatus;
pub use open::{Opening, Setup};
pub use recovery::Progress;
pub use settings::{DEFAULT_LOG_DIR, Files, Fsync, Policy, SavePoint};

/// Whether a new write may begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Yes.
    Go,
    /// Later.
    Wait,
    /// No.
    Refuse,
}
