//! Messages to a shard's thread about its connections.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use evenkeel_engine::exec::WaitId;
use evenkeel_engine::reply::Reply;
use parking_lot::Mutex;
use socket2::Socket;

use crate::connection::Connection;
use crate::io::{Bell, Token};

/// Writes one reply, on the client's thread and in its protocol.
pub type Answer = Box<dyn FnOnce(&mut Reply) + Send>;

/// Something for a thread to do. A connection has few of each kind on their way at once, so
/// `maxclients` bounds a mailbox.
pub enum Mail {
    /// Serve this new connection. It has begun already if it came while a script was busy.
    Adopt(Socket, Option<Box<Connection>>),
    /// Close a connection now.
    Kill(Token),
    /// End a client's wait as a timeout would, or with an error.
    Unblock {
        /// Its connection.
        token: Token,
        /// Its wait for a key, which the sender has withdrawn from the engine.
        withdrawn: Option<WaitId>,
        /// Whether it gets an error.
        with_error: bool,
    },
    /// Answer a client's deferred command, the one with this serial number.
    Answer(Token, u64, Answer),
    /// A subscriber's inbox has messages.
    Messages(Token),
    /// Users have been changed or removed.
    ReviewClients,
    /// A client has notices.
    Notices(Token),
    /// There is more for a replica's connection.
    Touch(Token),
    /// The options have changed.
    Reconfigure,
    /// The allocator has too many holes.
    Relocate,
    /// Drop this between two turns, when all that was admitted has its place in the order.
    EndTurn(std::sync::mpsc::Sender<()>),
    /// Run no more commands, and drop this once the replies under way are sent.
    Finish(std::sync::mpsc::Sender<()>),
}

/// A thread's mail.
pub struct Mailbox {
    mail: Mutex<Vec<Mail>>,
    has_mail: AtomicBool,
    /// Wakes the thread.
    pub bell: Arc<Bell>,
}

impl Mailbox {
    /// An empty one.
    pub fn new() -> std::io::Result<Self> {
        Ok(Self { mail: Mutex::default(), has_mail: AtomicBool::new(false), bell: Bell::new()? })
    }

    /// Posts mail. The thread reads it before any request that arrives later.
    pub fn post(&self, mail: Mail) {
        let mut queue = self.mail.lock();
        queue.push(mail);
        let had_mail = self.has_mail.swap(true, Release);
        drop(queue);
        if !had_mail {
            self.bell.ring();
        }
    }

    /// Takes all the mail.
    #[inline]
    pub fn take(&self) -> Vec<Mail> {
        if !self.has_mail.load(Acquire) {
            return Vec::new();
        }
        let mut queue = self.mail.lock();
        self.has_mail.store(false, Release);
        std::mem::take(&mut queue)
    }
}
