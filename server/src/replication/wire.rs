//! A blocking connection to the primary, with or without TLS.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use evenkeel_engine::reply::Reply;
use rustls::pki_types::ServerName;
use rustls::{ClientConnection, Stream};

use crate::config::Config;
use crate::config::options::replication::Endpoint;
use crate::tls::client_config;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// It is read through a shared reference, so that it can be written between reads.
pub struct Wire {
    pub socket: TcpStream,
    tls: Option<RefCell<ClientConnection>>,
}

impl Wire {
    pub fn connect(primary: &Endpoint, config: &Config) -> io::Result<Self> {
        let tls = config.replication.uses_tls.then(|| {
            let name = ServerName::try_from(primary.host.clone()).map_err(io::Error::other)?;
            ClientConnection::new(client_config(&config.tls)?, name).map_err(io::Error::other)
        });
        let tls = tls.transpose()?.map(RefCell::new);
        let mut socket = Err(io::Error::other("the host has no address"));
        for address in (primary.host.as_str(), primary.port).to_socket_addrs()? {
            socket = socket.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
        }
        let (socket, timeout) = (socket?, Duration::from_secs(config.replication.timeout_s));
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(timeout))?;
        socket.set_write_timeout(Some(timeout))?;
        Ok(Self { socket, tls })
    }

    pub fn send(&self, command: &[&str]) -> io::Result<()> {
        let mut request = Reply::default();
        request.array(command.len());
        command.iter().for_each(|word| request.bulk(word));
        self.send_raw(&request.bytes)
    }

    pub fn send_raw(&self, bytes: &[u8]) -> io::Result<()> {
        let mut socket = &self.socket;
        let Some(tls) = &self.tls else { return socket.write_all(bytes) };
        let tls = &mut *tls.borrow_mut();
        let mut stream = Stream::new(tls, &mut socket);
        stream.write_all(bytes).and_then(|()| stream.flush())
    }
}

impl Read for &Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut socket = &self.socket;
        match &self.tls {
            Some(tls) => Stream::new(&mut *tls.borrow_mut(), &mut socket).read(buffer),
            None => socket.read(buffer),
        }
    }
}
