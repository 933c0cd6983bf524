//! Clients as they are shipped, with their default handshakes.

use std::io::{Seek, Write};
use std::net::{Ipv6Addr, TcpListener};
use std::path::Path;
use std::process::{Command, Stdio};

use evenkeel_tests::{Peer, Server, report_skip};

/// Both of a program's outputs, once it has succeeded.
#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} ended with {}:\n{text}", output.status);
    text
}

fn tool(peer: Peer, role: &str, server: &Server, arguments: &str) -> Command {
    let mut command = Command::new(peer.program(role));
    command.args(["-h", "127.0.0.1", "-p", &server.port().to_string()]);
    command.args(arguments.split(' ')).stdin(Stdio::null());
    command
}

#[test]
fn redis_cli_and_valkey_cli() {
    for peer in [Peer::Redis, Peer::Valkey] {
        let server = Server::builder().shards(4).start();
        let cli = |arguments| output_of(&mut tool(peer, "cli", &server, arguments));
        assert_eq!(cli("-n 3 SET greeting hello"), "OK\n");
        assert_eq!(cli("-n 3 -3 --no-raw MGET greeting none"), "1) \"hello\"\n2) (nil)\n");

        let mut input = tempfile::tempfile().unwrap();
        (0..2000).for_each(|index| write!(input, "SET key:{index} value\r\n").unwrap());
        input.rewind().unwrap();
        let piped = output_of(tool(peer, "cli", &server, "--pipe").stdin(input));
        assert!(piped.contains("errors: 0, replies: 2000"), "{piped}");
        assert_eq!(cli("--scan --pattern key:1*").lines().count(), 1111);
        assert!(cli("--bigkeys").contains("2000 strings with 10000 bytes"));
    }
}

#[test]
fn redis_cli_on_a_unix_socket() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("socket");
    let server = Server::builder().shards(2).option("unixsocket", path.display()).start();
    let mut cli = Command::new(Peer::Redis.program("cli"));
    assert_eq!(output_of(cli.arg("-s").arg(path).args(["INCR", "visits"])), "1\n");
    server.client().check("GET visits", r#""1""#);
}

#[test]
fn redis_cli_over_ipv6() {
    if TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_err() {
        return report_skip("IPv6, which this machine does not have");
    }
    let server = Server::builder().shards(2).option("bind", "127.0.0.1 ::1").start();
    assert_eq!(output_of(&mut tool(Peer::Redis, "cli", &server, "-h ::1 PING")), "PONG\n");
}

#[test]
fn redis_benchmark() {
    let server = Server::builder().shards(4).start();
    let report = output_of(&mut tool(Peer::Redis, "benchmark", &server, "-n 400 -c 10 -P 4 --csv"));
    assert!(!report.contains("WARNING") && !report.contains("Error"), "{report}");
    assert!(report.contains("\"MSET (10 keys)\""), "{report}");
    assert!(server.client().run("GET counter:__rand_int__").int() >= 400);
}

#[test]
fn redis_check_rdb() {
    let server = Server::builder().shards(4).start();
    server.client().check("MSET a 1 b two c 3.5", "OK");
    assert_eq!(output_of(&mut tool(Peer::Redis, "cli", &server, "SAVE")), "OK\n");
    let report = output_of(
        Command::new(Peer::Redis.program("check-rdb")).arg(server.dir().join("dump.rdb")),
    );
    assert!(report.contains("Checksum OK") && report.contains("3 keys read"), "{report}");
}

#[test]
fn redis_py() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut setup = Command::new(package.join("../scripts/python-env"));
    let venv = output_of(setup.arg("redis").stderr(Stdio::inherit()));
    let server = Server::builder().shards(4).start();
    let mut python = Command::new(Path::new(venv.trim_end()).join("bin/python"));
    output_of(python.arg(package.join("python/redis_py.py")).arg(server.port().to_string()));
}
