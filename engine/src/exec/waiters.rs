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
}

#[derive(Default)]
pub struct Waiters {
    last_wait: u64,
    by_wait: std::collections::HashMap<u64, Arc<Waiter>>,
    by_key: IntMap<u64, Queue>,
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
            let new = || Queue { db, key: key.into(), waits: BTreeSet::new(), removal_wakers: 0 };
            let queue = self.by_key.entry(key_id(db, placement.hash(key))).or_insert_with(new);
            queue.removal_wakers +=
                usize::from(queue.waits.insert(self.last_wait) && waiter.block.wakes_on_removal);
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
                self.by_key.remove(&id);
            }
        }
        true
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
