//! The Prometheus endpoint: one thread, which serves one scrape at a time.

mod families;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crate::commands::info;
use crate::config::Config;
use crate::server::Server;

const MAX_REQUEST_BYTES: u64 = 16 << 10;
/// How long a scraper may take to send its request, and may stall in reading the answer.
const PATIENCE: Duration = Duration::from_secs(2);
const ACCEPT_RETRY: Duration = Duration::from_millis(250);

/// Opens the port, if the options name one.
pub fn listen(config: &Config) -> io::Result<Option<TcpListener>> {
    let place = SocketAddr::new(config.monitoring.metrics_address, config.monitoring.metrics_port);
    let failed =
        |error| io::Error::other(format!("metrics-port: cannot listen on {place}: {error}"));
    (place.port() != 0).then(|| TcpListener::bind(place).map_err(failed)).transpose()
}

/// Serves that port until the process ends.
pub fn start(server: &Arc<Server>, listener: TcpListener) -> io::Result<()> {
    tracing::info!("Serving metrics on {}", listener.local_addr()?);
    let server = server.clone();
    let serve = move || {
        for socket in listener.incoming() {
            let socket = socket.inspect_err(|_| thread::sleep(ACCEPT_RETRY));
            if let Err(error) = socket.and_then(|socket| answer(&server, &socket)) {
                tracing::debug!("A scrape failed: {error}");
            }
        }
    };
    thread::Builder::new().name("metrics".into()).spawn(serve).map(drop)
}

/// A socket whose reads all end by one time.
struct Until<'a>(&'a TcpStream, Instant);

impl Read for Until<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A timeout of zero is an error.
        self.0.set_read_timeout(Some(self.1.saturating_duration_since(Instant::now())))?;
        self.0.read(buffer)
    }
}

fn answer(server: &Server, mut socket: &TcpStream) -> io::Result<()> {
    let input = BufReader::new(Until(socket, Instant::now() + PATIENCE).take(MAX_REQUEST_BYTES));
    let lines = input.split(b'\n');
    let head = lines.take_while(|line| !line.as_ref().is_ok_and(|it| it.trim_ascii().is_empty()));
    let head = head.collect::<io::Result<Vec<_>>>()?;
    let mut words = head.iter().take(1).flat_map(|line| line.split(|byte| b" ?".contains(byte)));
    let (status, body) = match (words.next(), words.next()) {
        (Some(b"GET"), Some(b"/metrics")) => {
            let text = server.db.session(|session| info::render(server, session, |_| true));
            ("200 OK", families::from_info(&text))
        }
        _ => ("404 Not Found", "Only GET /metrics is served here.\n".into()),
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    );
    socket.set_write_timeout(Some(PATIENCE))?;
    socket.write_all(response.as_bytes())
}
