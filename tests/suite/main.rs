//! The black-box suite: every test here drives a real server process. See docs/testing.md.

// Clippy's allowance for tests covers `#[test]` functions, but not their helpers.
#![allow(clippy::unwrap_used)]

mod acl;
mod bad_input;
mod blocking;
mod caching;
mod cases;
mod connections;
mod differential;
mod dumps;
mod durability;
mod fragmentation;
mod lifecycle;
mod migrating;
mod operations;
mod order;
mod pubsub;
mod queues;
mod replication;
mod sampling;
mod scripts;
mod settings;
mod stock_clients;
mod tls;
mod whole_kind;
