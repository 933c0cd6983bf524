//! The server's side of the log and snapshots.

use std::io;

use evenkeel_engine::exec::Worker;
use evenkeel_engine::{Builder, Db};

use crate::config::Config;
use crate::server::Server;

/// Opens the engine.
pub fn open(builder: Builder, config: &Config) -> io::Result<(Db, Vec<Worker>)> {
    if config.persistence.log || !config.persistence.save_points.is_empty() {
        tracing::warn!("This build keeps its data in memory only");
    }
    Ok(builder.open_hosted()?)
}

/// Gets the data onto the disk. After an error, the server goes on.
pub fn prepare_exit(_: &Server, _save: Option<bool>) -> io::Result<()> {
    Ok(())
}

/// The last step before the exit.
pub fn close(_: &Server) -> io::Result<()> {
    Ok(())
}
