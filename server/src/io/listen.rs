//! Opening the listening sockets.

use std::net::{SocketAddr, ToSocketAddrs};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io, thread};

use libc::{EADDRNOTAVAIL, EAFNOSUPPORT, EPROTONOSUPPORT};
use socket2::{Domain, SockAddr, Socket, Type};

use crate::config::options::network::Network;

/// The kernel closes a dead server's io_uring, and with it its listeners, a moment after its exit.
const RETRIES: u32 = 100;
const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// Listens wherever the options say. An error names the place.
pub fn listen(options: &Network, tls_port: u16) -> io::Result<Vec<Arc<Socket>>> {
    let failed = |place: String, error: io::Error| {
        io::Error::new(error.kind(), format!("cannot listen on {place}: {error}"))
    };
    let mut listeners = Vec::new();
    if tls_port != 0 && tls_port == options.port {
        return Err(io::Error::other(
            "port and tls-port are the same: set port to 0 for TLS alone",
        ));
    }
    let ports = [options.port, tls_port].into_iter().filter(|port| *port != 0);
    for (port, address) in ports.flat_map(|port| options.bind.iter().map(move |it| (port, it))) {
        let places = (address.resolvable(), port).to_socket_addrs();
        for place in places.map_err(|error| failed(format!("bind {}", address.host), error))? {
            match patiently(|| tcp(place, options.backlog)) {
                Ok(listener) => {
                    tracing::info!("Listening on {place}");
                    listeners.push(Arc::new(listener));
                }
                Err(error) if address.optional && is_absent(&error) => {
                    tracing::info!("Not listening on {place}: {error}");
                }
                Err(error) => return Err(failed(place.to_string(), error)),
            }
        }
    }
    if let Some(path) = &options.unix_socket {
        let listener = patiently(|| unix(path, options));
        listeners.push(listener.map_err(|error| failed(path.display().to_string(), error))?.into());
        tracing::info!("Listening on {}", path.display());
    }
    if listeners.is_empty() {
        return Err(io::Error::other(
            "nowhere to listen: set bind and port or tls-port, or unixsocket",
        ));
    }
    Ok(listeners)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(EADDRNOTAVAIL | EAFNOSUPPORT | EPROTONOSUPPORT))
}

fn patiently(open: impl Fn() -> io::Result<Socket>) -> io::Result<Socket> {
    for _ in 0..RETRIES {
        match open() {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => thread::sleep(RETRY_PAUSE),
            outcome => return outcome,
        }
    }
    open()
}

fn tcp(place: SocketAddr, backlog: i32) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(place), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    // Accepted sockets inherit it.
    socket.set_tcp_nodelay(true)?;
    if place.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    socket.bind(&place.into())?;
    socket.listen(backlog)?;
    Ok(socket)
}

fn unix(path: &Path, options: &Network) -> io::Result<Socket> {
    // Only a socket that nobody serves is replaced.
    let is_socket = fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket());
    let refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    if is_socket && UnixStream::connect(path).is_err_and(refused) {
        fs::remove_file(path)?;
    }
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.bind(&SockAddr::unix(path)?)?;
    if options.unix_socket_mode != 0 {
        fs::set_permissions(path, fs::Permissions::from_mode(options.unix_socket_mode))?;
    }
    socket.listen(options.backlog)?;
    Ok(socket)
}
