//! A thread-per-core cache and storage engine.

pub mod args;
pub mod commands;
mod db;
mod error;
pub mod exec;
pub mod memory;
pub mod persist;
pub mod pubsub;
pub mod rdb;
pub mod record;
pub mod reply;
pub mod script;
pub mod shard;
pub mod sys;
pub mod tx;
pub mod value;

pub use db::*;
pub use error::{Error, Result};
pub use persist::Fsync;
pub use shard::{Eviction, Settings};
pub use value::Kind;
