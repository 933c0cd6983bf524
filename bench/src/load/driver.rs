//! One run: decides when each request leaves, and collects the replies.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::errno::Errno;
use nix::sys::epoll::{EpollEvent, EpollFlags};
use nix::sys::timerfd::{Expiration, TimerSetTimeFlags};

use super::clock::Clock;
use super::progress::Progress;
use super::{ALARM, Load, Outcome, Pace, Until};
use crate::client::PATIENCE;
use crate::interrupt;
use crate::workload::Workload;

/// Past either limit an open loop holds requests back. Their latency still counts from the schedule.
const MAX_IN_FLIGHT: u64 = 1 << 20;
const MAX_UNSENT_BYTES: usize = 4 << 20;

const UPKEEP_INTERVAL: Duration = Duration::from_millis(100);

pub struct Driver<'a> {
    load: &'a mut Load,
    workload: &'a mut Workload,
    pace: Pace,
    until: Until<'a>,
    outcome: Outcome,
    progress: Progress,
    clock: Clock,
    issued: u64,
    answered: u64,
    /// Nothing is scheduled from this time on.
    end_ns: u64,
    alarm_ns: u64,
    next_connection: usize,
}

impl<'a> Driver<'a> {
    pub fn new(
        load: &'a mut Load,
        workload: &'a mut Workload,
        pace: Pace,
        until: Until<'a>,
    ) -> Result<Self> {
        let outcome = Outcome::new(workload)?;
        let end_ns = match until {
            Until::Elapsed(length) => length.as_nanos() as u64,
            Until::Requests(_) | Until::ElapsedAnd(..) => u64::MAX,
        };
        let names: Vec<_> = workload.template_names().collect();
        let progress = Progress::new(format!("{}: {}", load.server_name, names.join(", ")))?;
        let clock = Clock::start(matches!(pace, Pace::Open { skips_pauses: true, .. }));
        Ok(Self {
            load,
            workload,
            pace,
            until,
            outcome,
            progress,
            clock,
            issued: 0,
            answered: 0,
            end_ns,
            alarm_ns: u64::MAX,
            next_connection: 0,
        })
    }

    pub fn run(mut self) -> Result<Outcome> {
        let mut events = [EpollEvent::empty(); 256];
        let (mut last_upkeep, mut last_reply) = (Duration::ZERO, Duration::ZERO);
        (0..self.load.connections.len()).try_for_each(|index| self.send(index))?;
        loop {
            let now = Duration::from_nanos(self.clock.now_ns());
            let next_due_ns = self.follow_schedule(now)?;
            if next_due_ns.is_none() && self.answered == self.issued {
                return Ok(self.outcome.finish(now, self.clock.paused()));
            }
            if now - last_upkeep >= UPKEEP_INTERVAL {
                last_upkeep = now;
                interrupt::check()?;
                ensure!(now - last_reply < PATIENCE, "no reply in {PATIENCE:?}");
                self.progress
                    .show(self.fraction_done(now), self.answered as f64 / now.as_secs_f64());
            }
            let answered_before = self.answered;
            self.set_alarm(next_due_ns)?;
            let count = match self.load.epoll.wait(&mut events, UPKEEP_INTERVAL.as_millis() as u16)
            {
                Err(Errno::EINTR) => 0,
                result => result?,
            };
            events[..count]
                .iter()
                .filter(|event| event.data() != ALARM)
                .try_for_each(|event| self.handle(event))?;
            if self.answered > answered_before || self.answered == self.issued {
                last_reply = now;
            }
        }
    }

    fn set_alarm(&mut self, due_ns: Option<u64>) -> Result<()> {
        if let Some(due_ns) = due_ns
            && std::mem::replace(&mut self.alarm_ns, due_ns) != due_ns
        {
            // Zero would turn it off.
            let wait = Duration::from_nanos(due_ns.saturating_sub(self.clock.now_ns()).max(1));
            self.load.alarm.set(Expiration::OneShot(wait.into()), TimerSetTimeFlags::empty())?;
        }
        // A request that is held back waits for the server, not for the alarm.
        self.clock.sleep_until(due_ns.filter(|_| !self.holds_back()));
        Ok(())
    }

    fn holds_back(&self) -> bool {
        let next = &self.load.connections[self.next_connection % self.load.connections.len()];
        self.issued - self.answered >= MAX_IN_FLIGHT || next.unsent_bytes() >= MAX_UNSENT_BYTES
    }

    fn handle(&mut self, event: &EpollEvent) -> Result<()> {
        let index = event.data() as usize;
        if event.events().contains(EpollFlags::EPOLLIN) {
            self.answered +=
                self.load.connections[index].receive(&mut self.clock, &mut self.outcome)?;
        }
        ensure!(!event.events().contains(EpollFlags::EPOLLRDHUP), "the server closed a connection");
        self.send(index)
    }

    /// Sends what a connection has queued: in a closed loop, a new batch if the last is answered.
    fn send(&mut self, index: usize) -> Result<()> {
        if let Pace::Closed { pipeline } = self.pace
            && self.load.connections[index].in_flight() == 0
        {
            let now_ns = self.clock.now_ns();
            let batch_end = self.issued + u64::from(pipeline);
            while self.issued < batch_end && self.may_issue(now_ns) {
                self.issued += self.load.connections[index].enqueue(self.workload, now_ns);
            }
        }
        self.load.connections[index].flush()
    }

    /// Sends what an open loop has due, and returns when its next request is, if there is one.
    fn follow_schedule(&mut self, now: Duration) -> Result<Option<u64>> {
        let now_ns = now.as_nanos() as u64;
        if let Until::ElapsedAnd(length, done) = self.until
            && now >= length
            && done.load(Ordering::Relaxed)
        {
            self.end_ns = self.end_ns.min(now_ns);
        }
        let Pace::Open { per_second, .. } = self.pace else { return Ok(None) };
        let (first, count) = (self.next_connection, self.load.connections.len());
        let next_due_ns = loop {
            let due_ns = (self.issued as f64 * 1e9 / per_second) as u64;
            if !self.may_issue(due_ns) {
                break None;
            }
            if due_ns > now_ns || self.holds_back() {
                break Some(due_ns);
            }
            let connection = &mut self.load.connections[self.next_connection % count];
            self.issued += connection.enqueue(self.workload, due_ns);
            self.next_connection += 1;
        };
        (first..self.next_connection).take(count).try_for_each(|turn| self.send(turn % count))?;
        Ok(next_due_ns)
    }

    #[inline]
    fn may_issue(&self, at_ns: u64) -> bool {
        match self.until {
            Until::Requests(count) => self.issued < count,
            Until::Elapsed(_) | Until::ElapsedAnd(..) => at_ns < self.end_ns,
        }
    }

    fn fraction_done(&self, now: Duration) -> f64 {
        match self.until {
            Until::Requests(count) => self.answered as f64 / count as f64,
            Until::Elapsed(length) | Until::ElapsedAnd(length, _) => now.div_duration_f64(length),
        }
    }
}
