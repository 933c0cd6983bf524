//! A latency harness for any RESP server.

fn main() {}
