//! The Redis-compatible server.

fn main() {}
