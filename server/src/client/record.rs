//! What other threads may know of a client, for CLIENT LIST and its kin.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use evenkeel_engine::exec::WaitId;
use evenkeel_engine::reply::Protocol;
use parking_lot::Mutex;
use socket2::{SockAddr, Socket};

use super::notices::Notices;
use crate::config::options::clients::Class;
use crate::io::Token;
use crate::server::{Mail, Mailbox, Server, Thread};

/// The connected clients, by id.
pub type Registry = Mutex<BTreeMap<u64, Arc<Record>>>;

/// A client's public side.
pub struct Record {
    /// Its number, which no other client of this run has.
    pub id: u64,
    /// Its connection, on its thread.
    pub token: Token,
    /// Its thread's mailbox.
    pub mailbox: Arc<Mailbox>,
    /// Its socket.
    pub place: Place,
    /// When it connected.
    pub connected: Instant,
    /// What it says of itself.
    pub labels: Mutex<Labels>,
    /// Its state at the end of its thread's last turn with it.
    pub activity: Mutex<Activity>,
    /// Whether its thread has nothing of its to run or send, so that a busy script's thread may
    /// answer on its socket. It holds for whoever has that thread's `sockets`.
    pub is_idle: AtomicBool,
    pub(super) notices: Mutex<Notices>,
}

impl Record {
    /// The record of a client that has just connected.
    pub fn new(
        server: &Server,
        thread: &Thread,
        token: Token,
        socket: &Socket,
    ) -> std::io::Result<Self> {
        let now = Instant::now();
        Ok(Self {
            place: Place::of(socket)?,
            id: server.last_client_id.fetch_add(1, Relaxed) + 1,
            token,
            mailbox: thread.mailbox.clone(),
            connected: now,
            labels: Mutex::new(Labels { user: crate::acl::DEFAULT.into(), ..Labels::default() }),
            activity: Mutex::new(Activity::new(now)),
            is_idle: false.into(),
            notices: Mutex::default(),
        })
    }
}

/// The two ends of a connection.
#[allow(missing_docs)]
pub struct Place {
    pub address: String,
    pub local_address: String,
    pub descriptor: RawFd,
    pub is_unix: bool,
}

/// Printable ASCII without spaces, so that no client can forge a line of CLIENT LIST.
#[derive(Default)]
#[allow(missing_docs)]
pub struct Labels {
    pub name: String,
    pub library_name: String,
    pub library_version: String,
    /// The name of its user, which may be any printable UTF-8.
    pub user: String,
}

/// A copy of what changes with each command.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Activity {
    pub at: Instant,
    pub command: &'static str,
    pub db: usize,
    pub protocol: Protocol,
    /// By [`Scope`](evenkeel_engine::pubsub::Scope).
    pub subscriptions: [usize; 3],
    /// The commands queued since MULTI.
    pub queued: Option<usize>,
    pub watched_keys: usize,
    pub input_bytes: usize,
    pub output_bytes: usize,
    pub is_replica: bool,
    pub is_blocked: bool,
    /// Its wait for a key, which another client must be able to withdraw at once.
    pub key_wait: Option<WaitId>,
    pub is_monitor: bool,
    /// As CLIENT GETREDIR gives it.
    pub redirect_id: i64,
    pub broadcasts: bool,
    pub no_evict: bool,
    pub no_touch: bool,
}

impl Activity {
    /// A client that has just connected.
    pub fn new(at: Instant) -> Self {
        Self {
            at,
            command: "",
            db: 0,
            protocol: Protocol::Resp2,
            subscriptions: [0; 3],
            queued: None,
            watched_keys: 0,
            input_bytes: 0,
            output_bytes: 0,
            is_replica: false,
            is_blocked: false,
            key_wait: None,
            is_monitor: false,
            redirect_id: -1,
            broadcasts: false,
            no_evict: false,
            no_touch: false,
        }
    }

    /// The kind of client that it is.
    pub fn class(&self) -> Class {
        match self.subscriptions {
            _ if self.is_replica => Class::Replica,
            [0, 0, 0] => Class::Normal,
            _ => Class::Pubsub,
        }
    }
}

impl Place {
    /// Where a connected socket leads.
    pub fn of(socket: &Socket) -> std::io::Result<Self> {
        let (local, descriptor) = (socket.local_addr()?, socket.as_raw_fd());
        let show = |end: &SockAddr| match (end.as_socket(), local.as_pathname()) {
            (Some(address), _) => address.to_string(),
            (None, path) => format!("{}:0", path.unwrap_or("".as_ref()).display()),
        };
        // A client that has hung up already has no address, yet its commands still run.
        let address = socket.peer_addr().map_or("?:0".into(), |peer| show(&peer));
        Ok(Self { address, local_address: show(&local), descriptor, is_unix: local.is_unix() })
    }
}

impl Record {
    /// Posts mail to its thread.
    pub fn post(&self, mail: Mail) {
        self.mailbox.post(mail);
    }

    /// Appends its line of CLIENT LIST.
    pub fn describe(&self, text: &mut String) {
        let (now, labels) = (*self.activity.lock(), self.labels.lock());
        let Place { address, local_address, descriptor, is_unix } = &self.place;
        let flags = [
            (now.is_monitor, 'O'),
            (now.class() == Class::Pubsub, 'P'),
            (now.is_replica, 'S'),
            (now.queued.is_some(), 'x'),
            (now.is_blocked, 'b'),
            (now.redirect_id >= 0, 't'),
            (now.broadcasts, 'B'),
            (*is_unix, 'U'),
            (now.no_evict, 'e'),
            (now.no_touch, 'T'),
        ];
        let flags: String = flags.iter().filter(|(set, _)| *set).map(|(_, flag)| flag).collect();
        let redirect_id = now.redirect_id;
        let [channels, patterns, shard_channels] = now.subscriptions;
        let _ = writeln!(
            text,
            "id={} addr={address} laddr={local_address} fd={descriptor} name={} age={} idle={} \
             flags={} db={} sub={channels} psub={patterns} ssub={shard_channels} multi={} watch={} \
             qbuf={} qbuf-free=0 argv-mem=0 obl=0 oll={} omem={} tot-mem={} events={} cmd={} \
             user={} redir={redirect_id} resp={} lib-name={} lib-ver={}",
            self.id,
            labels.name,
            self.connected.elapsed().as_secs(),
            now.at.elapsed().as_secs(),
            if flags.is_empty() { "N" } else { &flags },
            now.db,
            now.queued.map_or(-1, |queued| queued as i64),
            now.watched_keys,
            now.input_bytes,
            usize::from(now.output_bytes > 0),
            now.output_bytes,
            size_of::<(crate::connection::Connection, Self)>() + now.input_bytes + now.output_bytes,
            if now.output_bytes > 0 { "rw" } else { "r" },
            if now.command.is_empty() { "NULL".into() } else { now.command.to_ascii_lowercase() },
            labels.user,
            if now.protocol == Protocol::Resp3 { 3 } else { 2 },
            labels.library_name,
            labels.library_version,
        );
    }
}
