//! A link's thread: the handshake, and a full sync on the receiving side.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use evenkeel_engine::{Aside, Db, Error, rdb};

use super::apply::Applier;
use super::payload::Payload;
use super::wire::Wire;
use super::{Link, Phase, random_id, update_ban};
use crate::config::options::replication::Landing;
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
                self.receive(id, offset.cast_unsigned())?;
                tracing::info!("A full sync took {:.3?}", started.elapsed());
                Ok(())
            }
            _ => Err(unexpected("PSYNC", &answer).into()),
        }
    }

    /// Takes the dump of history `id` at `offset`, and puts it in the place of the data.
    fn receive(&mut self, id: &str, offset: u64) -> Result<(), Fault> {
        let (header, wire) = (self.line()?, *self.stream.get_ref());
        let (server, link, replication) = (self.server, self.link, &self.server.replication);
        let payload = Payload::new(&header, &mut self.stream);
        let mut payload = payload.ok_or_else(|| unexpected("PSYNC", &header))?;
        let read = |source: &mut dyn Read, how: Reading| {
            let told_at = Instant::now();
            let mut source = Watched { source, link, wire, told_at, has_failed: false };
            how(&server.db, &mut source).map_err(|error| match source.has_failed {
                true => Fault::Link(io::Error::other(format!("the dump broke off: {error}"))),
                false => Fault::Unusable(format!("its dump cannot be loaded: {error}")),
            })
        };
        if !must_spool(server) {
            let mut aside = read(&mut payload, Db::load_aside)?;
            io::copy(&mut payload, &mut io::sink())?;
            let _applying = replication.applying.lock();
            link.check_wanted()?;
            return install(server, &mut aside, id, offset);
        }
        let mut file = tempfile::tempfile_in(&server.config().persistence.dir)?;
        io::copy(&mut BufReader::with_capacity(SPOOL_BUFFER_BYTES, payload), &mut file)?;
        file.rewind()?;
        let verified = read(&mut file, Db::verify_aside)?;
        file.rewind()?;
        // Held until the new data is in, so that a promotion never finds the server empty.
        let _applying = replication.applying.lock();
        link.check_wanted()?;
        set_loading(server, true);
        let _vacancy = server.db.vacate(verified).map_err(|error| {
            set_loading(server, false);
            bad_functions(error)
        })?;
        replication.feed.lock().begin(random_id(), 0, false);
        install(server, &mut read(&mut file, Db::load_aside)?, id, offset)
    }
}

type Reading = fn(&Db, &mut dyn Read) -> rdb::Result<Aside>;

fn must_spool(server: &Server) -> bool {
    match server.config().replication.landing {
        // The new data is taken to be as large as the old.
        Landing::ByRoom => server.used_bytes() >= usable_memory_bytes() / 3,
        Landing::Memory => false,
        Landing::Disk => true,
    }
}

fn set_loading(server: &Server, is_loading: bool) {
    server.replication.is_loading.store(is_loading, Relaxed);
    update_ban(server);
}

fn bad_functions(error: Error) -> Fault {
    Fault::Unusable(format!("its functions cannot be loaded: {error}"))
}

/// Puts data in place, as that of history `id` at `offset`. The caller holds `applying`.
fn install(server: &Server, aside: &mut Aside, id: &str, offset: u64) -> Result<(), Fault> {
    server.db.exchange(aside).map_err(bad_functions)?;
    set_loading(server, false);
    let db = aside.header.aux(b"repl-stream-db");
    let mut state = server.replication.feed.lock();
    state.begin(id.into(), offset, true);
    state.selected = db.and_then(|text| str::from_utf8(text).ok()?.parse().ok());
    Ok(())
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
