//! Commands on hashes.

pub mod expire;
mod fields;
pub mod read;
pub mod timed;
pub mod write;
