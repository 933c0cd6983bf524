//! Where a server listens, and how to greet it.

use std::fmt;
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use anyhow::{Context, Result};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::client::{Client, PATIENCE};
use crate::stream::{Stream, Trust};

#[derive(Clone)]
pub enum Address {
    Tcp(String, u16),
    Tls(String, u16, Trust),
    Unix(PathBuf),
}

impl Address {
    fn open(&self) -> Result<Stream> {
        let tcp = |host: &str, port: u16| {
            let stream = TcpStream::connect((host, port))?;
            stream.set_nodelay(true)?;
            stream.set_read_timeout(Some(PATIENCE))?;
            anyhow::Ok(stream.into())
        };
        match self {
            Self::Tcp(host, port) => Ok(Stream::plain(tcp(host, *port)?)),
            Self::Tls(host, port, trust) => Stream::encrypted(tcp(host, *port)?, trust, host),
            Self::Unix(path) => Ok(Stream::plain(UnixStream::connect(path)?.into())),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tcp(host, port) | Self::Tls(host, port, _) => write!(f, "{host} port {port}"),
            Self::Unix(path) => path.display().fmt(f),
        }
    }
}

#[derive(Clone)]
pub struct Endpoint {
    pub address: Address,
    pub user: Option<String>,
    pub password: Option<String>,
    pub resp3: bool,
}

impl Endpoint {
    /// A connection that the server has accepted and answered.
    pub fn connect(&self) -> Result<Client> {
        let stream =
            self.address.open().with_context(|| format!("cannot connect to {}", self.address))?;
        let mut client = Client::new(stream)?;
        match (&self.user, &self.password) {
            (Some(user), Some(password)) => client.call(&["AUTH", user, password])?,
            (None, Some(password)) => client.call(&["AUTH", password])?,
            (_, None) => client.call(&["PING"])?,
        };
        if self.resp3 {
            client.call(&["HELLO", "3"])?;
        }
        Ok(client)
    }
}

/// Allows this process, and the servers that it starts, as many connections as the system does.
pub fn raise_descriptor_limit() -> Result<()> {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    Ok(setrlimit(Resource::RLIMIT_NOFILE, hard, hard)?)
}
