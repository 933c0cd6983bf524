//! Each example serves a real client.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Starts a server on a free port, and returns its address.
fn start(program: &str) -> (Running, String) {
    let mut child =
        Command::new(program).arg("127.0.0.1:0").stdout(Stdio::piped()).spawn().unwrap();
    let (output, running) = (BufReader::new(child.stdout.take().unwrap()), Running(child));
    let line = output.lines().next().expect("the server starts").unwrap();
    (running, line.strip_prefix("listening on ").unwrap().into())
}

#[test]
fn a_stampede_on_the_tokio_service_asks_the_source_once() {
    let (_server, address) = start(env!("CARGO_BIN_EXE_cache-aside"));
    let ask = |request: &str| {
        let mut client = TcpStream::connect(&address).unwrap();
        write!(client, "{request} HTTP/1.0\r\nAccept: */*\r\n\r\n").unwrap();
        io::read_to_string(client).unwrap()
    };
    let get = || assert!(ask("GET /users/7").ends_with("user 7, from query 1\n"));
    thread::scope(|scope| (0..50).for_each(|_| _ = scope.spawn(get)));
    assert!(ask("DELETE /users/7").starts_with("HTTP/1.0 200"));
    assert!(ask("GET /users/7").ends_with("from query 2\n"));
    assert!(ask("GET /users/ada").starts_with("HTTP/1.0 404"));
}

#[test]
fn the_glommio_server_speaks_to_pymemcache() {
    if let Err(error) = io_uring::IoUring::new(2) {
        return eprintln!("SKIPPED the glommio example, which needs io_uring: {error}");
    }
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut setup = Command::new(package.join("../scripts/python-env"));
    let venv = setup.arg("pymemcache").stderr(Stdio::inherit()).output().unwrap().stdout;
    let python = Path::new(str::from_utf8(&venv).unwrap().trim_end()).join("bin/python");
    let (_server, address) = start(env!("CARGO_BIN_EXE_memcached"));
    let client =
        Command::new(python).arg(package.join("tests/memcached_client.py")).arg(address).status();
    assert!(client.unwrap().success());
}
