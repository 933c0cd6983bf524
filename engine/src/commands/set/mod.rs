//! Commands on sets.

pub mod algebra;
pub mod basic;
pub mod random;
