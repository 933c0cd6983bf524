//! Where the server listens, and for whom.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;

use crate::config::spec::options;
use crate::config::syntax::{Integer, Path, Syntax, Text, YesNo};

options! { network: Network, "Network";
    /// The TCP port. 0 turns TCP off.
    "port" => port: u16 = "6379", Integer(0, 65535), AtStart;
    /// The addresses to listen on. One that starts with `-` is skipped if the machine lacks it.
    "bind" => bind: Vec<Address> = "127.0.0.1 -::1", Addresses, AtStart;
    /// Refuses clients on other machines while the user `default` needs no password.
    "protected-mode" => protected_mode: bool = "yes", YesNo, Live;
    /// The password of the user `default`, which clients give with AUTH or HELLO.
    "requirepass" => password: String = "", Text, Live;
    /// A Unix socket to listen on.
    "unixsocket" => unix_socket: Option<PathBuf> = "", Path, Protected;
    /// The Unix socket's permissions. 0 leaves them to the umask.
    "unixsocketperm" => unix_socket_mode: u32 = "0", Mode, AtStart;
    /// How many connections may wait to be accepted.
    "tcp-backlog" => backlog: i32 = "4096", Integer(0, i32::MAX.into()), AtStart;
    /// Seconds of silence before TCP probes a new connection's peer. 0 turns probes off.
    "tcp-keepalive" => keepalive_s: u64 = "300", Integer(0, 32767), Live;
}

/// An address to listen on.
#[derive(Clone)]
pub struct Address {
    /// A numeric address, a host name, `*` or `::*`.
    pub host: String,
    /// Whether the start goes on without it.
    pub optional: bool,
}

impl Address {
    /// The host, with wildcards spelled as the resolver knows them.
    pub fn resolvable(&self) -> String {
        match self.host.as_str() {
            "*" => IpAddr::from(Ipv4Addr::UNSPECIFIED).to_string(),
            "::*" => IpAddr::from(Ipv6Addr::UNSPECIFIED).to_string(),
            host => host.into(),
        }
    }
}

struct Addresses;

impl Syntax<Vec<Address>> for Addresses {
    fn accepts(&self) -> String {
        "IPv4 or IPv6 addresses, host names, * or ::*".into()
    }

    fn parse(&self, text: &str) -> Result<Vec<Address>, String> {
        let address = |word: &str| Address {
            host: word.strip_prefix('-').unwrap_or(word).into(),
            optional: word.starts_with('-'),
        };
        Ok(text.split_whitespace().map(address).collect())
    }

    fn show(&self, value: &Vec<Address>) -> String {
        let word = |at: &Address| format!("{}{}", if at.optional { "-" } else { "" }, at.host);
        value.iter().map(word).collect::<Vec<_>>().join(" ")
    }

    fn takes_words(&self) -> bool {
        true
    }
}

struct Mode;

impl Syntax<u32> for Mode {
    fn accepts(&self) -> String {
        "an octal mode, such as 770".into()
    }

    fn parse(&self, text: &str) -> Result<u32, String> {
        let mode = u32::from_str_radix(text, 8).ok().filter(|mode| *mode <= 0o777);
        mode.ok_or_else(|| "argument must be an octal number up to 777".into())
    }

    fn show(&self, value: &u32) -> String {
        format!("{value:o}")
    }
}
