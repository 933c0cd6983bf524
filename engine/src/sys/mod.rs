//! The operating system.

pub mod clock;
pub(crate) mod courtesy;
pub(crate) mod cpu;
pub mod disk;
pub mod fork;
pub(crate) mod framing;
#[cfg(feature = "lua")]
pub(crate) mod lua;
pub(crate) mod mapping;
pub mod ones;
pub mod queue;
pub(crate) mod task;
pub(crate) mod ticks;
