//! CLIENT PAUSE. A held command stays in its connection's buffer, and is offered again each turn.

use std::time::{Duration, Instant};

use evenkeel_engine::commands::spec::Flag;

use super::Concern;
use crate::client::Client;
use crate::commands::Found;
use crate::server::{Mail, Server};

/// Longer pauses last this long, which every clock can reach.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);
/// They write no key, but reach replicas or may change a stored count.
const LIKE_WRITES: [&str; 3] = ["PUBLISH", "SPUBLISH", "PFCOUNT"];
/// A failover needs these while everything else stands still.
const NEVER_HELD: [&str; 3] = ["CLIENT|UNPAUSE", "REPLCONF", "PSYNC"];

/// Which commands a pause holds back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Held {
    /// Those that may write.
    Writes,
    /// All.
    All,
}

#[derive(Clone, Copy)]
pub(super) struct Pause {
    held: Held,
    until: Instant,
}

impl Server {
    /// Begins a pause. One that is under way can only get longer and stricter.
    pub fn pause(&self, held: Held, time: Duration) {
        let (now, mut pause) = (Instant::now(), self.observer.pause.lock());
        let new = Pause { held, until: now + time.min(LONGEST) };
        let old = pause.filter(|old| old.until > now).unwrap_or(new);
        *pause = Some(Pause { held: held.max(old.held), until: new.until.max(old.until) });
        self.observer.set(Concern::Pause, true);
    }

    /// Ends any pause.
    pub fn unpause(&self) {
        self.end_pause_if(|_| true);
    }

    /// What the pause holds back, and for how much longer. That is zero until someone ends it.
    #[inline]
    pub fn pause_left(&self) -> Option<(Held, Duration)> {
        let pause = self.observer.has(Concern::Pause).then(|| *self.observer.pause.lock())??;
        Some((pause.held, pause.until.saturating_duration_since(Instant::now())))
    }

    pub(super) fn holds_back(&self, client: &Client, found: Found) -> bool {
        self.end_pause_if(|pause| pause.until <= Instant::now());
        let writes = |found: Found| found.is(Flag::Writes) || LIKE_WRITES.contains(&found.name());
        match self.pause_left() {
            None => false,
            Some((Held::All, _)) => !NEVER_HELD.contains(&found.name()),
            Some(_) if found.name() == "EXEC" => client.transaction.commands().any(writes),
            Some(_) => writes(found),
        }
    }

    fn end_pause_if(&self, is_over: impl FnOnce(&mut Pause) -> bool) {
        let mut pause = self.observer.pause.lock();
        if pause.take_if(is_over).is_some() {
            self.observer.set(Concern::Pause, false);
            // Any mail starts a turn, in which held commands are offered again.
            self.threads.iter().for_each(|thread| thread.mailbox.post(Mail::Reconfigure));
        }
    }
}
