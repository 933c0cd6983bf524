//! From the `tls-*` options to rustls's configurations. A connection's side of TLS is in
//! [`connection`](crate::connection).

mod ciphers;
mod files;

use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use parking_lot::RwLock;
use rustls::server::{NoServerSessionStorage, ServerSessionMemoryCache, WebPkiClientVerifier};
use rustls::{ClientConfig, ServerConfig, ServerConnection};
use socket2::Socket;

use crate::config::options::tls::{ClientAuth, Tls};

/// Starts the sessions of those who connect to `tls-port`.
pub struct Acceptor {
    port: u16,
    config: RwLock<Arc<ServerConfig>>,
}

impl Acceptor {
    /// Reads the certificates, and keeps them fresh if asked to. `None` if TLS is off.
    pub fn start(options: &Tls) -> io::Result<Option<Arc<Self>>> {
        if options.port == 0 {
            return Ok(None);
        }
        let mut loaded = files::stamps(options);
        let config = RwLock::new(server_config(options)?);
        let acceptor = Arc::new(Self { port: options.port, config });
        let (kept, options) = (acceptor.clone(), options.clone());
        if options.reload_interval_s > 0 {
            thread::Builder::new().name("tls-reload".into()).spawn(move || {
                loop {
                    thread::sleep(Duration::from_secs(options.reload_interval_s));
                    let stamps = files::stamps(&options);
                    if stamps != loaded && kept.reload(&options) {
                        loaded = stamps;
                    }
                }
            })?;
        }
        Ok(Some(acceptor))
    }

    fn reload(&self, options: &Tls) -> bool {
        let outcome = server_config(options).map(|config| *self.config.write() = config);
        match &outcome {
            Ok(()) => tracing::info!("Reloaded the TLS certificates"),
            Err(error) => tracing::warn!("Keeping the earlier TLS certificates: {error}"),
        }
        outcome.is_ok()
    }

    /// Whether a listener, or a socket that it accepted, speaks TLS. It does if in doubt.
    pub fn covers(&self, socket: &Socket) -> bool {
        let is_plain =
            |end: socket2::SockAddr| end.as_socket().is_none_or(|it| it.port() != self.port);
        !socket.local_addr().is_ok_and(is_plain)
    }

    /// A session that awaits its client's greeting.
    pub fn session(&self) -> io::Result<ServerConnection> {
        ServerConnection::new(self.config.read().clone()).map_err(io::Error::other)
    }
}

fn about<E: std::fmt::Display>(subject: impl std::fmt::Display) -> impl FnOnce(E) -> io::Error {
    move |error| io::Error::other(format!("{subject}: {error}"))
}

fn server_config(options: &Tls) -> io::Result<Arc<ServerConfig>> {
    let (provider, versions) = ciphers::choose(options)?;
    let (chain, key) = files::server_identity(options)?;
    let verifier = match options.client_auth {
        ClientAuth::Off => WebPkiClientVerifier::no_client_auth(),
        wanted => {
            let roots = Arc::new(files::authorities(options)?);
            let builder = WebPkiClientVerifier::builder_with_provider(roots, provider.clone());
            let is_optional = wanted == ClientAuth::Optional;
            let builder = if is_optional { builder.allow_unauthenticated() } else { builder };
            builder.build().map_err(about("tls-auth-clients"))?
        }
    };
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&versions)
        .map_err(about("tls-protocols"))?
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain, key)
        .map_err(about("tls-cert-file and tls-key-file"))?;
    config.ignore_client_order = options.prefers_own_ciphers;
    config.session_storage = match (options.caches_sessions, options.cached_sessions) {
        (false, _) => Arc::new(NoServerSessionStorage {}),
        (true, 0) => ServerSessionMemoryCache::new(Tls::default().cached_sessions),
        (true, count) => ServerSessionMemoryCache::new(count),
    };
    Ok(Arc::new(config))
}

/// The configuration for a connection to another server. This reads files.
///
/// It trusts the authorities that clients are checked against, and shows `tls-client-cert-file`,
/// or else `tls-cert-file`, if either is set.
pub fn client_config(options: &Tls) -> io::Result<Arc<ClientConfig>> {
    let (provider, versions) = ciphers::choose(options)?;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&versions)
        .map_err(about("tls-protocols"))?
        .with_root_certificates(files::authorities(options)?);
    Ok(Arc::new(match files::client_identity(options)? {
        Some((chain, key)) => builder
            .with_client_auth_cert(chain, key)
            .map_err(about("the TLS client certificate"))?,
        None => builder.with_no_client_auth(),
    }))
}
