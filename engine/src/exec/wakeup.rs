//! A place among the blocked clients, for a caller that has no worker.

use std::sync::Arc;
use std::task::Waker;

use super::home::{Home, Mail};
use super::{Client, Session, Shared, WaitId};
use crate::args::Args;
use crate::commands::spec::{Command, Group};
use crate::reply::Protocol;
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
        self.stand_in_line(db, &NOTHING, Args::default(), block)
    }

    /// The same, and has a command run in its turn.
    pub(crate) fn stand_in_line(
        &mut self,
        db: usize,
        command: &'static Command,
        args: Args<'_>,
        block: Block,
    ) -> Wakeup {
        let (home, client) =
            (Arc::default(), Client { db, protocol: Protocol::Resp3, ..Client::default() });
        Wakeup { wait: self.add_waiter(&home, client, command, args, block), home }
    }
}

impl Wakeup {
    /// Whether it has come. If not, `waker` is woken when it does.
    pub fn has_come(&self, waker: &Waker) -> bool {
        self.home.bell.doze(waker);
        !self.home.mail.is_empty()
    }

    /// Gives up the place. If it has come, returns the reply and the sequence that it must wait for.
    pub fn leave(&self, shared: &Shared) -> Option<(Vec<u8>, u64)> {
        if self.home.mail.is_empty() {
            shared.order.token().waiters.remove(self.wait, shared.common.placement);
        }
        // Mail is sent under the token, so none comes after this.
        match self.home.mail.pop()? {
            Mail::Served { reply, gate, .. } => Some((reply, gate)),
            Mail::Done { .. } => unreachable!("it has sent no part"),
        }
    }
}
