//! Strings and counters.

pub mod counter;
pub mod expiry;
pub mod get;
pub mod lease;
pub mod range;
pub mod set;
pub mod subsequence;
