//! The configuration for outgoing connections, against the server's own.

#![allow(clippy::unwrap_used)]

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::thread;

use evenkeel::config::options::tls::Tls;
use evenkeel::tls::{Acceptor, client_config};
use rustls::ClientConnection;

fn certify(dir: &Path, name: &str, more: &str) {
    let words = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} \
         -keyout {name}.key -out {name}.crt {more}"
    );
    let mut openssl = Command::new("openssl");
    let output = openssl.args(words.split_whitespace()).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Whether both sides finish the handshake.
fn shakes_hands(server: &Tls, client: &Tls, name: &'static str) -> bool {
    let mut accepting = Acceptor::start(server).unwrap().unwrap().session().unwrap();
    let config = client_config(client).unwrap();
    let mut connecting = ClientConnection::new(config, name.try_into().unwrap()).unwrap();
    let (mut near, mut far) = UnixStream::pair().unwrap();
    let accepted = thread::spawn(move || accepting.complete_io(&mut far).is_ok());
    connecting.complete_io(&mut near).is_ok() & accepted.join().unwrap()
}

#[test]
fn an_outgoing_connection_shows_its_certificate_and_checks_the_name() {
    let dir = tempfile::tempdir().unwrap();
    let leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:primary";
    certify(dir.path(), "ca", "");
    certify(dir.path(), "server", &format!("-CA ca.crt -CAkey ca.key {leaf}"));
    certify(dir.path(), "stranger", leaf);
    let file = |name| Some(dir.path().join(name));
    let trusting = Tls { ca_file: file("ca.crt"), ..Tls::default() };
    let (cert_file, key_file) = (file("server.crt"), file("server.key"));
    let server = Tls { port: 1, cert_file, key_file, ..trusting.clone() };
    let (client_cert_file, client_key_file) = (file("stranger.crt"), file("stranger.key"));
    let stranger = Tls { client_cert_file, client_key_file, ..server.clone() };

    assert!(shakes_hands(&server, &server, "primary"));
    assert!(!shakes_hands(&server, &server, "another"));
    assert!(!shakes_hands(&server, &trusting, "primary"));
    assert!(!shakes_hands(&server, &stranger, "primary"));
}
