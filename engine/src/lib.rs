//! A cache and storage engine to embed in a program on Linux, with Redis's data types.
//!
//! Start with [`Db`]. It is in memory by default, and persistent with [`Builder::persist`].
//!
//! ```
//! use std::time::Duration;
//! use evenkeel_engine::{Db, Eviction, Set};
//!
//! let db = Db::builder().max_memory_bytes(1 << 30).eviction(Eviction::AllKeysLfu).open()?;
//!
//! db.set_with("login:7", "ada", Set::new().ttl(Duration::from_secs(900)))?;
//! assert_eq!(db.with_value("login:7", |name| name.len())?, Some(3)); // no copy
//!
//! db.atomically(|tx| {
//!     tx.incr_by("stock", -1)?;
//!     tx.incr_by("sold", 1)
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An application needs only the items at this level, and [`persist`] to tune the log and
//! snapshots. The other modules are for *hosts*: thread-per-core programs, such as the `evenkeel`
//! server, that drive each shard themselves from [`Builder::open_hosted`].
//!
//! The crate's README is the guide: closures and panics, async, and what a snapshot costs.

pub mod args;
pub mod commands;
mod db;
mod error;
mod event;
pub mod exec;
pub mod persist;
mod programs;
pub mod pubsub;
pub mod reply;
pub mod script;
pub mod shard;
pub mod tx;
pub mod value;

// Public only for this project's tests, benchmarks and fuzzers.
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
pub mod rdb;
#[doc(hidden)]
pub mod record;
#[doc(hidden)]
pub mod sys;

pub use db::*;
pub use error::{Error, Result};
pub use persist::Fsync;
pub use shard::{Eviction, Rules, Settings};
pub use sys::clock::{Clock, ManualClock};
pub use value::{Kind, Limits};

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Guide;
