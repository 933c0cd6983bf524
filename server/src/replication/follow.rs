//! A link's thread: the handshake, and a full sync on the receiving side.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use evenkeel_engine::Aside;

use super::apply::Applier;
use super::payload::Payload;
use super::wire::Wire;
use super::{Link, Phase, random_id, update_ban};
use crate::config::usable_memory_bytes;
use crate::server::Server;

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LAST_RETRY: Duration = Duration::from_secs(1);
const MAX_LINE_BYTES: u64 = 4096;
const SPOOL_BUFFER_BYTES: usize = 1 << 20;

/// Why a connection to the primary has ended.
pub enum Fault {
    /// Another attempt may do better.
    Link(io::Error),
    /// Another attempt would end in the same way.
    Unusable(String),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Link(error)
    }
}

/// Follows the primary until the link is cancelled or halts.
pub fn run(server: &Server, link: &Link) {
    let mut pause = FIRST_RETRY;
    loop {
        let wire = Wire::connect(&link.primary, &server.config());
        let Err(fault) = wire.map_err(Fault::Link).and_then(|wire| {
            link.connected(&wire.socket)?;
            let mut primary = Primary { server, link, stream: BufReader::new(&wire) };
            primary.greet()?;
            primary.synchronize()?;
            pause = FIRST_RETRY;
            link.enter(Phase::Up);
            update_ban(server);
            Applier::new(server, link).run(&mut primary.stream)
        });
        link.cut();
        match fault {
            _ if link.check_wanted().is_err() => return,
            Fault::Link(error) => link.fail(error.to_string()),
            Fault::Unusable(cause) => link.halt(cause),
        }
        update_ban(server);
        thread::sleep(pause);
        pause = LAST_RETRY.min(pause * 2);
        if link.has_halted() || link.check_wanted().is_err() {
            return;
        }
    }
}

struct Primary<'a> {
    server: &'a Server,
    link: &'a Link,
    stream: BufReader<&'a Wire>,
}

fn unexpected(what: &str, line: &str) -> io::Error {
    io::Error::other(format!("the primary answered {what} with \"{:.200}\"", line))
}

impl Primary<'_> {
    /// The next line, past the empty ones that keep a link alive.
    fn line(&mut self) -> io::Result<String> {
        loop {
            let mut line = Vec::new();
            self.stream.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                return Err(io::Error::other("the primary closed the connection"));
            }
            self.link.heard();
            if let text @ [_, ..] = line.trim_ascii() {
                return Ok(String::from_utf8_lossy(text).replace(char::is_control, " "));
            }
        }
    }

    fn call(&mut self, command: &[&str]) -> io::Result<String> {
        self.stream.get_ref().send(command)?;
        self.line()
    }

    fn greet(&mut self) -> io::Result<()> {
        let config = self.server.config();
        let options = &config.replication;
        if !options.password.is_empty() {
            let user = Some(options.user.as_str()).filter(|user| !user.is_empty());
            let command: Vec<_> =
                ["AUTH"].into_iter().chain(user).chain([&*options.password]).collect();
            let answer = self.call(&command)?;
            if answer != "+OK" {
                // An error may repeat the arguments.
                return Err(unexpected("AUTH", &answer.replace(&options.password, "...")));
            }
        }
        let tls_port = if options.uses_tls { config.tls.port } else { 0 };
        let port = [options.announced_port, tls_port].into_iter().find(|port| *port != 0);
        // A primary that lacks one of these answers with an error, which does no harm.
        self.call(&[
            "REPLCONF",
            "listening-port",
            &port.unwrap_or(config.network.port).to_string(),
        ])?;
        if !options.announced_host.is_empty() {
            self.call(&["REPLCONF", "ip-address", &options.announced_host])?;
        }
        self.call(&["REPLCONF", "capa", "eof", "capa", "psync2"])?;
        // Valkey sends the deadlines of hash fields only to a replica that claims to read them.
        self.call(&["REPLCONF", "version", "9.0.0"]).map(drop)
    }

    fn synchronize(&mut self) -> Result<(), Fault> {
        let feed = &self.server.replication.feed;
        let state = feed.lock();
        let (id, next) = match state.is_kept {
            true => (state.id.clone(), (state.backlog.end() + 1).to_string()),
            false => ("?".into(), "-1".into()),
        };
        drop(state);
        let answer = self.call(&["PSYNC", &id, &next])?;
        match answer.split(' ').collect::<Vec<_>>()[..] {
            ["+CONTINUE", ref renamed @ ..] if id != "?" => {
                let _applying = self.server.replication.applying.lock();
                self.link.check_wanted()?;
                if let Some(new_id) = renamed.first().filter(|new_id| **new_id != id) {
                    feed.lock().rename((*new_id).into());
                }
                tracing::info!("Going on with the primary's stream, from byte {next}");
                Ok(())
            }
            ["+FULLRESYNC", id, offset] if let Ok(offset @ 0..) = offset.parse::<i64>() => {
                self.link.enter(Phase::Syncing);
                let started = Instant::now();
                let mut aside = self.receive()?;
                self.install(&mut aside, Some((id, offset.cast_unsigned())))?;
                tracing::info!("A full sync took {:.3?}", started.elapsed());
                Ok(())
            }
            _ => Err(unexpected("PSYNC", &answer).into()),
        }
    }

    fn receive(&mut self) -> Result<Aside, Fault> {
        let (header, wire) = (self.line()?, *self.stream.get_ref());
        let (server, link) = (self.server, self.link);
        let payload = Payload::new(&header, &mut self.stream);
        let mut payload = payload.ok_or_else(|| unexpected("PSYNC", &header))?;
        // The new data is taken to be as large as the old.
        if server.used_bytes() < usable_memory_bytes() / 3 {
            let aside = load(server, link, &mut payload, wire)?;
            io::copy(&mut payload, &mut io::sink())?;
            return Ok(aside);
        }
        let mut file = tempfile::tempfile_in(&server.config().persistence.dir)?;
        io::copy(&mut BufReader::with_capacity(SPOOL_BUFFER_BYTES, payload), &mut file)?;
        file.rewind()?;
        self.install(&mut server.db.empty_aside(), None)?;
        load(server, link, &mut file, wire)
    }

    /// Puts data in place, as that of a history at an offset, or else as a stopgap.
    fn install(&self, aside: &mut Aside, history: Option<(&str, u64)>) -> Result<(), Fault> {
        let replication = &self.server.replication;
        let _applying = replication.applying.lock();
        self.link.check_wanted()?;
        let db = aside.header.aux(b"repl-stream-db");
        let db = db.and_then(|text| str::from_utf8(text).ok()?.parse().ok());
        if history.is_none() {
            replication.is_loading.store(true, Relaxed);
            update_ban(self.server);
        }
        let unusable = |error| Fault::Unusable(format!("its functions cannot be loaded: {error}"));
        self.server.db.exchange(aside).map_err(unusable)?;
        replication.is_loading.store(history.is_none(), Relaxed);
        let mut state = replication.feed.lock();
        let (id, offset) = history.map_or((random_id(), 0), |(id, offset)| (id.into(), offset));
        state.begin(id, offset, history.is_some());
        state.selected = db;
        Ok(())
    }
}

fn load(server: &Server, link: &Link, source: &mut dyn Read, wire: &Wire) -> Result<Aside, Fault> {
    let mut source = Watched { source, link, wire, told_at: Instant::now(), has_failed: false };
    server.db.load_aside(&mut source).map_err(|error| match source.has_failed {
        true => Fault::Link(io::Error::other(format!("the dump broke off: {error}"))),
        false => Fault::Unusable(format!("its dump cannot be loaded: {error}")),
    })
}

/// Tells the primary now and then that its dump is still being loaded.
struct Watched<'a> {
    source: &'a mut dyn Read,
    link: &'a Link,
    wire: &'a Wire,
    told_at: Instant,
    has_failed: bool,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.told_at.elapsed() >= LAST_RETRY {
            self.told_at = Instant::now();
            // A dump that is on the disk is worth loading without the link.
            let _ = self.wire.send_raw(b"\n");
        }
        let result = self.link.check_wanted().and_then(|()| self.source.read(buffer));
        self.has_failed = result.is_err();
        self.link.heard();
        result
    }
}
