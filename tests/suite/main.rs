//! The black-box suite: every test here drives a real server process. See docs/testing.md.

// Clippy's allowance for tests covers `#[test]` functions, but not their helpers.
#![allow(clippy::unwrap_used)]

mod differential;
mod lifecycle;
