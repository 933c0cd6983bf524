//! Waiting for a key to change, in order to look at it again.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Instant;

use super::prelude::*;
use crate::db::Transaction;
use crate::db::entered::Entered;
use crate::db::wait::{block_on, block_until};
use crate::exec::Wakeup;
use crate::tx::Block;
use crate::value::Kind;

/// What is waited for: `attempt` is made whenever `key` may have become a ready `kind`.
pub(super) struct Want<'a, F> {
    pub key: &'a [u8],
    pub kind: Kind,
    pub attempt: F,
}

/// A place among a key's waiters, which is given up on drop.
pub(super) struct Waiting<'a>(pub &'a Db, pub Wakeup);

impl Waiting<'_> {
    pub async fn woken(self) {
        poll_fn(|task| if self.1.has_come(task.waker()) { Poll::Ready(()) } else { Poll::Pending })
            .await;
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        // Dropped inside a closure of the engine, it stays until its key next changes.
        if let Ok(_entered) = Entered::new(&self.0.shared) {
            self.1.leave(&self.0.shared);
        }
    }
}

impl Db {
    pub(super) fn wait_up_to<T>(
        &self,
        timeout: Duration,
        want: Want<'_, impl Fn(&Transaction<'_>) -> Result<Option<T>>>,
    ) -> Result<Option<T>> {
        let deadline = Instant::now().checked_add(timeout);
        loop {
            let waiting = match block_on(self.attempt(&want))? {
                Ok(found) => return Ok(Some(found)),
                Err(waiting) => waiting,
            };
            if block_until(deadline, waiting.woken()).is_none() {
                return Ok(None);
            }
        }
    }

    pub(super) async fn wait_async<T>(
        &self,
        want: Want<'_, impl Fn(&Transaction<'_>) -> Result<Option<T>>>,
    ) -> Result<T> {
        loop {
            match self.attempt(&want).await? {
                Ok(found) => return Ok(found),
                Err(waiting) => waiting.woken().await,
            }
        }
    }

    async fn attempt<T>(
        &self,
        want: &Want<'_, impl Fn(&Transaction<'_>) -> Result<Option<T>>>,
    ) -> Result<Result<T, Waiting<'_>>> {
        let start = || {
            self.start_session(|session| {
                let found = (want.attempt)(&Transaction::new(self, session.tx(self.database)))?;
                Ok(found.ok_or_else(|| {
                    let block = Block::on([want.key], want.kind, 0);
                    Waiting(self, session.wake_on(self.database, block))
                }))
            })
        };
        self.gated_async(READ, start).await?
    }
}
