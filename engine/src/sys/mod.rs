//! The operating system.

pub mod clock;
pub mod cpu;
pub mod disk;
pub mod fork;
#[cfg(feature = "lua")]
pub(crate) mod lua;
pub mod mapping;
pub mod queue;
pub mod task;
