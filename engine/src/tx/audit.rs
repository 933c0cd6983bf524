//! Who runs a command, and who hears of every change, for caches that clients keep.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

/// Where a command comes from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    /// The host's number for the client, or zero.
    pub client_id: u64,
    /// The command runs under the token, is timed, and is shown to the host's witness.
    pub is_audited: bool,
    /// The client caches what it reads.
    pub caches: bool,
    /// The client is told of earlier changes ahead of the reply.
    pub is_told_first: bool,
    /// A script calls it.
    pub in_script: bool,
    /// It has run before, and had to wait.
    pub is_retry: bool,
}

/// Hears of changes, on whichever thread holds the changed shard.
pub trait Invalidator: Send + Sync {
    /// A key changed. `client_id` names the audited client that asked for that, or is zero.
    fn key_changed(&self, key: &[u8], client_id: u64);

    /// Whole databases changed.
    fn everything_changed(&self);
}

/// The place for an [`Invalidator`], which costs one branch while it is off.
#[derive(Default)]
pub struct Invalidation {
    is_on: AtomicBool,
    listener: OnceLock<Arc<dyn Invalidator>>,
}

impl Invalidation {
    /// Names the one listener.
    pub fn attach(&self, listener: Arc<dyn Invalidator>) {
        assert!(self.listener.set(listener).is_ok(), "a database has one invalidator");
    }

    /// Starts or stops telling it. A start must come under the token.
    pub fn switch(&self, is_on: bool) {
        self.is_on.store(is_on, Relaxed);
    }

    /// The listener, while it is to be told.
    #[inline(always)]
    pub fn listener(&self) -> Option<&dyn Invalidator> {
        if self.is_on.load(Relaxed) { self.listener.get().map(|it| &**it) } else { None }
    }
}
