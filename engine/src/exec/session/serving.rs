//! Blocked clients: they wait under the token, and are served by whoever feeds them.

use std::mem;
use std::sync::Arc;

use super::Session;
use crate::args::Args;
use crate::commands::spec::Command;
use crate::exec::home::Home;
use crate::exec::waiters::Waiter;
use crate::exec::{Client, WaitId};
use crate::reply::Reply;
use crate::tx::{Block, Key, Origin, Suspend, Write};

impl Session<'_> {
    /// Withdraws a blocked command of any worker's, without a reply. False if it has been served.
    pub fn cancel(&mut self, wait: WaitId) -> bool {
        self.token.waiters.remove(wait, self.loans.shared.common.placement)
    }

    /// How many keys clients are blocked on.
    pub fn blocking_keys(&self) -> usize {
        self.token.waiters.key_ids().len()
    }

    /// Runs a whole command that may ask to wait.
    pub(in crate::exec) fn call_suspending(
        &mut self,
        db: usize,
        command: &Command,
        args: Args<'_>,
        out: &mut Reply,
    ) -> Option<Suspend> {
        self.token.context.may_suspend = true;
        self.call(db, command, args, out);
        self.token.context.may_suspend = false;
        self.token.context.suspended.take()
    }

    pub(in crate::exec) fn add_waiter(
        &mut self,
        home: &Arc<Home>,
        client: Client,
        command: &'static Command,
        args: Args<'_>,
        mut block: Block,
    ) -> WaitId {
        self.serve_waiters();
        let request = block.retry.take().unwrap_or_else(|| args.into());
        let waiter = Waiter { home: Arc::clone(home), client, command, request, block };
        self.token.waiters.add(waiter, self.loans.shared.common.placement)
    }

    /// Has the waiters of one key whose alarm is due run again.
    pub(in crate::exec) fn ring_alarm(&mut self) {
        let ledger = &mut *self.token;
        ledger.context.touched.keys.extend(ledger.waiters.pop_alarm(ledger.context.mode.now_ms));
    }

    /// Runs again, oldest first, the commands that wait for the keys which have changed.
    #[inline]
    pub(in crate::exec) fn serve_waiters(&mut self) {
        let ledger = &mut *self.token;
        if mem::take(&mut ledger.context.touched.everything) {
            ledger.context.touched.keys.extend(ledger.waiters.key_ids());
        }
        let mut next = 0;
        while let Some(&key_id) = self.token.context.touched.keys.get(next) {
            self.serve_key(key_id);
            next += 1;
        }
        self.token.context.touched.keys.clear();
    }

    fn serve_key(&mut self, key_id: u64) -> Option<()> {
        let (db, key) =
            self.token.waiters.queue(key_id).map(|queue| (queue.db, Arc::clone(&queue.key)))?;
        let mut after = WaitId(0);
        loop {
            let kind = self.tx(db).inspect(Key::<Write>::new(&key)).map(|entry| entry.value.kind());
            let (wait, waiter) = self.token.waiters.next_ready(key_id, kind, after)?;
            after = wait;
            let (mut reply, touched) =
                (Reply::new(waiter.client.protocol), self.token.context.touched.keys.len());
            let own =
                mem::replace(self.origin_mut(), Origin { is_retry: true, ..waiter.client.origin });
            let untold = self.untold();
            let suspended =
                self.call_suspending(db, waiter.command, waiter.request.args(), &mut reply);
            *self.origin_mut() = own;
            if let Some(Suspend::Block(block)) = suspended {
                self.token.waiters.set_alarm(key_id, block.retry_at_ms);
                // It found nothing, so whatever it noted must not wake it again.
                self.token.context.touched.keys.truncate(touched);
            } else {
                self.token.waiters.remove(wait, self.loans.shared.common.placement);
                let mut ahead = Reply::new(waiter.client.protocol);
                self.tell(waiter.client, untold, &mut ahead);
                reply.bytes.splice(..0, ahead.bytes);
                self.tell_rest(waiter.client, &mut reply);
                self.served.push((Arc::clone(&waiter.home), waiter.client, reply.bytes));
            }
        }
    }
}
