//! A thread-per-core cache and storage engine.

pub mod value;
