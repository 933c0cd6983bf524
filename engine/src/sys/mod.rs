//! The operating system.

pub mod clock;
pub mod cpu;
pub mod disk;
pub mod fork;
pub mod mapping;
pub mod queue;
pub mod task;
