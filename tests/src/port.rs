//! Ports that stay a server's own across restarts.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

/// Below the kernel's ephemeral range, so that no outgoing connection takes one meanwhile.
const PORTS: Range<u16> = 12_000..26_000;

/// A free port, which no other test on the machine will pick while this lives.
pub struct Port {
    /// Its number.
    pub number: u16,
    _claim: UnixListener,
}

impl Port {
    /// Finds one.
    pub fn claim() -> Self {
        let mut random = SmallRng::from_os_rng();
        (0..1000).find_map(|_| Self::try_claim(random.random_range(PORTS))).expect("a free port")
    }

    fn try_claim(number: u16) -> Option<Self> {
        let name = SocketAddr::from_abstract_name(format!("evenkeel-tests-port-{number}")).ok()?;
        let claim = UnixListener::bind_addr(&name).ok()?;
        // A child that another thread is spawning may hold a copy of the probe for an instant:
        // shutting it down frees the port whoever holds it.
        let probe = TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        rustix::net::shutdown(&probe, rustix::net::Shutdown::Both).ok()?;
        Some(Self { number, _claim: claim })
    }
}
