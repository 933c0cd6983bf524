//! A client's state, as commands see it.

mod notices;
mod record;
mod wait;

use std::sync::Arc;
use std::task::{Wake, Waker};

use evenkeel_engine::exec;
use evenkeel_engine::pubsub::{PubSub, Scope, Subscriber};
use evenkeel_engine::reply::Protocol;
use evenkeel_engine::tx::Origin;
pub use notices::Notice;
pub use record::{Activity, Labels, Place, Record, Registry};
pub use wait::{Deferred, Wait, WaitFor};

use crate::acl::{Acl, Login};
use crate::commands::transaction::Transaction;
use crate::io::Token;
use crate::observe::Monitor;
use crate::observe::tracking::{Mode, Tracking};
use crate::replication::{Greeting, Outflow};
use crate::server::Mail;

/// The bit of a delivery's tag that says that nobody wants its bytes.
pub const MUTED: u64 = 1 << Token::BITS;

/// What CLIENT REPLY has asked for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Replies {
    /// Every command is answered.
    #[default]
    On,
    /// None is.
    Off,
    /// The next is not.
    SkipNext,
}

/// What commands know and change of their client. Only its own thread touches this.
pub struct Client {
    /// What other threads see.
    pub record: Arc<Record>,
    /// The selected database.
    pub db: usize,
    /// How its replies are encoded.
    pub protocol: Protocol,
    /// Whether it may run commands.
    pub authenticated: bool,
    /// Its user.
    pub login: Login,
    /// Which commands are answered.
    pub replies: Replies,
    /// CLIENT NO-EVICT. Clients are never evicted, so it always holds.
    pub no_evict: bool,
    /// Its reads leave keys' recency alone.
    pub no_touch: bool,
    /// MULTI and WATCH.
    pub transaction: Transaction,
    /// Present while it has a subscription.
    pub subscriber: Option<Box<Subscriber>>,
    /// Present after MONITOR.
    pub monitor: Option<Box<Monitor>>,
    /// Present while CLIENT TRACKING is on.
    pub tracking: Option<Box<Tracking>>,
    /// What it has said of itself, as a replica that has not yet asked for the stream.
    pub greeting: Option<Box<Greeting>>,
    /// Present once it has.
    pub outflow: Option<Box<Outflow>>,
    /// What its later commands wait behind.
    pub wait: Option<Box<Wait>>,
    /// It is closed once its replies are sent, and runs nothing more.
    pub is_leaving: bool,
    /// The name of its latest command.
    pub last_command: &'static str,
    /// What [`Self::caller`] gave after its latest change. Building that anew for each command
    /// stalls the processor, which cannot forward narrow stores to a wide load.
    pub(crate) settled_caller: exec::Client,
    deferrals: u64,
}

impl Client {
    /// A client that has just connected.
    pub fn new(record: Arc<Record>, acl: &Acl) -> Self {
        Self {
            settled_caller: exec::Client {
                tag: record.token.bits(),
                origin: Origin { client_id: record.id, ..Origin::default() },
                ..Default::default()
            },
            record,
            db: 0,
            protocol: Protocol::Resp2,
            authenticated: acl.is_open(),
            login: Login::new(acl.default_user()),
            replies: Replies::On,
            no_evict: false,
            no_touch: false,
            transaction: Transaction::default(),
            subscriber: None,
            monitor: None,
            tracking: None,
            greeting: None,
            outflow: None,
            wait: None,
            is_leaving: false,
            last_command: "",
            deferrals: 0,
        }
    }

    /// The same client, on the thread and the connection that `record` names.
    pub fn moved_to(self, record: Record) -> Self {
        let labels = std::mem::take(&mut *self.record.labels.lock()).into();
        let record = Arc::new(Record { id: self.record.id, labels, ..record });
        let mut moved = Self { record, ..self };
        moved.settled_caller.tag = moved.record.token.bits();
        moved.settle_caller();
        moved
    }

    /// Whether it may only manage its subscriptions: RESP2 cannot tell a message from a reply.
    #[inline]
    pub fn only_listens(&self) -> bool {
        self.subscriber.is_some() && self.protocol == Protocol::Resp2
    }

    /// Whether it waits for something that may never come.
    #[inline]
    pub fn is_blocked(&self) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.is_blocked())
    }

    /// How the engine knows it. Replies to a muted command are dropped on delivery.
    #[inline]
    pub fn caller(&self, is_muted: bool) -> exec::Client {
        let tag = self.settled_caller.tag & !MUTED | if is_muted { MUTED } else { 0 };
        let takes_pushes = self.protocol == Protocol::Resp3 && self.monitor.is_none() && !is_muted;
        let is_told_first = self.tracking.is_some() && takes_pushes;
        let origin = Origin { is_told_first, ..self.settled_caller.origin };
        exec::Client { tag, db: self.db, protocol: self.protocol, no_touch: self.no_touch, origin }
    }

    /// Brings `settled_caller` up to date.
    pub(crate) fn settle_caller(&mut self) {
        self.settled_caller = self.caller(self.replies != Replies::On);
    }

    /// Its subscriptions, to change.
    pub fn subscriptions(&mut self, hub: &Arc<PubSub>) -> &mut Subscriber {
        self.subscriber.get_or_insert_with(|| {
            let waker = Waker::from(self.record.clone());
            Box::new(Subscriber::new(hub.clone(), self.record.id, self.protocol, waker))
        })
    }

    /// Copies its state to where other threads see it.
    #[inline]
    pub fn describe(&self, activity: &mut Activity) {
        let count = |scope| self.subscriber.as_ref().map_or(0, |all| all.names(scope).len());
        *activity = Activity {
            command: self.last_command,
            db: self.db,
            protocol: self.protocol,
            subscriptions: Scope::ALL.map(count),
            queued: self.transaction.queued_commands(),
            watched_keys: self.transaction.watched_keys(),
            is_replica: self.outflow.is_some(),
            is_blocked: self.is_blocked(),
            key_wait: match self.wait.as_deref() {
                Some(Wait { what: WaitFor::Keys(wait), .. }) => Some(*wait),
                _ => None,
            },
            no_evict: self.no_evict,
            no_touch: self.no_touch,
            is_monitor: self.monitor.is_some(),
            redirect_id: self.tracking.as_ref().map_or(-1, |it| it.redirect_id().cast_signed()),
            broadcasts: self
                .tracking
                .as_ref()
                .is_some_and(|it| it.wishes().mode == Mode::Broadcast),
            ..*activity
        };
    }
}

impl Wake for Record {
    fn wake(self: Arc<Self>) {
        self.post(Mail::Messages(self.token));
    }
}
