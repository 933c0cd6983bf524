//! The server's side of the log and snapshots.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use evenkeel_engine::exec::Worker;
use evenkeel_engine::persist::{FinalSave, Persistence, Progress, Setup};
use evenkeel_engine::{Builder, Db};

use crate::config::Config;
use crate::config::options::process::IoBackend;
use crate::server::Server;

/// Opens the engine, with whatever the data directory holds.
pub fn open(
    mut builder: Builder,
    config: &Config,
    progress: Arc<Progress>,
) -> io::Result<(Db, Vec<Worker>)> {
    let saved = config.saved_rules()?;
    if saved.phrases().next().is_some() {
        tracing::info!("Applying the rules saved in {}", config.saved_rules_path().display());
    }
    for (db, rules) in config.rules_with(&saved) {
        builder = builder.rules(db, rules);
    }
    let mut setup = Setup::new(config.persistence.files());
    setup.policy = config.persistence.policy();
    setup.io_uring = config.process.io_backend != IoBackend::Epoll;
    setup.progress = progress.clone();
    let started = Instant::now();
    let opened = builder.persist_with(setup).open_hosted()?;
    if progress.total_bytes() > 0 {
        tracing::info!("Loaded {} bytes in {:.3?}", progress.total_bytes(), started.elapsed());
    }
    Ok(opened)
}

impl Server {
    /// The log and snapshots.
    pub fn persistence(&self) -> &Persistence {
        self.db.persistence().expect("the server always has a data directory")
    }
}

/// Puts changed options into effect.
pub fn apply(server: &Server, config: &Config) -> Result<(), String> {
    server.persistence().set_policy(config.persistence.policy());
    Ok(())
}

/// Gets the data onto the disk. After an error, the server goes on.
pub fn prepare_exit(server: &Server, save: Option<bool>) -> io::Result<()> {
    server.persistence().hold_writers();
    server.end_turns();
    crate::replication::let_replicas_catch_up(server);
    let save = match save {
        None => FinalSave::ByPolicy,
        Some(true) => FinalSave::Always,
        Some(false) => FinalSave::Never,
    };
    server.persistence().prepare_exit(save).map_err(io::Error::other)
}

/// The last step before the exit.
pub fn close(server: &Server) -> io::Result<()> {
    server.persistence().close().map_err(io::Error::other)
}
