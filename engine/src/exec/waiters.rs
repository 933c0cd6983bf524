//! The clients that are blocked on keys, in the order of their arrival.

use std::collections::BTreeSet;
use std::sync::Arc;

use nohash_hasher::IntMap;

use super::home::Home;
use super::{Client, WaitId};
use crate::args::Request;
use crate::commands::spec::Command;
use crate::shard::{Placement, key_id};
use crate::tx::Block;
use crate::value::Kind;

pub struct Waiter {
    pub home: Arc<Home>,
    pub client: Client,
    pub command: &'static Command,
    /// The command to run again.
    pub request: Request,
    pub block: Block,
}

/// Those who wait for one key.
pub struct Queue {
    pub db: usize,
    pub key: Arc<[u8]>,
    waits: BTreeSet<u64>,
    removal_wakers: usize,
    /// When they run again even if the key has not changed.
    alarm_ms: Option<u64>,
}

#[derive(Default)]
pub struct Waiters {
    last_wait: u64,
    by_wait: std::collections::HashMap<u64, Arc<Waiter>>,
    by_key: IntMap<u64, Queue>,
    /// Each queue's alarm, with its key's id.
    alarms: BTreeSet<(u64, u64)>,
}

impl Waiters {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_wait.is_empty()
    }

    #[inline]
    pub fn queue(&self, key_id: u64) -> Option<&Queue> {
        self.by_key.get(&key_id)
    }

    pub fn key_ids(&self) -> impl ExactSizeIterator<Item = u64> {
        self.by_key.keys().copied()
    }

    pub fn add(&mut self, waiter: Waiter, placement: Placement) -> WaitId {
        self.last_wait += 1;
        for key in waiter.block.keys.args().iter() {
            let db = waiter.client.db;
            let new = || Queue {
                db,
                key: key.into(),
                waits: BTreeSet::new(),
                removal_wakers: 0,
                alarm_ms: None,
            };
            let id = key_id(db, placement.hash(key));
            let queue = self.by_key.entry(id).or_insert_with(new);
            queue.removal_wakers +=
                usize::from(queue.waits.insert(self.last_wait) && waiter.block.wakes_on_removal);
            self.set_alarm(id, waiter.block.retry_at_ms);
        }
        self.by_wait.insert(self.last_wait, Arc::new(waiter));
        WaitId(self.last_wait)
    }

    /// False if it was not waiting any more.
    pub fn remove(&mut self, WaitId(wait): WaitId, placement: Placement) -> bool {
        let Some(waiter) = self.by_wait.remove(&wait) else { return false };
        for key in waiter.block.keys.args().iter() {
            let id = key_id(waiter.client.db, placement.hash(key));
            let Some(queue) = self.by_key.get_mut(&id) else { continue };
            queue.removal_wakers -=
                usize::from(queue.waits.remove(&wait) && waiter.block.wakes_on_removal);
            if queue.waits.is_empty() {
                queue.alarm_ms.inspect(|at_ms| _ = self.alarms.remove(&(*at_ms, id)));
                self.by_key.remove(&id);
            }
        }
        true
    }

    /// Moves the alarm of those who wait for a key, if a time is given.
    pub fn set_alarm(&mut self, key_id: u64, at_ms: Option<u64>) {
        if let Some((at_ms, queue)) = at_ms.zip(self.by_key.get_mut(&key_id)) {
            if let Some(old_ms) = queue.alarm_ms.replace(at_ms) {
                self.alarms.remove(&(old_ms, key_id));
            }
            self.alarms.insert((at_ms, key_id));
        }
    }

    #[inline]
    pub fn next_alarm_ms(&self) -> u64 {
        self.alarms.first().map_or(u64::MAX, |(at_ms, _)| *at_ms)
    }

    /// Takes the id of a key whose alarm is due.
    pub fn pop_alarm(&mut self, now_ms: u64) -> Option<u64> {
        (self.next_alarm_ms() <= now_ms).then(|| self.alarms.pop_first())?.map(|(_, id)| id)
    }

    /// The oldest waiter later than `after` who should run again now that a key holds `kind`.
    pub fn next_ready(
        &self,
        key_id: u64,
        kind: Option<Kind>,
        after: WaitId,
    ) -> Option<(WaitId, Arc<Waiter>)> {
        let queue =
            self.queue(key_id).filter(|queue| kind.is_some() || queue.removal_wakers > 0)?;
        let mut waiters =
            queue.waits.range(after.0 + 1..).map(|wait| (WaitId(*wait), &self.by_wait[wait]));
        let ready = waiters
            .find(|(_, waiter)| waiter.block.wakes_on_removal || kind == Some(waiter.block.kind));
        ready.map(|(wait, waiter)| (wait, Arc::clone(waiter)))
    }
}
