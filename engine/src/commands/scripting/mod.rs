//! Keeping scripts and libraries. Running them is [`crate::programs`]'s job, since it needs a host.

pub mod libraries;
#[cfg(feature = "lua")]
pub mod lua;
