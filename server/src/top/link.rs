//! A blocking connection to a server.

use std::env;
use std::error::Error;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use clap::ArgMatches;
use evenkeel_engine::Response;
use evenkeel_engine::reply::Reply;
use socket2::{Domain, SockAddr, Socket, Type};

/// The variable that `redis-cli` also reads. A flag would show the password to other users.
pub const PASSWORD_VARIABLE: &str = "REDISCLI_AUTH";

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Where the server is, and how to log in.
#[derive(Clone)]
pub struct Target {
    host: String,
    port: u16,
    socket: Option<PathBuf>,
    user: String,
    pub db: u32,
}

impl Target {
    pub fn new(matches: &ArgMatches) -> Self {
        fn given<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, name: &str) -> T {
            matches.get_one(name).cloned().expect("it has a default")
        }
        Self {
            host: given(matches, "host"),
            port: given(matches, "port"),
            socket: matches.get_one("socket").cloned(),
            user: given(matches, "user"),
            db: given(matches, "db"),
        }
    }

    pub fn name(&self) -> String {
        let address = || format!("{}:{}", self.host, self.port);
        self.socket.as_ref().map_or_else(address, |path| path.display().to_string())
    }

    pub fn connect(&self) -> Result<Link> {
        let mut link = Link(match &self.socket {
            Some(path) => {
                let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
                socket.connect(&SockAddr::unix(path)?).map(|()| socket)?
            }
            None => TcpStream::connect((&*self.host, self.port))?.into(),
        });
        if let Ok(password) = env::var(PASSWORD_VARIABLE) {
            link.call(&["AUTH", &self.user, &password])?;
        }
        match link.call(&["HELLO", "3", "SETNAME", "evenkeel-top"]) {
            Err(error) if error.to_string().starts_with("NOAUTH") => {
                return Err(format!("it needs a password: set {PASSWORD_VARIABLE}").into());
            }
            greeting => greeting?,
        };
        if self.db != 0 {
            link.call(&["SELECT", &self.db.to_string()])?;
        }
        Ok(link)
    }
}

pub struct Link(Socket);

impl Link {
    pub fn call(&mut self, words: &[&str]) -> Result<Response> {
        let mut request = Reply::default();
        request.value(words.to_vec());
        self.0.write_all(&request.bytes)?;
        let (mut reply, mut chunk) = (Vec::new(), [0; 16 << 10]);
        loop {
            match self.0.read(&mut chunk)? {
                0 => return Err("the server closed the connection".into()),
                count => reply.extend_from_slice(&chunk[..count]),
            }
            match Response::parse(&reply) {
                Ok(response) => return Ok(response),
                Err(error) if reply.starts_with(b"-") && reply.ends_with(b"\n") => {
                    return Err(error.into());
                }
                Err(_) => {}
            }
        }
    }
}
