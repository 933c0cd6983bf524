//! Redis's replication protocol, in both directions. `docs/scaling.md` is the manual.
//!
//! Outward, the [`Feed`] turns the log's order into the stream, and each [`Replica`]'s connection
//! stays on its shard's thread, which pulls from it. Inward, a [`Link`] has a thread that loads
//! the primary's dump and applies its stream. One more thread changes the role and keeps time.
//!
//! Locks are taken in this order: `applying`, the engine's token, the log, the feed.

mod apply;
mod backlog;
mod control;
mod dump;
mod feed;
mod follow;
mod input;
mod link;
mod payload;
mod replica;
mod waits;
mod wire;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, Sender};

pub use control::{Event, let_replicas_catch_up, start};
use evenkeel_engine::tx::Ban;
pub use feed::{Feed, State};
pub use link::{Link, Phase};
use parking_lot::Mutex;
pub use replica::{Greeting, Outflow, Replica, Stage};
pub use waits::{Proof, Want};

use crate::config::Config;
use crate::server::Server;

/// The server's part in replication.
pub struct Replication {
    /// The stream, and those who read it.
    pub feed: Arc<Feed>,
    /// Present on a replica.
    link: Mutex<Option<Arc<Link>>>,
    /// Held while the data and the feed's offset may disagree, and while the role changes.
    applying: Mutex<()>,
    /// Held while a child writes a dump, so that there is one at a time.
    exporting: Mutex<()>,
    /// Set while the old data has been dropped and the new is not in place.
    is_loading: AtomicBool,
    events: Sender<Event>,
    unheard: Mutex<Option<Receiver<Event>>>,
}

impl Default for Replication {
    fn default() -> Self {
        let (feed, link, applying, exporting, is_loading) = Default::default();
        let (events, unheard) = mpsc::channel();
        Self { feed, link, applying, exporting, is_loading, events, unheard: Some(unheard).into() }
    }
}

impl Replication {
    /// The link to the primary, on a replica.
    pub fn link(&self) -> Option<Arc<Link>> {
        self.link.lock().clone()
    }

    /// Gives the control thread something to do. A client has one such event at most.
    pub fn post(&self, event: Event) {
        // The thread lasts as long as the process.
        let _ = self.events.send(event);
    }
}

/// Puts changed options into effect.
pub fn apply(server: &Server, config: &Config) -> Result<(), String> {
    server.replication.feed.lock().configure(config);
    update_ban(server);
    Ok(())
}

/// Tells the engine what to refuse, after anything that bears on that.
pub fn update_ban(server: &Server) {
    // The feed's lock keeps two of these apart.
    let state = server.replication.feed.lock();
    let link = server.replication.link();
    let is_up = link.as_ref().is_some_and(|link| link.phase() == Phase::Up);
    server.db.common().bans.set(match () {
        () if server.replication.is_loading.load(Relaxed) => Ban::Loading,
        () if link.is_some() && !is_up && !state.options.serves_stale => Ban::Stale,
        () if link.is_some() || state.options.primary.is_some() => Ban::ReadOnly,
        () if state.good_replicas().is_some_and(|good| good < state.options.min_replicas) => {
            Ban::NoReplicas
        }
        () => Ban::Lifted,
    });
}

/// Forty hex digits that differ each time.
pub fn random_id() -> String {
    let random = RandomState::new();
    (0..5).map(|part| format!("{:08x}", random.hash_one(part) as u32)).collect()
}
