//! What the keeper and the store's users tell each other.

use std::time::Duration;

use crate::persist::Policy;

/// Why a snapshot is taken. Either kind saves the data and compacts the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To save the data.
    Save,
    /// To compact the log, or to give it a beginning.
    Rewrite,
}

/// Called with the outcome of a snapshot, or of its start.
pub type Callback = Box<dyn FnOnce(Result<(), String>) + Send>;

/// A wish for a snapshot of the data as it is now, or later.
pub struct Request {
    /// Why.
    pub purpose: Purpose,
    /// Called once later writes can no longer get into it.
    pub on_begun: Option<Callback>,
    /// Called once it is durable.
    pub on_done: Option<Callback>,
}

/// The figures of one [`Purpose`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Runs {
    /// Whether one is asked for and has not begun.
    pub is_waiting: bool,
    /// When the running one began, in Unix time.
    pub running_since_ms: Option<u64>,
    /// How long the last one took.
    pub last_duration: Option<Duration>,
    /// Whether no snapshot has succeeded since one of these failed.
    pub has_failed: bool,
    /// How many have begun.
    pub count: u64,
}

impl Runs {
    /// Whether one is running or about to.
    pub fn is_active(&self) -> bool {
        self.is_waiting || self.running_since_ms.is_some()
    }
}

/// The figures of snapshots.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SnapshotStatus {
    /// Those taken to save the data.
    pub saves: Runs,
    /// Those taken for the log's sake.
    pub rewrites: Runs,
    /// When the last one was finished, or the store opened, in Unix time.
    pub saved_at_ms: u64,
    /// Its size.
    pub file_bytes: u64,
    /// How long the store stood still for the last one.
    pub pause: Duration,
    /// How many processes were forked for them.
    pub forks: u64,
}

impl SnapshotStatus {
    pub(super) fn runs(&mut self, purpose: Purpose) -> &mut Runs {
        match purpose {
            Purpose::Save => &mut self.saves,
            Purpose::Rewrite => &mut self.rewrites,
        }
    }

    /// Whether a snapshot is being written.
    pub fn is_running(&self) -> bool {
        self.saves.running_since_ms.or(self.rewrites.running_since_ms).is_some()
    }
}

#[derive(Default)]
pub(crate) struct Desk {
    pub policy: Policy,
    /// The next snapshot serves them all. Each client has one at most, as it waits for the answer.
    pub requests: Vec<Request>,
    pub status: SnapshotStatus,
    /// The store's count of changes when the last good snapshot began.
    pub saved_changes: u64,
    is_cancelled: bool,
    canceller: Option<Box<dyn Fn() + Send>>,
    /// Stops automatic snapshots.
    pub is_exiting: bool,
    pub is_closed: bool,
}

impl Desk {
    pub fn new(policy: Policy, saved_at_ms: u64, file_bytes: u64) -> Self {
        let status = SnapshotStatus { saved_at_ms, file_bytes, ..SnapshotStatus::default() };
        Self { policy, status, ..Self::default() }
    }

    /// Gives up the snapshot that is running or about to fork.
    pub fn cancel(&mut self) {
        self.is_cancelled = true;
        self.canceller.iter().for_each(|cancel| cancel());
    }

    pub(super) fn set_canceller(&mut self, canceller: Box<dyn Fn() + Send>) {
        self.canceller = Some(canceller);
        if self.is_cancelled {
            self.cancel();
        }
    }

    pub(super) fn forget_cancellation(&mut self) {
        (self.is_cancelled, self.canceller) = (false, None);
    }

    pub fn submit(&mut self, request: Request) {
        let was_waiting =
            std::mem::replace(&mut self.status.runs(request.purpose).is_waiting, true);
        if !was_waiting || request.on_begun.is_some() || request.on_done.is_some() {
            self.requests.push(request);
        }
    }
}
