//! Options. Each is declared once, under `options/`; the flags, the configuration file, CONFIG
//! and the manual's tables derive from that.

pub mod cli;
mod file;
mod foreign;
mod loader;
mod machine;
mod manual;
pub mod options;
mod rewrite;
pub mod rules;
mod saved_rules;
mod spec;
pub mod syntax;

pub(crate) use file::lines;
pub use foreign::{FIXED, Verdict, judge_foreign};
pub use loader::{ConfigError, Loader};
pub use machine::{allowed_cpus, usable_memory_bytes};
pub use manual::manual;
pub use options::Config;
pub(crate) use rewrite::replace;
pub use rewrite::rewrite;
pub use spec::{Change, Group, Spec};
