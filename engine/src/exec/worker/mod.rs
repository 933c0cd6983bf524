//! The interface of a host's thread to the engine.

mod aside;
mod jobs;
mod polling;

use std::collections::VecDeque;
use std::sync::Arc;

use aside::{Aside, LONG_BYTES};
use jobs::Working;

use super::plan::stands_alone;
use super::route::Router;
use super::turn::Turn;
use super::{Admission, Client, Session, Shared};
use crate::args::Args;
use crate::commands::spec::{Command, Flag};
use crate::error::Error;
use crate::reply::Reply;
use crate::tx::Suspend;
use crate::value::string::Str;

/// The ids of jobs lie above those of blocked commands.
const FIRST_JOB: u64 = 1 << 63;

/// Names one command that waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WaitId(pub(super) u64);

/// What became of a pushed command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Pushed {
    /// Its reply will be delivered.
    Accepted,
    /// It waits for a key. The client's later commands must be held back until a delivery
    /// unblocks it, or until [`Worker::cancel`] succeeds.
    Blocked {
        /// Its name for `cancel`.
        wait: WaitId,
        /// When the host should cancel it and reply with a null array. Zero means never.
        timeout_ms: u64,
    },
    /// It goes on in slices. The client's later commands must be held back until a delivery
    /// unblocks it. Only a client that has gone should be cancelled.
    Working(WaitId),
    /// It was not taken, because the log is behind. Push it again once [`Worker::writes_paused`] is false.
    Paused,
}

/// One thread's way into the engine. It usually owns a shard, whose parts and upkeep it runs.
///
/// In each turn of its loop the host calls [`push`](Self::push) for every command that has
/// arrived, then [`poll`](Self::poll), then [`park`](Self::park) before it sleeps. The host
/// bounds the commands that it has pushed and not yet seen answered.
pub struct Worker {
    shared: Arc<Shared>,
    shard: Option<usize>,
    router: Router,
    /// Closed turns, oldest first, whose replies have not gone out.
    in_flight: VecDeque<Turn>,
    spare_turns: Vec<Turn>,
    jobs: VecDeque<Working>,
    last_job: u64,
    was_paused: bool,
    source: Option<Str>,
    aside: Aside,
    has_put_off_upkeep: bool,
}

impl Worker {
    pub(crate) fn new(shared: Arc<Shared>, shard: Option<usize>, replaying: bool) -> Self {
        let home = shard.map_or_else(Arc::default, |shard| Arc::clone(&shared.links.owners[shard]));
        let (in_flight, spare_turns, jobs) = Default::default();
        Self {
            shared,
            shard,
            router: Router::new(home, replaying),
            in_flight,
            spare_turns,
            jobs,
            last_job: FIRST_JOB,
            was_paused: false,
            source: None,
            aside: Aside::default(),
            has_put_off_upkeep: false,
        }
    }

    /// From now on, a long string in a reply is not copied, but comes as a [`Delivery`](super::Delivery) of its own.
    pub fn share_long_strings(&mut self) {
        self.router.shares_strings = true;
    }

    /// Names the buffer in which the next commands' arguments lie, if it is long. A value that
    /// fills it is then stored and logged without a copy.
    pub fn set_source(&mut self, source: Option<Str>) {
        self.source = source;
    }

    /// That buffer.
    pub fn source(&self) -> Option<&Str> {
        self.source.as_ref()
    }

    /// The shard that it owns.
    pub fn shard(&self) -> Option<usize> {
        self.shard
    }

    /// Takes a whole command, as [`lookup`](crate::commands::lookup) found it.
    #[inline(always)]
    pub fn push(&mut self, client: Client, command: &'static Command, args: Args<'_>) -> Pushed {
        match self.admission(client.db, command) {
            Admission::Go if self.router.route(&self.shared, client, command, args) => {}
            Admission::Go => return self.borrow_for(client, command, args),
            Admission::Wait => return Pushed::Paused,
            Admission::Refuse(error) => self.refuse(client, command, &error),
        }
        Pushed::Accepted
    }

    /// Whether [`push_together`](Self::push_together) takes this command now.
    #[inline]
    pub fn can_push_together(&mut self, client: Client, command: &Command, args: Args<'_>) -> bool {
        // Memory is not checked again among them, so their size must bound their growth.
        let is_bounded =
            !command.is(Flag::DenyOom) || command.is(Flag::Fast) || command.is(Flag::StoresArgs);
        is_bounded
            && !stands_alone(client, command, args)
            && self.admission(client.db, command) == Admission::Go
    }

    /// Takes commands that must be atomic, without holding up other shards as a session would.
    /// What `begin` writes and their replies count as one reply.
    /// Each must have passed [`can_push_together`](Self::can_push_together).
    pub fn push_together<'a>(
        &mut self,
        client: Client,
        commands: impl Iterator<Item = (&'static Command, Args<'a>)>,
        begin: impl FnOnce(&mut Reply),
    ) {
        begin(self.router.turn.own(client));
        self.router.turn.own_written(client.tag, 0, false);
        self.router.route_together(&self.shared, client, commands);
    }

    #[cold]
    fn refuse(&mut self, client: Client, command: &Command, error: &Error) {
        if let Some(meters) = self.shared.meters.get() {
            meters.count_rejection(Some(command.number()), error.to_string().as_bytes());
        }
        self.reply(client, |out| out.error(error));
    }

    /// Queues the replies of all waits that have been served so far, ahead of any later reply.
    /// Then runs `next`, before any more are served.
    pub fn collect_served<R>(&mut self, next: impl FnOnce() -> R) -> R {
        self.router.publish(&self.shared);
        let shared = Arc::clone(&self.shared);
        // Whoever serves a wait sends its reply before letting go of the token.
        let _session = Session::open(&shared, self.router.replaying);
        self.read_mail();
        next()
    }

    /// Whether a command may run now, as far as memory and the log go. `push` asks this itself.
    #[inline(always)]
    pub fn admission<H>(&mut self, db: usize, command: &Command<H>) -> Admission {
        let admission =
            if self.router.replaying { Admission::Go } else { self.shared.admission(db, command) };
        self.was_paused |= matches!(admission, Admission::Wait);
        admission
    }

    /// Whether the log is so far behind that writes are not taken.
    pub fn writes_paused(&mut self) -> bool {
        self.was_paused = self.shared.log_admission() == Admission::Wait;
        self.was_paused
    }

    /// Queues one reply of the host's own, behind the client's earlier ones.
    #[inline]
    pub fn reply<R>(&mut self, client: Client, write: impl FnOnce(&mut Reply) -> R) -> R {
        if let Some(working) = self.jobs.iter_mut().find(|working| working.client.tag == client.tag)
        {
            let mut reply = Reply::new(client.protocol);
            let result = write(&mut reply);
            working.after.push(reply.bytes);
            return result;
        }
        let result = write(self.router.turn.own(client));
        self.router.turn.own_written(client.tag, 1, false);
        result
    }

    /// Runs `run` now, after all that was pushed before, with sole use of the database.
    /// What it writes counts as one reply.
    pub fn exclusive<R>(
        &mut self,
        client: Client,
        run: impl FnOnce(&mut Session<'_>, &mut Reply) -> R,
    ) -> R {
        let result = self.in_command(client, |session, out| {
            let result = run(session, out);
            session.tell_rest(client, out);
            result
        });
        self.router.turn.own_written(client.tag, 1, false);
        result
    }

    /// The same, without a client or a reply.
    pub fn session<R>(&mut self, run: impl FnOnce(&mut Session<'_>) -> R) -> R {
        self.in_session(Client::default(), |session, _| run(session))
    }

    /// Ends a wait without a reply. False if it has been served, and the reply is on its way.
    pub fn cancel(&mut self, wait: WaitId) -> bool {
        if wait.0 > FIRST_JOB {
            let position = self.jobs.iter().position(|working| working.wait == wait);
            return position.and_then(|position| self.jobs.remove(position)).is_some();
        }
        self.shared.order.token().waiters.remove(wait, self.shared.common.placement)
    }

    fn in_session<R>(
        &mut self,
        client: Client,
        run: impl FnOnce(&mut Session<'_>, &mut Reply) -> R,
    ) -> R {
        self.router.publish(&self.shared);
        let mut session = Session::open(&self.shared, self.router.replaying);
        session.set_no_touch(client.no_touch);
        session.set_source(self.source.clone());
        *session.origin_mut() = client.origin;
        self.router.turn.share_strings(self.router.shares_strings);
        let result = run(&mut session, self.router.turn.own(client));
        let (is_long, gate) = (session.record_bytes() >= LONG_BYTES, session.finish());
        if is_long && gate != 0 && self.router.shares_strings {
            self.aside.begin(client.tag, gate);
        } else {
            self.router.turn.gate = self.router.turn.gate.max(gate);
        }
        result
    }

    /// A session that begins a reply.
    fn in_command<R>(
        &mut self,
        client: Client,
        run: impl FnOnce(&mut Session<'_>, &mut Reply) -> R,
    ) -> R {
        self.in_session(client, |session, out| {
            let untold = session.untold();
            session.tell(client, untold, out);
            run(session, out)
        })
    }

    #[inline(never)]
    fn borrow_for(&mut self, client: Client, command: &'static Command, args: Args<'_>) -> Pushed {
        let (home, mut job) = (Arc::clone(&self.router.home), None);
        let mut pushed = self.in_command(client, |session, out| {
            match session.call_suspending(client.db, command, args, out) {
                Some(Suspend::Block(block)) => {
                    let timeout_ms = block.timeout_ms;
                    return Pushed::Blocked {
                        wait: session.add_waiter(&home, client, command, args, block),
                        timeout_ms,
                    };
                }
                Some(Suspend::Job(rest)) => job = Some(rest),
                None => session.tell_rest(client, out),
            }
            Pushed::Accepted
        });
        if let Some(job) = job {
            self.last_job += 1;
            let wait = WaitId(self.last_job);
            self.jobs.push_back(Working { wait, client, command, job, after: Vec::new() });
            pushed = Pushed::Working(wait);
        }
        self.router.turn.own_written(client.tag, (pushed == Pushed::Accepted).into(), false);
        pushed
    }
}
