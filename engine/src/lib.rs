//! A thread-per-core cache and storage engine.

pub mod persist;
pub mod rdb;
pub mod sys;
pub mod value;
