//! What other threads ask of this one, and the ends of waits.

use std::io;

use evenkeel_engine::Error;
use evenkeel_engine::exec::{WaitId, Worker};
use evenkeel_engine::reply::Reply;

use super::{Host, Slot};
use crate::client::WaitFor;
use crate::connection::{Connection, Excess};
use crate::io::{Driver, Token};
use crate::server::{Answer, Mail};

/// How a blocked command ends if nothing serves it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Timeout,
    Error,
    /// Its user has lost the right to run it.
    Denied,
    HangUp,
}

impl Host {
    #[inline]
    pub(super) fn read_mail(&mut self, driver: &mut impl Driver) -> io::Result<()> {
        let mut has_messages = false;
        for mail in self.thread().mailbox.take() {
            match mail {
                Mail::Adopt(socket, begun) => self.adopt(socket, begun, driver),
                Mail::Kill(token) => self.close(token, driver)?,
                Mail::Unblock { token, withdrawn, with_error } => {
                    let ending = if with_error { Ending::Error } else { Ending::Timeout };
                    self.unblock(token, ending, withdrawn);
                }
                Mail::Answer(token, serial, answer) => self.answer(token, serial, answer),
                Mail::Messages(token) => {
                    has_messages = true;
                    self.pass_messages(token, driver)?;
                }
                Mail::ReviewClients => self.review_clients(),
                Mail::Notices(token) => {
                    has_messages = true;
                    self.pass_notices(token, driver)?;
                }
                Mail::Touch(token) => _ = self.slots.touch(token),
                Mail::Reconfigure => {
                    self.dispatcher.config = self.dispatcher.server.config();
                    self.timers.want_sweep(self.now);
                }
                Mail::Relocate => self.timers.begin_relocation(self.now),
                Mail::EndTurn(running) => drop(running),
                Mail::Finish(unfinished) => {
                    self.dispatcher.is_finishing = true;
                    self.unfinished = Some(unfinished);
                }
            }
        }
        if has_messages {
            // Messages reveal writes as a read does, so they wait for the log as a read does.
            self.dispatcher.worker.session(|_| {});
        }
        Ok(())
    }

    /// Queues a subscriber's messages behind the replies that it is owed.
    fn pass_messages(&mut self, token: Token, driver: &mut impl Driver) -> io::Result<()> {
        let Some(slot) = self.slots.all.get_mut(token) else { return Ok(()) };
        let client = &slot.connection.client;
        match client.subscriber.as_ref().map(|subscriber| subscriber.inbox().take()) {
            Some(Err(_)) => return self.expel(token, Excess::Output, driver),
            Some(Ok(messages)) if !client.is_leaving => {
                self.dispatcher
                    .worker
                    .reply(client.caller(false), |out| out.bytes.extend(messages));
                slot.connection.expect_delivery();
            }
            _ => {}
        }
        Ok(())
    }

    /// The same for a monitor's lines and a cache's invalidations.
    fn pass_notices(&mut self, token: Token, driver: &mut impl Driver) -> io::Result<()> {
        let Some(Slot { connection, .. }) = self.slots.all.get_mut(token) else { return Ok(()) };
        let (client, worker) = (&connection.client, &mut self.dispatcher.worker);
        let take = || client.take_notices(connection.held_bytes().1 > 0);
        // An invalidation neither overtakes an earlier reply, nor falls behind a later one.
        let taken = if client.wait.is_some() { worker.collect_served(take) } else { take() };
        let Ok(notices) = taken else { return self.expel(token, Excess::Output, driver) };
        if !notices.is_empty() && !client.is_leaving {
            worker.reply(client.caller(false), |out| out.bytes.extend(notices));
            connection.expect_delivery();
        }
        Ok(())
    }

    fn answer(&mut self, token: Token, serial: u64, answer: Answer) {
        let Some(slot) = self.slots.touch(token) else { return };
        let client = &mut slot.connection.client;
        let is_awaited =
            |what: &_| matches!(what, WaitFor::Answer { serial: it, .. } if *it == serial);
        if let Some(wait) = client.wait.take_if(|wait| is_awaited(&wait.what)) {
            self.dispatcher.worker.reply(client.caller(wait.is_muted), answer);
            slot.connection.expect_delivery();
            slot.heard_at = self.now;
        }
    }

    pub(super) fn unblock(&mut self, token: Token, ending: Ending, withdrawn: Option<WaitId>) {
        if let Some(slot) = self.slots.touch(token) {
            slot.heard_at = self.now;
            end_wait(&mut slot.connection, &mut self.dispatcher.worker, ending, withdrawn);
        }
    }
}

/// Withdraws the blocked command of a client that has gone, so that it takes no element.
#[inline]
pub fn drop_abandoned_wait(connection: &mut Connection, worker: &mut Worker) {
    if connection.has_abandoned_wait() {
        end_wait(connection, worker, Ending::HangUp, None);
    }
}

#[cold]
fn end_wait(
    connection: &mut Connection,
    worker: &mut Worker,
    ending: Ending,
    withdrawn: Option<WaitId>,
) {
    let client = &mut connection.client;
    // A command that cannot be cancelled has been served, and its reply will end the wait.
    let wait = client.wait.take_if(|wait| match wait.what {
        WaitFor::Keys(id) => {
            wait.deadline = None;
            withdrawn == Some(id) || worker.cancel(id)
        }
        _ => wait.is_blocked(),
    });
    let Some(wait) = wait else { return };
    client.is_leaving |= ending == Ending::HangUp;
    let caller = client.caller(wait.is_muted);
    let on_timeout = match wait.what {
        WaitFor::Answer { on_timeout: Some(answer), .. } => {
            connection.expect_delivery();
            answer
        }
        _ => Box::new(Reply::null_array),
    };
    worker.reply(caller, |out| match ending {
        Ending::Timeout => on_timeout(out),
        Ending::Error => out.error(&Error::coded("UNBLOCKED client unblocked via CLIENT UNBLOCK")),
        Ending::Denied => out.error(&Error::coded("NOPERM ACL rules changed while blocked")),
        Ending::HangUp => {}
    });
}
