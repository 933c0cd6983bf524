//! The operating system.

pub mod clock;
pub mod disk;
pub mod fork;
pub mod queue;
pub mod task;
