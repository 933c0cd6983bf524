//! Certificates and keys on disk. Each error names its option.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use rustls::RootCertStore;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::about;
use crate::config::options::tls::Tls;

/// A chain of certificates, and the key of the first.
pub type Identity = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

pub fn server_identity(options: &Tls) -> io::Result<Identity> {
    identity("tls", options.cert_file.as_deref(), options.key_file.as_deref())
}

pub fn client_identity(options: &Tls) -> io::Result<Option<Identity>> {
    match (options.client_cert_file.as_deref(), options.client_key_file.as_deref()) {
        (None, None) => options.cert_file.as_ref().map(|_| server_identity(options)).transpose(),
        (chain, key) => identity("tls-client", chain, key).map(Some),
    }
}

fn identity(prefix: &str, chain: Option<&Path>, key: Option<&Path>) -> io::Result<Identity> {
    let (Some(chain), Some(key)) = (chain, key) else {
        let text = format!("TLS needs both {prefix}-cert-file and {prefix}-key-file");
        return Err(io::Error::other(text));
    };
    let chain = certificates(&format!("{prefix}-cert-file"), chain)?;
    let explain = |error| match error {
        pem::Error::Io(error) => error.to_string(),
        // The other errors may quote the file.
        _ => "it holds no private key in PEM that is not encrypted".into(),
    };
    let subject = format!("{prefix}-key-file {}", key.display());
    Ok((chain, PrivateKeyDer::from_pem_file(key).map_err(explain).map_err(about(subject))?))
}

fn certificates(option: &str, path: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    let subject = format!("{option} {}", path.display());
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(all) if !all.is_empty() => Ok(all),
        Err(pem::Error::Io(error)) => Err(about(subject)(error)),
        _ => Err(about(subject)("it holds no certificate in PEM")),
    }
}

pub fn authorities(options: &Tls) -> io::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    if let Some(path) = &options.ca_file {
        for certificate in certificates("tls-ca-cert-file", path)? {
            roots
                .add(certificate)
                .map_err(about(format!("tls-ca-cert-file {}", path.display())))?;
        }
    }
    // Such a directory may hold other things too.
    for path in authority_files(options)? {
        roots.add_parsable_certificates(certificates("", &path).unwrap_or_default());
    }
    if roots.is_empty() {
        return Err(io::Error::other(
            "checking a peer's certificate (tls-auth-clients) needs an authority: set \
             tls-ca-cert-file or tls-ca-cert-dir",
        ));
    }
    Ok(roots)
}

fn authority_files(options: &Tls) -> io::Result<Vec<PathBuf>> {
    let Some(dir) = &options.ca_dir else { return Ok(Vec::new()) };
    let paths = fs::read_dir(dir).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(about(format!("tls-ca-cert-dir {}", dir.display())))
}

/// When each of the server's files was last changed.
pub fn stamps(options: &Tls) -> Vec<Option<SystemTime>> {
    let named = [&options.cert_file, &options.key_file, &options.ca_file];
    let listed = authority_files(options).unwrap_or_default();
    let paths = named.into_iter().flatten().chain(&listed);
    paths.map(|path| fs::metadata(path).and_then(|file| file.modified()).ok()).collect()
}
