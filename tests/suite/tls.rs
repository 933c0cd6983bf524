//! TLS, with OpenSSL as the client and as the maker of certificates.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use evenkeel_tests::{Builder, Client, Peer, Port, Server, encode, wait_until};
use tempfile::TempDir;

const BACKENDS: [&str; 2] = ["auto", "epoll"];
const KNOWN: &str = "-cert client.crt -key client.key";
const PING: &[u8] = b"PING\r\nQUIT\r\n";

/// An authority, what it has signed, and a port.
struct Site {
    dir: TempDir,
    port: Port,
}

impl Site {
    fn new() -> Self {
        let site = Self { dir: TempDir::new().unwrap(), port: Port::claim() };
        ["ca", "other-ca"].iter().for_each(|name| site.certify(name, ""));
        site.sign("server", "ca");
        site.sign("client", "ca");
        site.sign("stranger", "other-ca");
        site
    }

    fn openssl(&self, words: &str) -> Command {
        let mut command = Command::new("timeout");
        command.args(["60", "openssl"]).args(words.split_whitespace()).current_dir(&self.dir);
        command
    }

    fn certify(&self, name: &str, more: &str) {
        let words = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} \
             -keyout {name}.key -out {name}.crt {more}"
        );
        let output = self.openssl(&words).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn sign(&self, name: &str, by: &str) {
        let extensions = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
        self.certify(name, &format!("-CA {by}.crt -CAkey {by}.key {extensions}"));
    }

    fn path(&self, name: impl AsRef<Path>) -> String {
        self.dir.path().join(name).display().to_string()
    }

    fn builder(&self) -> Builder {
        (Server::builder().shards(2).in_memory())
            .option("tls-port", self.port.number)
            .option("tls-cert-file", self.path("server.crt"))
            .option("tls-key-file", self.path("server.key"))
            .option("tls-ca-cert-file", self.path("ca.crt"))
    }

    /// All that the server says to `input` until it hangs up.
    fn talk(&self, options: &str, input: &[u8]) -> Vec<u8> {
        let words = format!(
            "s_client -quiet -verify_return_error -CAfile ca.crt -connect 127.0.0.1:{} {options}",
            self.port.number
        );
        let mut command = self.openssl(&words);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            let output = child.wait_with_output().unwrap();
            assert_ne!(output.status.code(), Some(124), "the server never hung up");
            output.stdout
        })
    }

    fn admits(&self, options: &str) -> bool {
        self.talk(options, PING) == b"+PONG\r\n+OK\r\n"
    }
}

#[test]
fn long_values_and_pipelines_arrive_whole() {
    let site = Site::new();
    let value = Vec::from_iter((0..3_000_000_u32).map(|index| (index % 251) as u8));
    let (mut input, mut expected) = (Vec::new(), b"+OK\r\n".to_vec());
    encode(&[b"SET", &b"long"[..], &value], &mut input);
    for count in 1..=5000 {
        input.extend(b"INCR n\r\n");
        expected.extend(format!(":{count}\r\n").bytes());
        if count % 1000 == 0 {
            input.extend(b"GET long\r\n");
            expected.extend([b"$3000000\r\n", &value[..], b"\r\n"].concat());
        }
    }
    input.extend(b"QUIT\r\n");
    expected.extend(b"+OK\r\n");
    for backend in BACKENDS {
        let server = site.builder().option("io-backend", backend).start();
        for version in ["-tls1_2", "-tls1_3"] {
            let output = site.talk(&format!("{KNOWN} {version}"), &input);
            assert!(output == expected, "{backend} {version}: {} bytes", output.len());
            server.client().check("DEL n long", "2");
        }
    }
}

#[test]
fn certificates_are_demanded_as_the_option_says() {
    let site = Site::new();
    let verdicts = || [KNOWN, "", "-cert stranger.crt -key stranger.key"].map(|it| site.admits(it));
    for (mode, expected) in
        [("yes", [true, false, false]), ("optional", [true, true, false]), ("no", [true; 3])]
    {
        let _server = site.builder().option("tls-auth-clients", mode).start();
        assert_eq!(verdicts(), expected, "{mode}");
    }
    fs::create_dir(site.path("trusted")).unwrap();
    fs::copy(site.path("other-ca.crt"), site.path("trusted/a.0")).unwrap();
    let _server = site.builder().option("tls-ca-cert-dir", site.path("trusted")).start();
    assert_eq!(verdicts(), [true, false, true]);
}

#[test]
fn versions_and_ciphers_can_be_narrowed() {
    let site = Site::new();
    let builder = site.builder().option("tls-auth-clients", "no");
    let server = builder.clone().option("tls-protocols", "TLSv1.3").start();
    assert_eq!(["-tls1_2", "-tls1_3"].map(|it| site.admits(it)), [false, true]);
    drop(server);
    let builder = builder.option("tls-ciphers", "DEFAULT:!MEDIUM:!AES128");
    let _server = builder.option("tls-ciphersuites", "TLS_CHACHA20_POLY1305_SHA256").start();
    assert!(site.admits("-tls1_3 -ciphersuites TLS_CHACHA20_POLY1305_SHA256"));
    assert!(!site.admits("-tls1_3 -ciphersuites TLS_AES_128_GCM_SHA256"));
    assert!(site.admits("-tls1_2 -cipher ECDHE-ECDSA-AES256-GCM-SHA384"));
    assert!(!site.admits("-tls1_2 -cipher ECDHE-ECDSA-AES128-GCM-SHA256"));
}

#[test]
fn plain_text_on_the_tls_port_runs_nothing() {
    let site = Site::new();
    for backend in BACKENDS {
        let server = site.builder().option("io-backend", backend).start();
        let mut plain = Client::try_connect(("127.0.0.1", site.port.number)).unwrap();
        plain.send("SET k v");
        let mut alert = Vec::new();
        std::io::copy(&mut plain.socket(), &mut alert).unwrap();
        assert_eq!(alert.first(), Some(&21));
        drop(Client::try_connect(("127.0.0.1", site.port.number)));
        let mut client = server.client();
        client.check("EXISTS k", "0");
        client.wait_for_info("connected_clients", "1");
    }
}

#[test]
fn redis_cli_waits_and_is_served() {
    let site = Site::new();
    let server = site.builder().start();
    let mut cli = Command::new(Peer::Redis.program("cli"));
    cli.args("--tls --cacert ca.crt --cert client.crt --key client.key -h 127.0.0.1 -p".split(' '));
    cli.arg(site.port.number.to_string()).args(["BLPOP", "list", "30"]);
    let child = cli.current_dir(&site.dir).stdout(Stdio::piped()).spawn().unwrap();
    server.client().wait_for_info("blocked_clients", "1");
    server.client().check("RPUSH list x", "1");
    assert_eq!(child.wait_with_output().unwrap().stdout, b"list\nx\n");
}

#[test]
fn a_busy_script_can_be_killed_over_tls() {
    let site = Site::new();
    for backend in BACKENDS {
        let builder = site.builder().option("io-backend", backend);
        let server = builder.option("busy-reply-threshold", 50).start();
        let mut runner = server.client();
        runner.send("EVAL 'while true do end' 0");
        wait_until("the script is busy", || server.log().contains("now get BUSY"));
        let output = site.talk(KNOWN, b"PING\r\nSCRIPT KILL\r\nQUIT\r\n");
        let output = String::from_utf8(output).unwrap();
        assert!(output.starts_with("-BUSY") && output.ends_with("+OK\r\n+OK\r\n"), "{output}");
        assert!(runner.read().is_error());
    }
}

#[test]
fn renewed_certificates_are_picked_up() {
    let site = Site::new();
    let server = site.builder().option("tls-auto-reload-interval", 1).start();
    fs::write(site.path("server.key"), "half written").unwrap();
    wait_until("the fault is seen", || server.log().contains("Keeping the earlier"));
    assert!(site.admits(KNOWN));
    site.sign("server", "other-ca");
    wait_until("the new one is shown", || site.admits(&format!("{KNOWN} -CAfile other-ca.crt")));
}

#[test]
fn a_wrong_setting_stops_the_start_and_is_named() {
    let site = Site::new();
    for (option, value) in [
        ("tls-cert-file", site.path("absent")),
        ("tls-cert-file", site.path("server.key")),
        ("tls-key-file", site.path("client.key")),
        ("tls-key-file", site.path("server.crt")),
        ("tls-ca-cert-file", String::new()),
        ("tls-protocols", "TLSv1.1".into()),
        ("tls-ciphers", "RC4".into()),
    ] {
        let log = site.builder().option(option, value).try_start().err().expect(option);
        assert!(log.contains(option), "{log}");
    }
}

#[test]
fn a_replica_follows_over_tls() {
    let site = Site::new();
    let (primary, value) = (site.builder().start(), vec![b'x'; 2_000_000]);
    let mut writer = primary.client();
    writer.call(&[b"SET", &b"dumped"[..], &value]);
    let replica = site.builder().option("tls-port", 0).option("tls-replication", "yes");
    let replica = replica.option("replicaof", format!("127.0.0.1 {}", site.port.number)).start();
    writer.check("WAIT 1 0", "1");
    writer.call(&[b"SET", &b"streamed"[..], &value]);
    writer.check("WAIT 1 0", "1");
    for key in ["dumped", "streamed"] {
        assert!(replica.client().call(&["GET", key]).bytes() == value);
    }
}
