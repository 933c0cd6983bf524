//! What all of the server's threads share, and the process's life from start to exit.

pub mod heap;
mod loading;
mod mailbox;
mod start;
mod stats;
mod stop;
mod system;

use std::io;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use evenkeel_engine::Db;
use evenkeel_engine::pubsub::PubSub;
pub use mailbox::{Answer, Mail, Mailbox};
use parking_lot::{Mutex, RwLock};
use socket2::Socket;
pub use start::{STACK_BYTES, run};
pub use stats::{Counters, Samples, Stat};
pub use stop::Stop;
pub use system::allow_clients;

use crate::acl::Acl;
use crate::client::Registry;
use crate::config::Config;
use crate::observe::Observer;
use crate::replication::{Replication, random_id};
use crate::tls::Acceptor;

/// The version of Redis whose commands the server has.
pub const REDIS_VERSION: &str = "7.4.0";

/// What the others know of one shard's thread.
pub struct Thread {
    /// Its mail.
    pub mailbox: Arc<Mailbox>,
    /// How many connections it has, those in its mail included.
    pub connections: AtomicUsize,
    /// Held while it sends and receives. Whoever else holds it may use its idle connections.
    pub sockets: Mutex<()>,
    /// What it has counted.
    pub counters: Counters,
    /// The kernel's number for it, once it runs.
    pub id: OnceLock<nix::unistd::Pid>,
}

/// What all threads share.
pub struct Server {
    /// The engine.
    pub db: Db,
    /// One for each shard.
    pub threads: Vec<Thread>,
    /// Where clients connect. The first thread accepts for all.
    pub listeners: Vec<Arc<Socket>>,
    /// Present if some of the listeners speak TLS.
    pub tls: Option<Arc<Acceptor>>,
    /// Lets one thread at a time run a row of scripts or watched transactions.
    pub borrowing_turn: Arc<Mutex<()>>,
    /// The users.
    pub acl: Acl,
    /// The connected clients.
    pub clients: Registry,
    /// The id of the latest client.
    pub last_client_id: AtomicU64,
    /// Its primary and its replicas.
    pub replication: Replication,
    /// Rates and peaks.
    pub samples: Mutex<Samples>,
    /// Statistics, the slow log, monitors, pauses and tracking.
    pub observer: Observer,
    /// When it started.
    pub started: Instant,
    /// Forty hex digits that differ with each start.
    pub run_id: String,
    /// Why io_uring is not in use, if it is not.
    pub io_uring_refusal: OnceLock<String>,
    config: RwLock<Arc<Config>>,
    stops: Sender<Stop>,
}

impl Server {
    fn new(
        db: Db,
        shards: usize,
        listeners: Vec<Arc<Socket>>,
        config: Config,
        stops: Sender<Stop>,
    ) -> io::Result<Self> {
        let thread = |_| {
            let (connections, sockets, counters, id) = Default::default();
            Ok(Thread { mailbox: Arc::new(Mailbox::new()?), connections, sockets, counters, id })
        };
        Ok(Self {
            db,
            threads: (0..shards).map(thread).collect::<io::Result<_>>()?,
            listeners,
            tls: Acceptor::start(&config.tls)?,
            borrowing_turn: Arc::default(),
            acl: Acl::new(&config)?,
            clients: Registry::default(),
            last_client_id: AtomicU64::new(0),
            replication: Replication::default(),
            samples: Mutex::default(),
            observer: Observer::default(),
            started: Instant::now(),
            run_id: random_id(),
            io_uring_refusal: OnceLock::new(),
            config: RwLock::new(Arc::new(config)),
            stops,
        })
    }

    /// The current options.
    pub fn config(&self) -> Arc<Config> {
        self.config.read().clone()
    }

    /// Replaces the options, and tells every thread.
    pub fn set_config(&self, config: Config) {
        *self.config.write() = Arc::new(config);
        self.threads.iter().for_each(|thread| thread.mailbox.post(Mail::Reconfigure));
    }

    /// Has every thread hold its connections to their users' new rights.
    pub fn review_clients(&self) {
        self.threads.iter().for_each(|thread| thread.mailbox.post(Mail::ReviewClients));
    }

    /// Has every thread move its shard's large values into the allocator's holes.
    pub fn relocate(&self) {
        self.threads.iter().for_each(|thread| thread.mailbox.post(Mail::Relocate));
    }

    /// Blocks until all that any thread has admitted has its place in the order.
    pub fn end_turns(&self) {
        let (running, all_turns_ended) = std::sync::mpsc::channel();
        self.threads.iter().for_each(|thread| thread.mailbox.post(Mail::EndTurn(running.clone())));
        drop(running);
        let _ = all_turns_ended.recv();
    }

    /// The subscriptions.
    pub fn pubsub(&self) -> &Arc<PubSub> {
        &self.db.common().pubsub
    }

    /// The name of the driver in use.
    pub fn io_backend(&self) -> &'static str {
        if self.io_uring_refusal.get().is_some() { "epoll" } else { "io_uring" }
    }

    /// Counters for rare events, which any thread may use.
    pub fn shared_counters(&self) -> &Counters {
        &self.threads[0].counters
    }

    /// A count over all threads.
    pub fn total(&self, stat: Stat) -> u64 {
        self.threads.iter().map(|thread| thread.counters.get(stat)).sum()
    }

    /// The memory that the data takes. Each look also updates the peak.
    pub fn used_bytes(&self) -> usize {
        let (used_bytes, mut samples) = (self.db.common().budget.used_bytes(), self.samples.lock());
        samples.peak_memory_bytes = samples.peak_memory_bytes.max(used_bytes);
        used_bytes
    }

    /// Zeroes the counts and the peaks.
    pub fn reset_stats(&self) {
        self.threads.iter().for_each(|thread| thread.counters.reset());
        self.observer.meters().reset();
        *self.samples.lock() = Samples::default();
    }

    /// Asks the main thread to end the process.
    pub fn stop(&self, stop: Stop) {
        // It has stopped listening only if it is ending the process already.
        let _ = self.stops.send(stop);
    }
}
