//! The end of a turn: what each connection that it affected needs next.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use super::{Host, mail};
use crate::client::WaitFor;
use crate::connection::Excess;
use crate::io::{Driver, Token};
use crate::server::Stat;

impl Host {
    pub(super) fn settle(&mut self, driver: &mut impl Driver) -> io::Result<()> {
        for index in 0..self.slots.touched.len() {
            self.settle_one(self.slots.touched[index], driver)?;
        }
        self.slots.touched.clear();
        if self.unfinished.is_some() {
            let is_sent = self.slots.all.iter().all(|(_, slot)| !slot.connection.has_output());
            self.unfinished.take_if(|_| is_sent && self.dispatcher.worker.is_drained());
            self.is_busy |= !self.sending.is_empty();
        }
        Ok(())
    }

    #[inline]
    fn settle_one(&mut self, token: Token, driver: &mut impl Driver) -> io::Result<()> {
        let Some(slot) = self.slots.all.get_mut(token) else { return Ok(()) };
        slot.is_touched = false;
        let connection = &mut slot.connection;
        mail::drop_abandoned_wait(connection, &mut self.dispatcher.worker);
        connection.refill(&mut self.pool);
        if let Err(excess) = connection.check_limits(&self.dispatcher.config.clients, self.now) {
            return self.expel(token, excess, driver);
        }
        connection.seal(&mut self.pool);
        if connection.is_finished() {
            return self.close(token, driver);
        }
        if connection.can_send() {
            self.sending.push(token);
            self.is_busy |= connection.has_work_after_sending();
        }
        if connection.is_runnable() {
            self.backlogged.push(token);
            // The engine wakes the thread when it takes writes again.
            self.is_busy |= !connection.is_declined();
        }
        if slot.intake != connection.intake() {
            slot.intake = connection.intake();
            driver.set_intake(token, slot.intake)?;
        }
        let deadline = connection.client.wait.as_ref().and_then(|wait| wait.deadline);
        self.timers.move_deadline(token, &mut slot.deadline, deadline);
        if connection.is_over_soft_limit() || self.dispatcher.config.clients.idle_timeout_s != 0 {
            self.timers.want_sweep(self.now);
        }

        connection.client.record.is_idle.store(connection.is_idle(), Relaxed);
        let mut activity = connection.client.record.activity.lock();
        connection.client.describe(&mut activity);
        (activity.input_bytes, activity.output_bytes) = connection.held_bytes();
        activity.at = slot.heard_at;
        Ok(())
    }

    /// Closes a connection that has passed a limit.
    #[cold]
    pub(super) fn expel(
        &mut self,
        token: Token,
        excess: Excess,
        driver: &mut impl Driver,
    ) -> io::Result<()> {
        let Some(slot) = self.slots.all.get(token) else { return Ok(()) };
        let (stat, option) = match excess {
            Excess::Input => (Stat::InputLimitClosures, "client-query-buffer-limit"),
            Excess::Output => (Stat::OutputLimitClosures, "client-output-buffer-limit"),
        };
        let record = &slot.connection.client.record;
        tracing::warn!(
            "Closing client {} at {}: it passed {option}",
            record.id,
            record.place.address
        );
        self.thread().counters.add(stat, 1);
        self.close(token, driver)
    }

    /// Closes a connection now, and undoes all that its client had begun.
    #[cold]
    pub(super) fn close(&mut self, token: Token, driver: &mut impl Driver) -> io::Result<()> {
        let Some(mut slot) = self.slots.all.remove(token) else { return Ok(()) };
        let (client, worker) = (&mut slot.connection.client, &mut self.dispatcher.worker);
        if let Some(WaitFor::Keys(wait) | WaitFor::Job(wait)) = client.wait.take().map(|it| it.what)
        {
            worker.cancel(wait);
        }
        if client.transaction.watched_keys() > 0 {
            worker.session(|session| client.transaction.end(session));
        }
        self.timers.move_deadline(token, &mut slot.deadline, None);
        self.thread().connections.fetch_sub(1, Relaxed);
        self.dispatcher.server.clients.lock().remove(&client.record.id);
        self.slots.free.push(token.successor());
        driver.close(token)
    }
}
