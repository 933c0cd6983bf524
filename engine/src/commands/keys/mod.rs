//! Commands on keys of any type, and on whole databases.

pub mod basic;
pub mod databases;
pub mod dump;
pub mod expire;
pub mod object;
pub mod purge;
pub mod scan;
