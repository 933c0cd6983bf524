//! A host that drives every worker from one thread, on a clock that the test moves.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use evenkeel_engine::args::Request;
use evenkeel_engine::exec::{Client, Pushed, Worker};
use evenkeel_engine::shard::{Settings, Usage};
use evenkeel_engine::sys::clock::ManualClock;
use evenkeel_engine::{Db, commands};

pub struct Host {
    pub db: Db,
    pub clock: Arc<ManualClock>,
    workers: Vec<Worker>,
    replies: Vec<u8>,
}

impl Host {
    pub fn new(seed: u64, shards: usize, settings: Settings) -> Self {
        let clock = Arc::new(ManualClock::at(1_000_000));
        let builder = Db::builder().shards(shards).seed(seed).settings(settings);
        let (db, workers) = builder.clock(clock.clone()).open_hosted().unwrap();
        Self { db, clock, workers, replies: Vec::new() }
    }

    pub fn push(&mut self, db: usize, words: &[&[u8]]) {
        let request: Request = words.iter().collect();
        let command = commands::lookup(request.args()).unwrap();
        let pushed =
            self.workers[0].push(Client { db, ..Client::default() }, command, request.args());
        assert_eq!(pushed, Pushed::Accepted);
    }

    /// The replies to all that was pushed.
    pub fn replies(&mut self) -> Vec<u8> {
        self.workers[0].poll_all(|delivery| self.replies.extend(delivery.bytes));
        assert!(self.workers[0].is_drained());
        std::mem::take(&mut self.replies)
    }

    /// Does all the upkeep that is due.
    pub fn rest(&mut self) {
        let is_busy = |worker: &mut Worker| {
            worker.poll(|delivery| assert!(delivery.bytes.is_empty()));
            worker.park(Waker::noop()) == Some(Duration::ZERO)
        };
        let rests = (0..100_000)
            .any(|_| self.workers.iter_mut().map(is_busy).filter(|busy| *busy).count() == 0);
        assert!(rests, "upkeep never ends");
    }

    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        self.db.session(|session| session.usage()).into_iter().for_each(|usage| total += usage);
        total
    }

    /// The slab pages and index segments that are in use.
    pub fn frames(&self) -> usize {
        self.db.session(|session| {
            let shards = session.shards();
            shards
                .iter()
                .map(|shard| shard.pools().pages.in_use() + shard.pools().segments.in_use())
                .sum()
        })
    }

    pub fn check_integrity(&self) {
        self.db
            .session(|session| session.shards().iter().for_each(|shard| shard.check_integrity()));
    }
}
