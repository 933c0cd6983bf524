//! A connection's bytes, in the clear or through TLS, on a socket that may or may not block.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore};
use socket2::Socket;

/// Whom to trust for TLS.
#[derive(Clone)]
pub struct Trust(Arc<ClientConfig>);

impl Trust {
    pub fn read(pem_file: &Path) -> Result<Self> {
        let read = || {
            let mut roots = RootCertStore::empty();
            roots.add(CertificateDer::from_pem_file(pem_file)?)?;
            #[allow(deprecated, reason = "no post-quantum key exchange is needed to measure")]
            let config = ClientConfig::builder_with_provider(ring::default_provider().into());
            let config =
                config.with_safe_default_protocol_versions()?.with_root_certificates(roots);
            anyhow::Ok(Self(Arc::new(config.with_no_client_auth())))
        };
        read().with_context(|| format!("cannot read a certificate from {}", pem_file.display()))
    }
}

pub struct Stream {
    pub socket: Socket,
    tls: Option<Box<ClientConnection>>,
}

impl Stream {
    pub fn plain(socket: Socket) -> Self {
        Self { socket, tls: None }
    }

    pub fn encrypted(mut socket: Socket, trust: &Trust, host: &str) -> Result<Self> {
        let name = ServerName::try_from(host.to_owned())?;
        let mut tls = ClientConnection::new(Arc::clone(&trust.0), name)?;
        tls.complete_io(&mut socket).context("the TLS handshake failed")?;
        Ok(Self { socket, tls: Some(Box::new(tls)) })
    }

    /// Whether a read that leaves room in the buffer has emptied the socket.
    pub fn reads_all_at_once(&self) -> bool {
        self.tls.is_none()
    }
}

// Not `rustls::Stream`, which refuses to read while a write is blocked.
impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else { return self.socket.read(buffer) };
        loop {
            match tls.reader().read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
            tls.read_tls(&mut self.socket)?;
            tls.process_new_packets().map_err(io::Error::other)?;
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush()?;
        match &mut self.tls {
            Some(tls) => tls.writer().write(bytes),
            None => self.socket.send(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        while let Some(tls) = self.tls.as_mut().filter(|tls| tls.wants_write()) {
            tls.write_tls(&mut self.socket)?;
        }
        Ok(())
    }
}
