//! Waiting for a key without leaving a command behind, so that giving up can lose nothing.

use std::sync::Arc;
use std::task::Waker;

use super::home::Home;
use super::{Client, Session, Shared, WaitId};
use crate::args::Args;
use crate::commands::spec::{Command, Group};
use crate::tx::Block;

static NOTHING: Command = Command::new(("", "", Group::Generic), &[], &[], |_, _, _| Ok(()));

/// A place among the waiters, which ends when one of its keys may be ready.
pub struct Wakeup {
    home: Arc<Home>,
    wait: WaitId,
}

impl Session<'_> {
    /// Waits for keys that this session has looked at.
    pub(crate) fn wake_on(&mut self, db: usize, block: Block) -> Wakeup {
        let (home, client) = (Arc::default(), Client { db, ..Client::default() });
        Wakeup { wait: self.add_waiter(&home, client, &NOTHING, Args::default(), block), home }
    }
}

impl Wakeup {
    /// Whether it has come. If not, `waker` is woken when it does.
    pub fn has_come(&self, waker: &Waker) -> bool {
        self.home.bell.doze(waker);
        !self.home.mail.is_empty()
    }

    /// Gives up the place.
    pub fn cancel(&self, shared: &Shared) {
        if self.home.mail.is_empty() {
            shared.order.token().waiters.remove(self.wait, shared.common.placement);
        }
    }
}
