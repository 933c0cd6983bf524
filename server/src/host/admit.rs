//! New connections: who may come in, and which thread serves them.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use socket2::{Socket, TcpKeepalive};

use super::{Host, Slot};
use crate::client::{Client, Record};
use crate::connection::Connection;
use crate::io::{Driver, Intake};
use crate::server::{Mail, Server, Stat};

const FULL: &str = "-ERR max number of clients reached\r\n";
const PROTECTED: &str = "-DENIED Evenkeel is running in protected mode, and has no password, so it \
    takes connections from its own machine only. Set requirepass, or, if the network is trusted, \
    set protected-mode to no.\r\n";
/// A silent peer is given up after this many probes, spread over one more `tcp-keepalive`.
const KEEPALIVE_PROBES: u32 = 3;

/// Whether an accepted socket may come in, beside `unassigned` others. If not, it is told why.
#[cold]
pub fn may_enter(server: &Server, socket: &Socket, unassigned: usize) -> bool {
    // Not a thread's copy: the client that changed an option may be the one connecting.
    let config = server.config();
    let connections: usize = server.threads.iter().map(|it| it.connections.load(Relaxed)).sum();
    let is_protected = config.network.protected_mode && server.acl.is_open();
    let refusal = match () {
        () if connections + unassigned >= config.clients.max_clients => FULL,
        () if is_protected && !is_local(socket) => PROTECTED,
        () => return true,
    };
    server.shared_counters().add(Stat::RejectedConnections, 1);
    let _ = socket.send_with_flags(refusal.as_bytes(), libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL);
    false
}

/// The state of a connection on which nothing has happened.
pub fn begin(server: &Server, record: Record, socket: &Socket) -> io::Result<Connection> {
    let acceptor = server.tls.as_ref().filter(|tls| tls.covers(socket));
    let session = acceptor.map(|tls| tls.session()).transpose()?;
    Ok(Connection::new(Client::new(Arc::new(record), &server.acl), session))
}

/// Passes a socket to the thread with the fewest.
#[cold]
pub fn assign(server: &Server, socket: Socket, begun: Option<Box<Connection>>) {
    let least = server.threads.iter().min_by_key(|thread| thread.connections.load(Relaxed));
    let thread = least.expect("there is a shard");
    thread.connections.fetch_add(1, Relaxed);
    thread.mailbox.post(Mail::Adopt(socket, begun));
}

impl Host {
    /// Starts serving a socket. Failing to costs only that client.
    #[cold]
    pub(super) fn adopt(
        &mut self,
        socket: Socket,
        begun: Option<Box<Connection>>,
        driver: &mut impl Driver,
    ) {
        if let Err(error) = self.try_adopt(socket, begun, driver) {
            tracing::warn!("Cannot set up a connection: {error}");
            self.thread().connections.fetch_sub(1, Relaxed);
        }
    }

    fn try_adopt(
        &mut self,
        socket: Socket,
        begun: Option<Box<Connection>>,
        driver: &mut impl Driver,
    ) -> io::Result<()> {
        let server = &self.dispatcher.server;
        let token = self.slots.free.pop().unwrap_or_else(|| self.slots.all.unused());
        let record = Record::new(server, self.thread(), token, &socket)?;
        let config = server.config();
        if let (seconds @ 1.., false) = (config.network.keepalive_s, record.place.is_unix) {
            let interval = Duration::from_secs(seconds.div_ceil(KEEPALIVE_PROBES.into()));
            let probes = TcpKeepalive::new().with_interval(interval).with_retries(KEEPALIVE_PROBES);
            socket.set_tcp_keepalive(&probes.with_time(Duration::from_secs(seconds)))?;
        }
        let connection = match begun {
            Some(mut begun) => {
                begun.client = begun.client.moved_to(record);
                *begun
            }
            None => begin(server, record, &socket)?,
        };
        driver.attach(token, socket)?;

        let record = &connection.client.record;
        tracing::debug!("Accepted client {} at {}", record.id, record.place.address);
        server.clients.lock().insert(record.id, record.clone());
        self.thread().counters.add(Stat::Connections, 1);
        let (heard_at, deadline) = (self.now, None);
        let slot =
            Slot { connection, is_touched: false, intake: Intake::Buffered, heard_at, deadline };
        self.slots.all.insert(token, slot);
        self.slots.touch(token);
        Ok(())
    }
}

/// Whether the peer is on this machine. A socket that was reset at once has no peer, but only
/// this machine can reach a loopback address.
fn is_local(socket: &Socket) -> bool {
    let end = socket.peer_addr().or_else(|_| socket.local_addr());
    end.is_ok_and(|end| end.is_unix() || end.as_socket().is_some_and(|it| it.ip().is_loopback()))
}
