//! One run of the real engine, with each of its threads stepped by the simulation.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};
use std::task::Waker;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::history::{Crash, History, KEYS, State};
use crate::args::Request;
use crate::exec::{Admission, Client, Pushed, Worker};
use crate::persist::log::driver::Driver;
use crate::persist::log::watchdog::Watchdog;
use crate::persist::{self, Files, Fsync, Keeper, Persistence, Policy, Purpose, Setup};
use crate::reply::Reply;
use crate::sys::disk::SimDisk;
use crate::sys::queue::SimQueue;
use crate::{Db, commands};

/// What `everysec` can lose at worst.
const WORST_LAG: Duration = Duration::from_secs(3);

pub struct Process {
    rng: SmallRng,
    db: Db,
    workers: Vec<Worker>,
    persistence: Persistence,
    driver: Driver,
    watchdog: Watchdog,
    keeper: Keeper,
    policy: Policy,
    now: Duration,
    /// Callbacks report here how many commands they vouch for.
    durable: (mpsc::Sender<usize>, mpsc::Receiver<usize>),
    acknowledged: usize,
    acknowledged_at: VecDeque<(Duration, usize)>,
    /// Replies to so many commands may have gone out ahead of the kernel, and ahead of the disk.
    excused_from_kill: usize,
    excused_from_power_cut: usize,
}

fn random_policy(rng: &mut SmallRng) -> Policy {
    Policy {
        log: rng.random_bool(0.85),
        fsync: [Fsync::Always, Fsync::EverySecond, Fsync::No][rng.random_range(0..3)],
        compact_min_bytes: [500, u64::MAX][rng.random_range(0..2)],
        ..Policy::default()
    }
}

impl Process {
    pub fn start(disk: &SimDisk, seed: u64) -> persist::Result<Self> {
        let mut rng = SmallRng::seed_from_u64(seed);
        let builder = Db::builder().shards(rng.random_range(1..=3)).seed(rng.random());
        let (db, workers) = builder.open_hosted().unwrap();
        let (policy, disk) = (random_policy(&mut rng), Arc::new(disk.clone()));
        let mut setup = Setup::new(Files::in_dir("/data"));
        (setup.policy, setup.disk, setup.segment_bytes) =
            (policy.clone(), disk, rng.random_range(30..600));
        let (opening, store) = db.recover(setup, rng.random())?;
        let (persistence, keeper, folder) = opening.into_parts(store, db.shared.clock.clone());
        if rng.random_bool(0.3) {
            persistence.log().update(|writer| writer.write_through());
        }
        let driver =
            Driver::new(persistence.log().clone(), folder, Box::new(SimQueue::new(rng.random())));
        Ok(Self {
            rng,
            db,
            workers,
            persistence,
            driver,
            keeper,
            policy,
            watchdog: Watchdog::default(),
            now: Duration::ZERO,
            durable: mpsc::channel(),
            acknowledged: 0,
            acknowledged_at: VecDeque::new(),
            excused_from_kill: 0,
            excused_from_power_cut: 0,
        })
    }

    pub fn is_logging(&self) -> bool {
        self.policy.log
    }

    pub fn state(&self) -> State {
        let read = |key: &str| {
            let (request, mut reply) = (Request::from_iter(["GET", key]), Reply::default());
            let command = commands::lookup(request.args()).unwrap();
            self.db.session(|session| session.call(0, command, request.args(), &mut reply));
            Some((
                key.to_owned(),
                String::from_utf8(reply.bytes).unwrap().lines().nth(1)?.to_owned(),
            ))
        };
        KEYS.into_iter().filter_map(read).collect()
    }

    /// Lets one thread, or one client, or time itself, take one step.
    pub fn step(&mut self, history: &mut History) {
        match self.rng.random_range(0..100) {
            0..22 => self.write(history),
            22..34 => self.deliver(history),
            34..68 => _ = self.driver.step(self.now),
            68..76 => self.work_as_caller(),
            76..86 => _ = self.keeper.step(self.now),
            86..95 => self.pass_time(),
            95..97 => self.ask_for_sync(history.commands()),
            97..99 => self.ask_for_snapshot(history.commands()),
            _ => {
                self.policy = random_policy(&mut self.rng);
                self.persistence.set_policy(self.policy.clone());
            }
        }
        self.durable.1.try_iter().for_each(|commands| history.promise(Crash::PowerCut, commands));
        let log = self.persistence.status().log;
        if !log.is_on || log.is_stalled || log.failure.is_some() {
            self.excused_from_kill = history.commands();
        }
        if !log.is_on || self.policy.fsync != Fsync::Always {
            self.excused_from_power_cut = history.commands();
        }
    }

    /// Whether the log and the keeper get back to work by themselves, on a disk that is well again.
    pub fn heals(&mut self, history: &mut History) -> bool {
        self.policy.log = true;
        self.persistence.set_policy(self.policy.clone());
        self.ask_for_sync(history.commands());
        let sequence = self.last_sequence();
        (0..2000).any(|_| {
            self.now += Duration::from_millis(100);
            self.driver.step(self.now);
            self.keeper.step(self.now);
            self.persistence.is_durable(sequence)
                && self.db.shared.journal().unwrap().admission() == Admission::Go
        }) && {
            history.promise(Crash::PowerCut, history.commands());
            true
        }
    }

    fn write(&mut self, history: &mut History) {
        let position = self.rng.random_range(0..self.workers.len());
        let worker = &mut self.workers[position];
        if self.db.shared.journal().unwrap().admission() != Admission::Go {
            return;
        }
        if self.policy.fsync == Fsync::EverySecond && self.persistence.status().log.is_on {
            let is_old = |(time, _): &mut (Duration, usize)| *time + WORST_LAG <= self.now;
            while let Some((_, commands)) = self.acknowledged_at.pop_front_if(is_old) {
                history.promise(Crash::PowerCut, commands);
            }
        }
        for _ in 0..self.rng.random_range(1..4) {
            let request = Request::from_iter(history.extend(&mut self.rng));
            let client = Client { tag: history.commands() as u64, ..Client::default() };
            let command = commands::lookup(request.args()).unwrap();
            assert_eq!(worker.push(client, command, request.args()), Pushed::Accepted);
        }
        // This publishes the turn and leaves its parts queued, so that shards run out of step.
        worker.session(|_| ());
    }

    fn deliver(&mut self, history: &mut History) {
        let position = self.rng.random_range(0..self.workers.len());
        self.workers[position].poll(|delivery| {
            assert!(!delivery.bytes.starts_with(b"-"), "{}", delivery.bytes.escape_ascii());
            let commands = delivery.tag as usize;
            // A reply that changed nothing may go out before the writes ahead of it are logged.
            if !history.changed_anything(commands) {
                return;
            }
            if commands > self.excused_from_power_cut {
                history.promise(Crash::PowerCut, commands);
            } else if commands > self.excused_from_kill {
                history.promise(Crash::Kill, commands);
                self.acknowledged = self.acknowledged.max(commands);
            }
        });
    }

    fn work_as_caller(&self) {
        let log = self.persistence.log();
        // Otherwise the caller would wait for the driver, which only this thread can step.
        if !log.inspect(|writer| writer.is_strict() && writer.is_at_disk()) {
            log.work_for(log.inspect(|writer| writer.merged()), || self.now);
        }
    }

    fn pass_time(&mut self) {
        let log = self.persistence.log();
        self.watchdog.step(log, self.now, Waker::noop(), || false);
        self.acknowledged_at.push_back((self.now, self.acknowledged));
        self.now += Duration::from_millis([1, 1, 1, 2, 150, 1100][self.rng.random_range(0..6)]);
        self.watchdog.step(log, self.now, Waker::noop(), || self.rng.random());
    }

    fn last_sequence(&self) -> u64 {
        self.db.session(|session| {
            session.shards();
            session.seal()
        })
    }

    fn ask_for_sync(&mut self, commands: usize) {
        let durable = self.durable.0.clone();
        let then = move |is_durable: bool| _ = is_durable.then(|| durable.send(commands));
        self.persistence.when_durable(self.last_sequence(), Box::new(then));
    }

    fn ask_for_snapshot(&mut self, commands: usize) {
        let durable = self.durable.0.clone();
        let on_done =
            Box::new(move |result: Result<(), _>| _ = result.map(|()| durable.send(commands)));
        let (purpose, on_begun) = (Purpose::Save, None);
        self.persistence.snapshot(persist::Request { purpose, on_begun, on_done: Some(on_done) });
    }
}
