//! Support for black-box tests: server processes, a RESP client, and a server's whole contents.
//!
//! Everything here panics with the cause when a step fails, unless its name starts with `try_`.
//!
//! ```text
//! let mut server = Server::builder().shards(4).option("appendfsync", "always").start();
//! server.client().check("SET greeting hello", "OK");
//! let before = Contents::of(&server);
//! server.kill();
//! server.start_again();
//! Contents::of(&server).assert_same(&before, "after kill -9");
//! ```

mod builder;
mod client;
mod contents;
mod environment;
mod hyperloglog;
mod port;
mod server;
mod value;
mod wait;
mod wire;
mod words;

pub use builder::Builder;
pub use client::Client;
pub use contents::{Contents, Entry, excerpts, portable_stream_info};
pub use environment::{Peer, binary, report_skip, setting, test_data, testing_a_peer};
pub use port::Port;
pub use server::Server;
pub use value::Value;
pub use wait::{PATIENCE, wait_until};
pub use wire::encode;
pub use words::{Command, show, split, unescape};
