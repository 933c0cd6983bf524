//! The commands that concern connections and the server, and the dispatch of all commands.
//!
//! A new family is a file with a `builtins!` block, and a line in [`BUILTINS`].

mod acl;
mod builtin;
pub mod catalog;
mod client;
mod command;
mod config;
mod connection;
mod dbconfig;
mod dispatch;
pub mod info;
mod latency;
mod lookup;
mod memory;
mod pause;
mod persistence;
mod probes;
mod reference;
mod replication;
mod scripts;
mod shutdown;
mod slowlog;
mod subscribe;
mod tracking;
pub mod transaction;

use std::sync::LazyLock;

use builtin::builtins;
pub use builtin::{ANY, Builtin, Call, ONE, Run, SOME, shown};
pub use dispatch::Dispatcher;
use evenkeel_engine::Result;
use evenkeel_engine::commands::spec::Table;
use evenkeel_engine::reply::Reply;
pub use lookup::Found;
pub use reference::reference;

/// The server's own commands.
pub static BUILTINS: LazyLock<Table<Run>> = LazyLock::new(|| {
    Table::new(&[
        acl::BUILTINS,
        client::BUILTINS,
        command::BUILTINS,
        config::BUILTINS,
        connection::BUILTINS,
        dbconfig::BUILTINS,
        info::BUILTINS,
        latency::BUILTINS,
        memory::BUILTINS,
        pause::BUILTINS,
        persistence::BUILTINS,
        probes::BUILTINS,
        replication::BUILTINS,
        scripts::BUILTINS,
        shutdown::BUILTINS,
        slowlog::BUILTINS,
        subscribe::BUILTINS,
        tracking::BUILTINS,
        transaction::BUILTINS,
    ])
});

/// The reply to `CONTAINER HELP`.
fn help(container: &str, out: &mut Reply) -> Result<()> {
    BUILTINS.help(container, out);
    Ok(())
}
