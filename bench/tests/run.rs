//! Drives `evenkeel-bench run` against small servers whose behaviour is known.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, Output};
use std::thread;
use std::time::Duration;

use serde_json::Value;

/// The reply to a connection's nth request, or `None` to hang up.
type Answer = fn(usize) -> Option<&'static str>;

fn run(answer: Answer, arguments: &[&str]) -> Output {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("socket");
    let listener = UnixListener::bind(&path).unwrap();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || serve(&stream, answer));
        }
    });
    let mut command = Command::new(env!("CARGO_BIN_EXE_evenkeel-bench"));
    command.args(["run", "--json", "--socket"]).arg(path).args(arguments).output().unwrap()
}

fn serve(mut stream: &UnixStream, answer: Answer) -> Option<()> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    for index in 0.. {
        let words: usize = lines.next()?[1..].parse().ok()?;
        let request: Vec<_> = lines.by_ref().take(2 * words).collect();
        let reply = match request[1].as_str() {
            "PING" => "+PONG\r\n",
            "INFO" => "-ERR unknown command\r\n",
            _ => answer(index)?,
        };
        // A byte at a time, so that replies arrive cut at any point.
        reply.bytes().try_for_each(|byte| stream.write_all(&[byte])).ok()?;
    }
    None
}

fn summary(output: &Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_closed_loop_counts_each_nested_reply_once() {
    let nested: Answer = |_| Some("*2\r\n%1\r\n+a\r\n*0\r\n$3\r\na\r\n\r\n");
    let summary = summary(&run(nested, &["--command", "X => array", "-c3", "-P7", "-n500"]));
    assert_eq!(summary["requests"], 500);
    assert_eq!(summary["requests_per_cpu_second"], Value::Null);
}

#[test]
fn an_open_loop_charges_a_stall_to_every_request_due_in_it() {
    let stalling: Answer = |index| {
        thread::sleep(Duration::from_millis(if index == 1 { 500 } else { 0 }));
        Some("_\r\n")
    };
    let summary = summary(&run(stalling, &["--command=X", "-c1", "--rate=1000", "--seconds=0.2"]));
    assert_eq!((&summary["requests"], &summary["misses"]), (&200.into(), &200.into()));
    assert!(summary["latency_ms"]["p50"].as_f64().unwrap() > 350.0, "{summary}");
}

#[test]
fn bad_replies_fail_the_run() {
    let cases: [(&str, Answer, &str); 6] = [
        ("GET {key} => value", |_| Some("$8\r\n00000001\r\n"), "begin with 00000000"),
        ("X => ok", |_| Some(":1\r\n"), "expected ok"),
        ("X", |_| Some("-OOM \x1b[2J\r\n"), "3 error replies, the first: OOM \\u{1b}[2J"),
        ("X", |_| Some("*1\r\n-ERR inner\r\n"), "ERR inner"),
        ("X", |_| Some("HTTP/1.1 400\r\n"), "not RESP"),
        ("X", |_| None, "closed a connection"),
    ];
    for (template, answer, fault) in cases {
        let output =
            run(answer, &["--command", template, "-c1", "-n3", "--keys=1", "--value-bytes=8"]);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && errors.contains(fault), "{fault}: {errors}");
    }
}
