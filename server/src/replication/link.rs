//! What other threads see of a replica's link to its primary.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::time::Instant;

use parking_lot::Mutex;

use crate::config::options::replication::Endpoint;

/// How far a link has got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// It will connect.
    Down,
    /// It is agreeing where to begin.
    Greeting,
    /// A dump is arriving.
    Syncing,
    /// The stream is applied.
    Up,
    /// The primary sent what cannot be applied. Only REPLICAOF starts again.
    Halted,
}

/// A link's figures.
#[derive(Clone)]
pub struct Status {
    /// How far it has got.
    pub phase: Phase,
    /// When the primary last sent anything.
    pub heard_at: Instant,
    /// When it was last up, unless it never was.
    pub up_at: Option<Instant>,
    /// Why it is not up.
    pub error: Option<String>,
    is_cancelled: bool,
}

/// One REPLICAOF's attempts to follow a primary.
pub struct Link {
    /// Whom it follows.
    pub primary: Endpoint,
    status: Mutex<Status>,
    socket: Mutex<Option<TcpStream>>,
}

impl Link {
    pub(super) fn new(primary: Endpoint) -> Self {
        let (phase, heard_at) = (Phase::Down, Instant::now());
        let status = Status { phase, heard_at, up_at: None, error: None, is_cancelled: false };
        Self { primary, status: status.into(), socket: None.into() }
    }

    /// Its figures.
    pub fn status(&self) -> Status {
        self.status.lock().clone()
    }

    /// How far it has got.
    pub fn phase(&self) -> Phase {
        self.status.lock().phase
    }

    /// Whether it has given up.
    pub fn has_halted(&self) -> bool {
        self.phase() == Phase::Halted
    }

    /// Closes the connection, if there is one. It is made again.
    pub fn cut(&self) -> bool {
        self.socket.lock().take().is_some_and(|socket| socket.shutdown(Shutdown::Both).is_ok())
    }

    /// Ends it for good. The caller holds `applying`, so nothing more is applied.
    pub(super) fn cancel(&self) {
        self.status.lock().is_cancelled = true;
        self.cut();
    }

    pub(super) fn check_wanted(&self) -> io::Result<()> {
        if self.status.lock().is_cancelled { Err(io::Error::other("cancelled")) } else { Ok(()) }
    }

    pub(super) fn connected(&self, socket: &TcpStream) -> io::Result<()> {
        *self.socket.lock() = Some(socket.try_clone()?);
        self.enter(Phase::Greeting);
        self.check_wanted()
    }

    pub(super) fn heard(&self) {
        self.status.lock().heard_at = Instant::now();
    }

    pub(super) fn enter(&self, phase: Phase) {
        let mut status = self.status.lock();
        if status.phase == Phase::Up || phase == Phase::Up {
            (status.up_at, status.error) = (Some(Instant::now()), None);
        }
        status.phase = phase;
    }

    /// Notes a failure that another attempt may get past. It is logged once.
    pub(super) fn fail(&self, cause: String) {
        self.enter(Phase::Down);
        if self.status.lock().error.replace(cause.clone()).as_ref() != Some(&cause) {
            tracing::warn!("The link to the primary at {} is down: {cause}", self.primary);
        }
    }

    pub(super) fn halt(&self, cause: String) {
        tracing::error!("Replication from {} has STOPPED: {cause}", self.primary);
        self.enter(Phase::Halted);
        self.status.lock().error = Some(cause);
    }
}
