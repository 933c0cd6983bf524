//! The engine's core, driven through the interface that hosts use.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod host;
mod memory;
mod model;
