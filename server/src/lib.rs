//! Evenkeel's Redis-compatible server: sockets, RESP, connection state and configuration.
//!
//! [`server`] starts one [`host`] thread for each shard. A host moves bytes between an [`io`]
//! driver and its [`connection`]s, whose requests [`commands`] runs or passes to the engine.

pub mod acl;
mod busy;
pub mod check;
pub mod client;
pub mod commands;
pub mod config;
pub mod connection;
pub mod host;
pub mod io;
pub mod logging;
mod metrics;
pub mod observe;
mod persistence;
pub mod replication;
pub mod resp;
pub mod server;
pub mod tls;
pub mod top;
