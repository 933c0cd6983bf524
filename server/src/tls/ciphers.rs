//! The versions and ciphers that the options allow, which name them as OpenSSL does.

use std::io;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::cipher_suite::{
    TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
    TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
    TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
    TLS13_AES_128_GCM_SHA256, TLS13_AES_256_GCM_SHA384, TLS13_CHACHA20_POLY1305_SHA256,
};
use rustls::version::{TLS12, TLS13};
use rustls::{SupportedCipherSuite, SupportedProtocolVersion};

use crate::config::options::tls::Tls;

type Named = (&'static str, SupportedCipherSuite);

static OF_TLS13: [Named; 3] = [
    ("TLS_AES_256_GCM_SHA384", TLS13_AES_256_GCM_SHA384),
    ("TLS_AES_128_GCM_SHA256", TLS13_AES_128_GCM_SHA256),
    ("TLS_CHACHA20_POLY1305_SHA256", TLS13_CHACHA20_POLY1305_SHA256),
];
static OF_TLS12: [Named; 6] = [
    ("ECDHE-ECDSA-AES256-GCM-SHA384", TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384),
    ("ECDHE-RSA-AES256-GCM-SHA384", TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384),
    ("ECDHE-ECDSA-AES128-GCM-SHA256", TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256),
    ("ECDHE-RSA-AES128-GCM-SHA256", TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256),
    ("ECDHE-ECDSA-CHACHA20-POLY1305", TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256),
    ("ECDHE-RSA-CHACHA20-POLY1305", TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256),
];

/// The provider with the allowed ciphers, and the allowed versions.
pub fn choose(
    options: &Tls,
) -> io::Result<(Arc<CryptoProvider>, Vec<&'static SupportedProtocolVersion>)> {
    let (mut versions, mut cipher_suites) = (Vec::new(), Vec::new());
    for (name, version, option, list, known) in [
        ("TLSv1.3", &TLS13, "tls-ciphersuites", &options.cipher_suites, &OF_TLS13[..]),
        ("TLSv1.2", &TLS12, "tls-ciphers", &options.ciphers, &OF_TLS12[..]),
    ] {
        let mut wanted = options.protocols.split_whitespace().peekable();
        if wanted.peek().is_none() || wanted.any(|word| word.eq_ignore_ascii_case(name)) {
            versions.push(version);
            cipher_suites.extend(select(option, list, known)?);
        }
    }
    if versions.is_empty() {
        return Err(io::Error::other("tls-protocols: TLSv1.2 or TLSv1.3 must be among them"));
    }
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, as the manual says")]
    let defaults = rustls::crypto::ring::default_provider();
    Ok((Arc::new(CryptoProvider { cipher_suites, ..defaults }), versions))
}

/// As in OpenSSL, a word that names nothing available is passed over.
fn select(option: &str, list: &str, known: &[Named]) -> io::Result<Vec<SupportedCipherSuite>> {
    let covers = |word: &str, name: &str| match word {
        "ALL" | "DEFAULT" | "HIGH" => true,
        "AES" | "AES128" | "AES256" | "CHACHA20" | "ECDHE" | "ECDSA" => name.contains(word),
        "AESGCM" => name.contains("GCM"),
        "EECDH" => name.contains("ECDHE"),
        "aRSA" => name.contains("RSA"),
        _ => word == name,
    };
    let is_named = |word: &str, name: &str| word.split('+').all(|part| covers(part, name));
    let words = if list.is_empty() { "ALL" } else { list }.split([':', ',', ' ']);
    let barred = Vec::from_iter(words.clone().filter_map(|word| word.strip_prefix(['!', '-'])));
    let mut chosen = Vec::new();
    for word in words {
        for (name, suite) in known {
            let is_barred = barred.iter().any(|barred| is_named(barred, name));
            if is_named(word, name) && !is_barred && !chosen.contains(suite) {
                chosen.push(*suite);
            }
        }
    }
    if chosen.is_empty() {
        let names = Vec::from_iter(known.iter().map(|(name, _)| *name)).join(", ");
        return Err(io::Error::other(format!("{option}: it allows none of {names}")));
    }
    Ok(chosen)
}
