//! TLS.

use std::path::PathBuf;

use crate::config::spec::options;
use crate::config::syntax::{Choice, Integer, Path, Syntax, Text, YesNo};

/// Whether a client must show a certificate.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ClientAuth {
    Required,
    Optional,
    Off,
}

const CLIENT_AUTH: Choice<ClientAuth> = Choice(&[
    ("yes", ClientAuth::Required),
    ("optional", ClientAuth::Optional),
    ("no", ClientAuth::Off),
]);

options! { tls: Tls, "TLS";
    /// The TCP port for TLS, on the addresses of `bind`. 0 turns TLS off.
    "tls-port" => port: u16 = "0", Integer(0, 65535), AtStart;
    /// The server's certificate, followed by any intermediate ones, in PEM.
    "tls-cert-file" => cert_file: Option<PathBuf> = "", Path, Protected;
    /// Its private key, in PEM and not encrypted.
    "tls-key-file" => key_file: Option<PathBuf> = "", Path, Protected;
    /// The certificate for outgoing connections, if it is not the server's.
    "tls-client-cert-file" => client_cert_file: Option<PathBuf> = "", Path, Protected;
    /// The private key for outgoing connections.
    "tls-client-key-file" => client_key_file: Option<PathBuf> = "", Path, Protected;
    /// The authorities that sign peers' certificates, in PEM.
    "tls-ca-cert-file" => ca_file: Option<PathBuf> = "", Path, Protected;
    /// A directory of such files.
    "tls-ca-cert-dir" => ca_dir: Option<PathBuf> = "", Path, Protected;
    /// Whether a client must show a certificate. With `optional`, one that it shows must be valid.
    "tls-auth-clients" => client_auth: ClientAuth = "yes", CLIENT_AUTH, AtStart;
    /// The versions to speak. Empty means TLSv1.2 and TLSv1.3; older ones are never spoken.
    "tls-protocols" => protocols: String = "", Protocols, AtStart;
    /// The ciphers of TLS 1.2, by OpenSSL's names with colons between. Empty means all.
    "tls-ciphers" => ciphers: String = "", Text, AtStart;
    /// The cipher suites of TLS 1.3, with colons between. Empty means all.
    "tls-ciphersuites" => cipher_suites: String = "", Text, AtStart;
    /// Chooses a cipher by the server's order instead of the client's.
    "tls-prefer-server-ciphers" => prefers_own_ciphers: bool = "no", YesNo, AtStart;
    /// Lets clients resume sessions.
    "tls-session-caching" => caches_sessions: bool = "yes", YesNo, AtStart;
    /// How many sessions are kept for that. 0 means the default.
    "tls-session-cache-size" => cached_sessions: usize = "20480", Integer(0, 1 << 24), AtStart;
    /// Seconds between looks at whether the certificates' files have changed. 0 means never.
    "tls-auto-reload-interval" => reload_interval_s: u64 = "0", Integer(0, i32::MAX.into()), AtStart;
}

struct Protocols;

impl Syntax<String> for Protocols {
    fn accepts(&self) -> String {
        "TLSv1.2, TLSv1.3 or both".into()
    }

    fn parse(&self, text: &str) -> Result<String, String> {
        let known = Choice(&[("TLSv1", ()), ("TLSv1.1", ()), ("TLSv1.2", ()), ("TLSv1.3", ())]);
        text.split_whitespace().try_for_each(|word| known.parse(word))?;
        Ok(text.into())
    }

    fn show(&self, value: &String) -> String {
        value.clone()
    }

    fn takes_words(&self) -> bool {
        true
    }
}
