//! For hosts: running scripts and libraries' functions, which needs the cargo feature `lua`.

#[cfg(feature = "lua")]
mod caller;
#[cfg(feature = "lua")]
mod run;

pub use crate::programs::{Flags, Scripts};
#[cfg(feature = "lua")]
pub use {
    crate::programs::lua::{Busy, Stats},
    caller::callable,
    run::{Call, Host, Program, run},
};
