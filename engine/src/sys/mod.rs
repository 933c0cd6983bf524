//! The operating system.

pub mod disk;
