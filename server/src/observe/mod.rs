//! Watching commands go by: statistics, the slow log, monitors, pauses and clients' caches.
//!
//! While nobody needs to see each command, the dispatcher pays one branch for all of this. An
//! *audited* command runs under the token instead of in a part, so that it is seen in its order.

mod latency;
mod monitor;
mod pause;
mod redact;
mod slowlog;
pub mod tracking;

use std::cell::OnceCell;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use evenkeel_engine::Result;
use evenkeel_engine::args::Args;
use evenkeel_engine::commands::spec::{Command, Flag, Group};
use evenkeel_engine::exec::meter::{Meter, Meters, Witness};
use evenkeel_engine::reply::Reply;
use evenkeel_engine::tx::Origin;
pub use latency::{History, Spikes};
pub use monitor::Monitor;
use parking_lot::Mutex;
pub use pause::Held;
pub use slowlog::SlowLog;

use crate::client::{Client, Record};
use crate::commands::{Builtin, Call, Found, catalog};
use crate::config::Config;
use crate::server::Server;

/// With a slow log's threshold below this, brief commands reach it too, so all are timed.
const TIME_ALL_BELOW: Duration = Duration::from_micros(10);

/// A reason to look at every command.
#[derive(Clone, Copy)]
enum Concern {
    Monitors = 1,
    Timing = 2,
    Pause = 4,
}

/// Every thread reads it for every command, so it has cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Concerns(AtomicU8);

/// See the module's description.
#[derive(Default)]
pub struct Observer {
    /// The commands that took long.
    pub slow_log: Mutex<SlowLog>,
    /// The events that took long.
    pub spikes: Mutex<Spikes>,
    /// What clients have cached.
    pub caches: Arc<tracking::Caches>,
    concerns: Concerns,
    meters: OnceLock<Arc<Meters>>,
    monitors: monitor::Monitors,
    pause: Mutex<Option<pause::Pause>>,
}

impl Observer {
    /// The counts and times of commands.
    pub fn meters(&self) -> &Arc<Meters> {
        self.meters.get().expect("the observer is attached before any command runs")
    }

    /// Whether [`audit`] must see this client's next command.
    #[inline(always)]
    pub fn concerns(&self, client: &Client) -> bool {
        self.concerns.0.load(Relaxed) | u8::from(client.settled_caller.origin.is_audited) != 0
    }

    /// Brings up to date what the engine is told of a client.
    pub fn settle_origin(&self, client: &mut Client) -> Origin {
        let origin = &mut client.settled_caller.origin;
        origin.is_audited =
            self.has(Concern::Monitors) || self.has(Concern::Timing) || client.tracking.is_some();
        origin.caches = client.tracking.as_ref().is_some_and(|it| it.remembers_reads());
        *origin
    }

    fn has(&self, concern: Concern) -> bool {
        self.concerns.0.load(Relaxed) & concern as u8 != 0
    }

    fn set(&self, concern: Concern, holds: bool) {
        match holds {
            true => self.concerns.0.fetch_or(concern as u8, Relaxed),
            false => self.concerns.0.fetch_and(!(concern as u8), Relaxed),
        };
    }
}

/// Starts observing. What was loaded before does not count.
pub fn attach(server: &Arc<Server>) {
    let meters = server.observer.meters.get_or_init(|| Meters::new(Link(Arc::downgrade(server))));
    server.db.session(|session| session.start_metering(meters));
    server.db.common().invalidation.attach(server.observer.caches.clone());
    configure(server, &server.config());
}

/// Puts the options into effect.
pub fn configure(server: &Server, config: &Config) {
    let (observer, options) = (&server.observer, &config.monitoring);
    let slow = options.slow_threshold();
    observer.meters().set_slow(slow.min(options.spike_threshold()));
    observer.set(Concern::Timing, slow < TIME_ALL_BELOW);
    observer.slow_log.lock().trim(options.slow_log_entries);
    observer.caches.set_max_keys(options.tracked_keys);
}

/// The main thread's share, once a second.
pub fn tend(server: &Server) {
    let snapshots = server.persistence().status().snapshots;
    let threshold = server.config().monitoring.spike_threshold();
    server.observer.spikes.lock().note_forks(snapshots.forks, snapshots.pause, threshold);
    server.observer.caches.trim(usize::MAX);
}

/// Prepares a command for being observed. False if it must wait for the end of a pause.
#[inline(never)]
pub fn audit(server: &Server, client: &mut Client, found: Found) -> bool {
    if server.observer.has(Concern::Pause) && server.holds_back(client, found) {
        return false;
    }
    server.observer.settle_origin(client);
    if let Found::Data(_) = found {
        client.spend_caching_choice();
    }
    true
}

/// Runs one of the server's own commands, whose `args` start with its name, under observation.
#[inline]
pub fn builtin<'a>(
    (builtin, args): (&Builtin, Args<'_>),
    in_script: bool,
    call: &mut Call<'a>,
    out: &mut Reply,
    run: impl FnOnce(&mut Call<'a>, &mut Reply) -> Result<()>,
) -> Result<()> {
    thread_local!(static METER: OnceCell<Meter> = const { OnceCell::new() });
    let (server, mark) = (call.server, out.mark());
    let origin = Origin { in_script, ..call.client.settled_caller.origin };
    // Monitors see a script before its commands, and all else once it has run.
    let is_script = builtin.group == Group::Scripting;
    if origin.is_audited && is_script {
        server.show_monitors(origin, call.client.db, builtin, args);
    }
    let result = METER.with(|meter| {
        let meter = meter.get_or_init(|| server.observer.meters().add_meter());
        let lap = match origin.is_audited {
            true => Some(meter.begin_timed(builtin)),
            false => meter.begin(builtin, args),
        };
        let result = run(call, out);
        lap.into_iter().for_each(|lap| _ = meter.end(lap, builtin, args, origin.client_id));
        result
    });
    let count = |text: &[u8]| server.observer.meters().count_failure(builtin.number(), text);
    match (&result, out.bytes.get(mark..)) {
        (Err(error), _) => count(error.to_string().as_bytes()),
        (Ok(()), Some([b'-', text @ ..])) => count(text),
        (Ok(()), _) => {}
    }
    if origin.is_audited && !is_script {
        server.show_monitors(origin, call.client.db, builtin, args);
    }
    if origin.is_audited && !call.in_exec && builtin.name != "CLIENT|CACHING" {
        call.client.spend_caching_choice();
    }
    result
}

/// Counts a request that was refused before it could run.
#[cold]
pub fn rejected(server: &Server, args: Args<'_>, error: &evenkeel_engine::Error) {
    let number = catalog::named_by(args).map(|command| command.number());
    server.observer.meters().count_rejection(number, error.to_string().as_bytes());
}

/// The engine's way back to the server that owns it.
struct Link(Weak<Server>);

impl Link {
    fn tracker(&self, client_id: u64) -> Option<Arc<Record>> {
        self.0.upgrade()?.observer.caches.record(client_id)
    }
}

impl Witness for Link {
    fn was_slow(&self, client_id: u64, command: &Command<()>, args: Args<'_>, time: Duration) {
        let Some(server) = self.0.upgrade() else { return };
        let config = server.config();
        if time >= config.monitoring.spike_threshold() {
            let event = if command.is(Flag::Fast) { "fast-command" } else { "command" };
            server.observer.spikes.lock().note(event, time);
        }
        // The commands of a transaction are logged for themselves.
        if time >= config.monitoring.slow_threshold() && command.name != "EXEC" {
            let client = server.clients.lock().get(&client_id).cloned();
            let mut log = server.observer.slow_log.lock();
            log.push(client.as_deref(), command.name, args, time);
            log.trim(config.monitoring.slow_log_entries);
        }
    }

    fn untold(&self, client_id: u64) -> usize {
        self.tracker(client_id).map_or(0, |record| record.untold())
    }

    fn tell(&self, client_id: u64, count: usize, out: &mut Reply) {
        self.tracker(client_id).into_iter().for_each(|record| record.tell(count, out));
    }

    fn ran(&self, origin: Origin, db: usize, command: &Command, args: Args<'_>) {
        let Some(server) = self.0.upgrade() else { return };
        if !origin.is_retry {
            server.show_monitors(origin, db, command, args);
        }
        if origin.caches && !command.is(Flag::Writes) {
            let caches = &server.observer.caches;
            command.for_each_key(args, |at, _| caches.remember(origin.client_id, &args[at]));
        }
    }
}
