//! Answering clients while a script is busy.
//!
//! The script has the token, so any thread may be stuck in the middle of a turn, its own for
//! certain. The script's thread therefore stands in for them all, straight on the sockets. It takes
//! only new connections and idle ones, and only while their thread keeps away from the kernel.

mod answer;
mod tls;

use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use answer::{Asker, serve};
use evenkeel_engine::script::Busy;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use socket2::Socket;

use crate::client::Record;
use crate::connection::Connection;
use crate::host::admit;
use crate::io::Token;
use crate::server::{Server, Thread};

/// The script gets this many times as long as a round of all sockets took.
const SCRIPT_SHARE: u32 = 4;

/// See the module's description. It lasts as long as one slow script.
pub struct StandIn {
    server: Arc<Server>,
    /// Those who connected meanwhile. They get their threads when the script ends.
    newcomers: Vec<(Socket, Connection)>,
    next_round: Instant,
}

impl StandIn {
    pub fn new(server: Arc<Server>) -> Self {
        Self { server, newcomers: Vec::new(), next_round: Instant::now() }
    }

    /// Calls the threads away from their sockets and, once the script is busy, answers for them.
    pub fn pulse(&mut self) {
        let (server, started) = (self.server.clone(), Instant::now());
        if started < self.next_round {
            return;
        }
        let busy = server.db.common().scripts.busy();
        for (index, thread) in server.threads.iter().enumerate() {
            match (thread.sockets.try_lock(), &busy) {
                (None, _) => thread.mailbox.bell.ring(),
                (Some(_kept_away), Some(busy)) => {
                    self.serve_idle(thread, busy);
                    if index == 0 {
                        self.accept();
                    }
                }
                (Some(_), None) => {}
            }
        }
        if let Some(busy) = &busy {
            self.newcomers.retain_mut(|(socket, connection)| {
                if connection.is_encrypted() {
                    return tls::serve(&server, busy, socket, connection);
                }
                serve(&server, busy, socket.as_raw_fd(), Asker::Newcomer(&mut connection.client))
            });
        }
        self.next_round = Instant::now() + started.elapsed() * SCRIPT_SHARE;
    }

    fn serve_idle(&self, thread: &Thread, busy: &Busy) {
        // A client leaves the registry before its socket is closed.
        for record in self.server.clients.lock().values() {
            if Arc::ptr_eq(&record.mailbox, &thread.mailbox) && record.is_idle.load(Relaxed) {
                serve(&self.server, busy, record.place.descriptor, Asker::Known(record));
            }
        }
    }

    fn accept(&mut self) {
        let server = &self.server;
        for listener in &server.listeners {
            let mut wanted = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
            if poll(&mut wanted, PollTimeout::ZERO) == Ok(1)
                && let Ok((socket, _)) = listener.accept()
                && admit::may_enter(server, &socket, self.newcomers.len())
                && let Ok(record) =
                    Record::new(server, &server.threads[0], Token::from_bits(0), &socket)
                && let Ok(connection) = admit::begin(server, record, &socket)
            {
                self.newcomers.push((socket, connection));
            }
        }
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        for (socket, connection) in self.newcomers.drain(..) {
            admit::assign(&self.server, socket, Some(Box::new(connection)));
        }
    }
}
