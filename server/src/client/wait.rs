//! Commands that are answered later. A client's next commands wait behind them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use evenkeel_engine::Error;
use evenkeel_engine::args::Request;
use evenkeel_engine::exec::WaitId;
use evenkeel_engine::reply::Reply;

use super::{Client, Record};
use crate::server::{Answer, Mail};

/// A command that has not been answered.
pub struct Wait {
    /// What it waits for.
    pub what: WaitFor,
    /// When it gives up.
    pub deadline: Option<Instant>,
    /// Whether CLIENT REPLY has silenced its answer.
    pub is_muted: bool,
    /// The command, if the engine has it, to check again when its user's rights change.
    pub request: Request,
}

/// Who will answer a command.
pub enum WaitFor {
    /// The engine, when a key is ready.
    Keys(WaitId),
    /// The engine, when a long job ends.
    Job(WaitId),
    /// The holder of a [`Deferred`].
    Answer {
        /// Tells its answer from a late one to an earlier command.
        serial: u64,
        /// The answer at the deadline. Without one, the wait cannot be cut short.
        on_timeout: Option<Answer>,
    },
}

impl Wait {
    /// A wait that begins now. A timeout of zero, or one beyond the clock's range, never ends.
    pub fn new(what: WaitFor, timeout: Duration) -> Box<Self> {
        let deadline = Instant::now().checked_add(timeout).filter(|_| !timeout.is_zero());
        Box::new(Self { what, deadline, is_muted: false, request: Request::default() })
    }

    /// Whether it may last for ever, so that a timeout, CLIENT UNBLOCK or a hang-up ends it.
    pub fn is_blocked(&self) -> bool {
        matches!(self.what, WaitFor::Keys(_) | WaitFor::Answer { on_timeout: Some(_), .. })
    }
}

/// The right to answer a client's command from any thread. Dropping it answers with an error.
pub struct Deferred {
    record: Option<Arc<Record>>,
    serial: u64,
}

impl Deferred {
    /// Answers, unless the client has gone or its wait has timed out.
    pub fn answer(mut self, write: impl FnOnce(&mut Reply) + Send + 'static) {
        self.post(Box::new(write));
    }

    /// Leaves the answer to the wait's timeout.
    pub fn leave_to_timeout(mut self) {
        self.record = None;
    }

    fn post(&mut self, answer: Answer) {
        if let Some(record) = self.record.take() {
            record.post(Mail::Answer(record.token, self.serial, answer));
        }
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        self.post(Box::new(|out| out.error(&Error::invalid("the command was abandoned"))));
    }
}

impl Client {
    /// Leaves the current command unanswered. See [`Call::defer`](crate::commands::Call::defer).
    pub(crate) fn defer(&mut self, timeout: Duration, on_timeout: Option<Answer>) -> Deferred {
        self.deferrals += 1;
        let serial = self.deferrals;
        self.wait = Some(Wait::new(WaitFor::Answer { serial, on_timeout }, timeout));
        Deferred { record: Some(self.record.clone()), serial }
    }
}
