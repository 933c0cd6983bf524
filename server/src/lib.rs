//! Evenkeel's Redis-compatible server: sockets, RESP, connection state and configuration.

pub mod config;
pub mod io;
pub mod logging;
pub mod resp;
