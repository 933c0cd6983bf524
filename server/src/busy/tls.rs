//! Answering those who connect with TLS while a script is busy.
//!
//! Records cannot be peeked at and left in the socket, so such a client has a whole
//! [`Connection`] from the start, which goes on to its thread with whatever had to wait.

use std::io::ErrorKind::{Interrupted, WouldBlock};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::time::Instant;

use evenkeel_engine::Error;
use evenkeel_engine::args::Args;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::script::Busy;
use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, recv};
use socket2::Socket;

use super::answer::{Asker, REQUEST_BYTES, answer};
use crate::client::Client;
use crate::config::options::clients::Clients;
use crate::connection::{Connection, Pool, Runner};
use crate::io::Sent;
use crate::resp::ProtocolError;
use crate::server::Server;

struct Answers<'a> {
    server: &'a Arc<Server>,
    busy: &'a Busy,
    options: &'a Clients,
    out: Reply,
    replies: usize,
}

impl Runner for Answers<'_> {
    fn options(&self) -> &Clients {
        self.options
    }

    fn run(&mut self, client: &mut Client, args: Args<'_>) -> bool {
        // Once the script has been killed, requests get their real answers.
        if self.server.db.common().scripts.busy().is_none() {
            return false;
        }
        let outcome =
            answer(self.server, self.busy, &mut Asker::Newcomer(client), args, &mut self.out);
        if let Some(Err(error)) = &outcome {
            self.out.error(error);
        }
        self.replies += usize::from(outcome.is_some());
        outcome.is_some()
    }

    fn refuse(&mut self, _: &mut Client, error: ProtocolError) {
        self.out.error(&Error::invalid(format!("Protocol error: {error}")));
        self.replies += 1;
    }
}

/// Receives, answers and sends, once. False if the connection is over.
pub fn serve(
    server: &Arc<Server>,
    busy: &Busy,
    socket: &Socket,
    connection: &mut Connection,
) -> bool {
    let (config, pool, mut input) = (server.config(), &mut Pool::default(), [0; REQUEST_BYTES]);
    let length = match recv(socket.as_raw_fd(), &mut input, MsgFlags::MSG_DONTWAIT) {
        Err(Errno::EAGAIN | Errno::EINTR) => 0,
        Ok(0) | Err(_) => return false,
        Ok(length) => length,
    };
    let out = Reply::new(connection.client.protocol);
    let mut answers = Answers { server, busy, options: &config.clients, out, replies: 0 };
    connection.receive(&input[..length], &mut answers, pool);
    connection.deliver(&answers.out.bytes, answers.replies, pool);
    connection.seal(pool);
    if connection.can_send() {
        match connection.sendable().send_to(socket) {
            // No driver would tell of room, so the rest is simply offered again.
            Ok(bytes) => connection.sent(Sent::All(bytes), pool),
            Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => {}
            Err(_) => return false,
        }
    }
    !connection.is_finished() && connection.check_limits(&config.clients, Instant::now()).is_ok()
}
