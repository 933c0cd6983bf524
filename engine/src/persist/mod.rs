//! What outlives the process.

pub mod import;
