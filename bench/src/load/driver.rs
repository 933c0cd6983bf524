//! One run: decides when each request leaves, and collects the replies.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::errno::Errno;
use nix::sys::epoll::{EpollEvent, EpollFlags};
use nix::sys::timerfd::{Expiration, TimerSetTimeFlags};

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
    epoch: Instant,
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
        let epoch = Instant::now();
        Ok(Self {
            load,
            workload,
            pace,
            until,
            outcome,
            epoch,
            issued: 0,
            answered: 0,
            end_ns,
            alarm_ns: u64::MAX,
            next_connection: 0,
        })
    }

    pub fn run(mut self) -> Result<Outcome> {
        let names: Vec<_> = self.workload.template_names().collect();
        let progress = Progress::new(format!("{}: {}", self.load.server_name, names.join(", ")))?;
        let mut events = [EpollEvent::empty(); 256];
        let (mut last_upkeep, mut last_reply) = (Duration::ZERO, Duration::ZERO);
        self.epoch = Instant::now();
        (0..self.load.connections.len()).try_for_each(|index| self.send(index))?;
        loop {
            let now = self.epoch.elapsed();
            let next_due_ns = self.follow_schedule(now)?;
            if next_due_ns.is_none() && self.answered == self.issued {
                return Ok(self.outcome.finish(now));
            }
            if now - last_upkeep >= UPKEEP_INTERVAL {
                last_upkeep = now;
                interrupt::check()?;
                ensure!(now - last_reply < PATIENCE, "no reply in {PATIENCE:?}");
                progress.show(self.fraction_done(now), self.answered as f64 / now.as_secs_f64());
            }
            let answered_before = self.answered;
            next_due_ns.map_or(Ok(()), |due_ns| self.set_alarm(due_ns))?;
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

    fn set_alarm(&mut self, due_ns: u64) -> Result<()> {
        if std::mem::replace(&mut self.alarm_ns, due_ns) != due_ns {
            // Zero would turn it off.
            let wait = Duration::from_nanos(due_ns).saturating_sub(self.epoch.elapsed());
            let expiration = Expiration::OneShot(wait.max(Duration::from_nanos(1)).into());
            self.load.alarm.set(expiration, TimerSetTimeFlags::empty())?;
        }
        Ok(())
    }

    fn handle(&mut self, event: &EpollEvent) -> Result<()> {
        let index = event.data() as usize;
        if event.events().contains(EpollFlags::EPOLLIN) {
            self.answered += self.load.connections[index].receive(self.epoch, &mut self.outcome)?;
        }
        ensure!(!event.events().contains(EpollFlags::EPOLLRDHUP), "the server closed a connection");
        self.send(index)
    }

    /// Sends what a connection has queued: in a closed loop, a new batch if the last is answered.
    fn send(&mut self, index: usize) -> Result<()> {
        if let Pace::Closed { pipeline } = self.pace
            && self.load.connections[index].in_flight() == 0
        {
            let now_ns = self.epoch.elapsed().as_nanos() as u64;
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
        let Pace::Open { per_second } = self.pace else { return Ok(None) };
        let (first, count) = (self.next_connection, self.load.connections.len());
        let next_due_ns = loop {
            let due_ns = (self.issued as f64 * 1e9 / per_second) as u64;
            if !self.may_issue(due_ns) {
                break None;
            }
            let connection = &mut self.load.connections[self.next_connection % count];
            if due_ns > now_ns
                || self.issued - self.answered >= MAX_IN_FLIGHT
                || connection.unsent_bytes() >= MAX_UNSENT_BYTES
            {
                break Some(due_ns);
            }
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
