//! The end of a turn: running what is due, handing over replies, and going to sleep.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::Worker;
use crate::exec::home::Mail;
use crate::exec::{Admission, Delivery, Journal};
use crate::shard::Relocation;

const SPARE_TURNS_LIMIT: usize = 16;
/// Sleep is cut short after this, in case the machine's clock has been set forward.
const MAX_SLEEP_MS: u64 = 10_000;

impl Worker {
    /// Ends the turn, and hands over the replies that are ready.
    pub fn poll(&mut self, deliver: impl FnMut(Delivery<'_>)) {
        self.end_turn();
        self.deliver(deliver);
    }

    /// The first half of `poll`: runs what was pushed and a slice of any other work, and wakes the log.
    pub fn end_turn(&mut self) {
        self.router.home.bell.rouse();
        self.router.publish(&self.shared);
        self.run_job();
        if self.alarm_in_ms() == Some(0) {
            self.session(|session| session.ring_alarm());
        }
        let is_due = self.upkeep_in_ms() == Some(0);
        // Replies go out first, but only once in a row, so that a busy shard keeps up.
        self.has_put_off_upkeep =
            is_due && !self.has_put_off_upkeep && !self.router.turn.is_empty();
        if let Some(shard) = self.shard.filter(|_| is_due && !self.has_put_off_upkeep) {
            self.router.publish_upkeep(
                &self.shared,
                shard,
                self.shared.log_admission() == Admission::Go,
            );
        }
        self.run_pushed();
        if let Some(journal) = self.shared.journal() {
            journal.submit();
        }
    }

    /// Publishes what was pushed and runs the shard's parts. In a long turn, that keeps buffers small.
    pub fn run_pushed(&mut self) {
        self.router.publish(&self.shared);
        self.router.attend(&self.shared, self.shard);
        self.read_mail();
        if !self.router.turn.is_empty() {
            let next = self.spare_turns.pop().unwrap_or_default();
            self.in_flight.push_back(mem::replace(&mut self.router.turn, next));
            self.router.number += 1;
        }
    }

    /// The second half of `poll`.
    pub fn deliver(&mut self, mut deliver: impl FnMut(Delivery<'_>)) {
        if self.aside.gate().is_some() {
            self.aside.release(self.released(), &mut deliver);
        }
        while self.first_is_ready()
            && let Some(mut turn) = self.in_flight.pop_front()
        {
            turn.deliver(&mut |delivery| self.aside.filter(delivery, &mut deliver));
            self.router.recycle(&mut turn);
            if self.spare_turns.len() < SPARE_TURNS_LIMIT {
                self.spare_turns.push(turn);
            }
        }
    }

    /// Like `poll`, but runs on this thread whatever other shards have left to do. Afterwards
    /// only the log can hold a reply back.
    pub fn poll_all(&mut self, deliver: impl FnMut(Delivery<'_>)) {
        self.router.publish(&self.shared);
        self.router.attend(&self.shared, self.shard);
        (0..self.shared.common.placement.shards())
            .for_each(|shard| drop(self.shared.order.hold(shard)));
        self.poll(deliver);
    }

    /// Moves some of its shard's large values to new allocations. A whole pass undoes the
    /// fragmentation of an allocator that fills its lowest holes first.
    ///
    /// Says when to call again, or None once the pass is over.
    pub fn relocate(&mut self, pass: &mut Relocation) -> Option<Duration> {
        const SLICE: Duration = Duration::from_micros(100);
        const RETRY: Duration = Duration::from_millis(20);
        let is_paused = self.shared.common.compaction_paused.load(Relaxed);
        let Some(mut seat) = self.shared.order.try_hold(self.shard?).filter(|_| !is_paused) else {
            return Some(if is_paused { RETRY } else { SLICE });
        };
        let until = Instant::now() + SLICE;
        while Instant::now() < until {
            seat.shard.relocate_some(pass).then_some(())?;
        }
        Some(Duration::ZERO)
    }

    /// Whether every reply has been delivered, apart from those of blocked clients.
    pub fn is_drained(&self) -> bool {
        self.in_flight.is_empty()
            && self.router.turn.is_empty()
            && self.jobs.is_empty()
            && self.aside.gate().is_none()
    }

    /// Says how long the thread may sleep before the next `poll`: None means until `waker` is woken.
    pub fn park(&mut self, waker: &Waker) -> Option<Duration> {
        let home = &self.router.home;
        home.bell.doze(waker);
        let awaits_log = self.in_flight.front().is_some_and(|turn| turn.gate > self.released())
            || self.aside.gate().is_some();
        if let Some(journal) =
            self.shared.journal().filter(|_| awaits_log || self.was_paused || !self.jobs.is_empty())
        {
            journal.wake_on_progress(&Arc::clone(home).into());
        }
        let has_work = !home.mail.is_empty()
            || self.jobs.iter().any(|working| self.job_admission(working) != Admission::Wait)
            || !self.router.turn.is_empty()
            || self.shard.is_some_and(|shard| self.shared.order.is_behind(shard))
            || self.first_is_ready()
            || self.aside.gate().is_some_and(|gate| gate <= self.released())
            || (self.was_paused && !self.writes_paused());
        let due_in_ms = || self.upkeep_in_ms().into_iter().chain(self.alarm_in_ms()).min();
        let sleep_ms = if has_work { Some(0) } else { due_in_ms() };
        if sleep_ms == Some(0) {
            self.router.home.bell.rouse();
        }
        sleep_ms.map(|sleep_ms| Duration::from_millis(sleep_ms.min(MAX_SLEEP_MS)))
    }

    pub(super) fn read_mail(&mut self) {
        while let Some(mail) = self.router.home.mail.pop() {
            match mail {
                Mail::Done { part, turn, position } => {
                    let turn = match (self.router.number - turn) as usize {
                        0 => &mut self.router.turn,
                        age => {
                            let position = self.in_flight.len() - age;
                            &mut self.in_flight[position]
                        }
                    };
                    turn.parts[position] = Some(part);
                    turn.parts_out -= 1;
                }
                Mail::Served { client, mut reply, gate } => {
                    let turn = &mut self.router.turn;
                    turn.own(client).bytes.append(&mut reply);
                    turn.own_written(client.tag, 1, true);
                    turn.gate = turn.gate.max(gate);
                }
            }
        }
    }

    fn released(&self) -> u64 {
        self.shared.journal().map_or(u64::MAX, Journal::released)
    }

    fn first_is_ready(&self) -> bool {
        self.in_flight.front().is_some_and(|turn| {
            // No client sees a replayer's replies.
            let is_gated = turn.gate != 0 && !self.router.replaying;
            turn.parts_out == 0 && (!is_gated || turn.gate <= self.released())
        })
    }

    fn alarm_in_ms(&self) -> Option<u64> {
        let alarm_ms = self.shared.alarm_ms.load(Relaxed);
        (self.shard == Some(0) && alarm_ms != u64::MAX)
            .then(|| alarm_ms.saturating_sub(self.shared.clock.now_ms()))
    }

    fn upkeep_in_ms(&self) -> Option<u64> {
        let due_ms = self.router.home.upkeep_due_ms.load(Relaxed);
        (self.shard.is_some() && due_ms != u64::MAX)
            .then(|| due_ms.saturating_sub(self.shared.clock.now_ms()))
    }
}
