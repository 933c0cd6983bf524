//! Keeping scripts and libraries. Running them is [`crate::script`]'s job, since it needs a host.

pub mod libraries;
#[cfg(feature = "lua")]
pub mod lua;
