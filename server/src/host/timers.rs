//! What a thread does because time has passed. With nothing due, it sleeps without a timer.

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

use evenkeel_engine::shard::Relocation;

use super::Host;
use super::mail::Ending;
use crate::io::{Driver, Token};
use crate::server::heap;

const SWEEP_PERIOD: Duration = Duration::from_millis(500);
const ACCEPT_RETRY: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Timers {
    /// Of blocked commands.
    deadlines: BTreeSet<(Instant, Token)>,
    sweep_at: Option<Instant>,
    accept_at: Option<Instant>,
    /// A pass over the large values, and when its next slice is due.
    relocation: Option<(Relocation, Instant)>,
    /// Holes have come since that pass began, some among the values that it has moved.
    relocates_again: bool,
}

impl Timers {
    #[inline]
    pub fn next(&self) -> Option<Instant> {
        let deadline = self.deadlines.first().map(|(deadline, _)| *deadline);
        let relocate_at = self.relocation.map(|(_, due)| due);
        [deadline, self.sweep_at, self.accept_at, relocate_at].into_iter().flatten().min()
    }

    /// Changes a connection's deadline from `current` to `wanted`.
    #[inline]
    pub fn move_deadline(
        &mut self,
        token: Token,
        current: &mut Option<Instant>,
        wanted: Option<Instant>,
    ) {
        if *current != wanted {
            if let Some(old) = std::mem::replace(current, wanted) {
                self.deadlines.remove(&(old, token));
            }
            self.deadlines.extend(wanted.map(|new| (new, token)));
        }
    }

    /// Asks for a look at every connection, soon.
    #[inline]
    pub fn want_sweep(&mut self, now: Instant) {
        self.sweep_at.get_or_insert_with(|| now + SWEEP_PERIOD);
    }

    pub fn begin_relocation(&mut self, now: Instant) {
        heap::set_thread_cache(false);
        self.relocates_again = self.relocation.is_some();
        self.relocation.get_or_insert((Relocation::default(), now));
    }

    pub fn retry_accepting(&mut self, now: Instant) {
        self.accept_at.get_or_insert(now + ACCEPT_RETRY);
    }
}

impl Host {
    #[inline]
    pub(super) fn run_timers(&mut self, driver: &mut impl Driver) -> io::Result<()> {
        while let Some(&(deadline, token)) = self.timers.deadlines.first()
            && deadline <= self.now
        {
            self.timers.deadlines.pop_first();
            // The connection may have been served in this turn, and have begun another wait.
            let wait = self.slots.all.get(token).and_then(|it| it.connection.client.wait.as_ref());
            if wait.is_some_and(|wait| wait.deadline == Some(deadline)) {
                self.unblock(token, Ending::Timeout, None);
            }
        }
        if self.timers.accept_at.take_if(|due| *due <= self.now).is_some() {
            driver.accept()?;
        }
        if self.timers.sweep_at.take_if(|due| *due <= self.now).is_some() {
            self.sweep(driver)?;
        }
        if let Some((pass, _)) = self.timers.relocation.take_if(|(_, due)| *due <= self.now) {
            self.relocate(pass);
        }
        Ok(())
    }

    #[cold]
    fn relocate(&mut self, mut pass: Relocation) {
        match self.dispatcher.worker.relocate(&mut pass) {
            Some(rest) => self.timers.relocation = Some((pass, self.now + rest)),
            None if self.timers.relocates_again => self.timers.begin_relocation(self.now),
            None => heap::set_thread_cache(true),
        }
    }

    /// Closes idle clients, and has the limits of those with unsent output checked.
    #[cold]
    fn sweep(&mut self, driver: &mut impl Driver) -> io::Result<()> {
        let timeout = Duration::from_secs(self.dispatcher.config.clients.idle_timeout_s);
        let (mut idle, mut backed_up) = (Vec::new(), Vec::new());
        for (token, slot) in self.slots.all.iter() {
            let connection = &slot.connection;
            let is_served = connection.is_answered() && !connection.is_runnable();
            let expects = connection.client.wait.is_some()
                || connection.client.subscriber.is_some()
                || connection.client.monitor.is_some()
                || connection.client.outflow.is_some();
            if !timeout.is_zero() && self.now - slot.heard_at > timeout && is_served && !expects {
                idle.push(token);
            } else if connection.has_output() {
                backed_up.push(token);
            }
            if !timeout.is_zero() {
                self.timers.want_sweep(self.now);
            }
        }
        backed_up.into_iter().for_each(|token| _ = self.slots.touch(token));
        idle.into_iter().try_for_each(|token| self.close(token, driver))
    }
}
