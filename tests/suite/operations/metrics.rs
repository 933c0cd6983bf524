//! The Prometheus endpoint, and the dashboard that reads it.

use std::io::{Read, Write};
use std::net::TcpStream;

use evenkeel_tests::{Port, Server};

const DASHBOARD: &str = include_str!("../../../packaging/grafana-dashboard.json");

fn get(port: &Port, path: &str) -> String {
    let mut socket = TcpStream::connect(("127.0.0.1", port.number)).unwrap();
    socket.write_all(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes()).unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn every_metric_of_the_dashboard_is_served() {
    let port = Port::claim();
    let server = Server::builder().shards(2).option("metrics-port", port.number).start();
    let mut client = server.client();
    for line in ["SET k v", "GET k", "GET k", "INCR k"] {
        client.run(line);
    }
    assert!(get(&port, "/").starts_with("HTTP/1.1 404 "));
    let page = get(&port, "/metrics");
    for line in [
        "evenkeel_commands_total{command=\"get\"} 2",
        "evenkeel_errors_total{code=\"ERR\"} 1",
        "evenkeel_keys{db=\"0\"} 1",
        "evenkeel_log_ok 1",
    ] {
        assert!(page.lines().any(|found| found == line), "{line} in {page}");
    }
    serde_json::from_str::<serde_json::Value>(DASHBOARD).unwrap();
    let words = DASHBOARD.split(|letter: char| !letter.is_ascii_lowercase() && letter != '_');
    for name in words.filter(|word| word.starts_with("evenkeel_")) {
        assert!(page.lines().any(|line| line.split(['{', ' ']).next() == Some(name)), "{name}");
    }
}
