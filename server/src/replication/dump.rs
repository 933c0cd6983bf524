//! A full sync, on the sending side.
//!
//! A forked child writes to a file without a name, and the file is sent as it grows. So a slow
//! replica never keeps the child, and the memory that is copied for it, alive.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::mpsc::{SyncSender, TrySendError};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use evenkeel_engine::Export;
use evenkeel_engine::rdb::Version;

use super::{Greeting, Stage, random_id, update_ban};
use crate::client::Record;
use crate::server::{Mail, Server};

const PIECE_BYTES: usize = 256 << 10;
const POLL: Duration = Duration::from_micros(500);
/// A replica that hears nothing gives up, so it gets a newline this often.
const KEEPALIVE: Duration = Duration::from_secs(1);

/// A replica's need for a dump.
pub struct Dump {
    pub(super) record: Arc<Record>,
    pub(super) greeting: Greeting,
    /// It came with PSYNC, and is told where in the stream the dump was taken.
    pub(super) names_history: bool,
    pub(super) pieces: SyncSender<Vec<u8>>,
}

fn gone() -> io::Error {
    io::Error::other("its connection is closed")
}

impl Dump {
    /// Sends it, or closes the connection.
    pub(super) fn run(self, server: &Server) {
        let record = self.record.clone();
        match self.send_all(server) {
            Ok(()) => {
                drop(self);
                record.post(Mail::Touch(record.token));
            }
            Err(error) => {
                tracing::warn!("The full sync for {} failed: {error}", record.place.address);
                server.replication.feed.lock().replicas.retain(|it| it.record.id != record.id);
                record.post(Mail::Kill(record.token));
            }
        }
        update_ban(server);
    }

    fn send_all(&self, server: &Server) -> io::Result<()> {
        let turn = loop {
            match server.replication.exporting.try_lock_for(KEEPALIVE) {
                Some(turn) => break turn,
                None => self.send(server, "\n")?,
            }
        };
        let file = tempfile::tempfile_in(&server.config().persistence.dir)?;
        let (export, history) = self.fork(server, &file)?;
        let is_whole = OnceLock::new();
        thread::scope(|scope| {
            let sender =
                thread::Builder::new().name("dump-send".into()).spawn_scoped(scope, || {
                    if self.names_history {
                        self.send(server, format!("+FULLRESYNC {history}\r\n"))?;
                    }
                    self.send_file(server, &file, &is_whole)
                });
            let written = export.wait();
            is_whole.get_or_init(|| written.is_ok());
            drop(turn);
            written.and(sender?.join().expect("a panic ends the process"))
        })
    }

    /// Also gives the history and the offset of the dump's moment.
    fn fork<'a>(&self, server: &'a Server, file: &File) -> io::Result<(Export<'a>, String)> {
        let (replication, wants_stream) = (&server.replication, !self.greeting.wants_dump_only);
        let _applying = replication.applying.lock();
        let is_primary = replication.link().is_none();
        let mut state = replication.feed.lock();
        state.replica(&self.record).ok_or_else(gone)?;
        if !is_primary && !state.is_kept {
            return Err(io::Error::other("this server has no full sync of its own yet"));
        }
        drop(state);
        let version = match self.greeting.is_valkey_9 {
            true => Version::VALKEY_FIELD_TTLS,
            false => Version::REDIS_FIELD_TTLS,
        };
        let mut history = String::new();
        let export = server.db.export(file.as_fd(), version, |session| {
            if is_primary && wants_stream {
                replication.feed.set_tapping(session, true);
            }
            let mut state = replication.feed.lock();
            let offset = state.backlog.end();
            if wants_stream && !state.is_kept {
                state.begin(random_id(), offset, true);
            }
            if let Some(replica) = state.replica(&self.record) {
                (replica.stage, replica.offset) = (Stage::Sending, wants_stream.then_some(offset));
            }
            history = format!("{} {offset}", state.id);
            let db = state.selected.unwrap_or(0);
            state.selected.take_if(|_| is_primary);
            vec![(b"repl-stream-db".into(), db.to_string().into())]
        })?;
        Ok((export, history))
    }

    fn send_file(&self, server: &Server, file: &File, is_whole: &OnceLock<bool>) -> io::Result<()> {
        let mark = self.greeting.takes_mark.then(random_id);
        if let Some(mark) = &mark {
            self.send(server, format!("$EOF:{mark}\r\n"))?;
        } else {
            while is_whole.get().is_none() {
                self.send(server, "\n")?;
                thread::sleep(KEEPALIVE / 10);
            }
            self.send(server, format!("${}\r\n", file.metadata()?.len()))?;
        }
        let mut offset = 0;
        loop {
            let (outcome, mut piece) = (is_whole.get(), vec![0; PIECE_BYTES]);
            let length = file.read_at(&mut piece, offset)?;
            match outcome {
                Some(false) => return Err(io::Error::other("the dump was not finished")),
                Some(true) if length == 0 => break,
                None if length == 0 => thread::sleep(POLL),
                _ => {
                    piece.truncate(length);
                    offset += length as u64;
                    self.send(server, piece)?;
                }
            }
        }
        let mut state = server.replication.feed.lock();
        let replica = state.replica(&self.record).ok_or_else(gone)?;
        replica.stage = if mark.is_some() { Stage::Loading } else { Stage::Online };
        replica.acked_at = Instant::now();
        drop(state);
        mark.map_or(Ok(()), |mark| self.send(server, mark))
    }

    fn send(&self, server: &Server, bytes: impl Into<Vec<u8>>) -> io::Result<()> {
        let (mut bytes, started) = (bytes.into(), Instant::now());
        while let Err(refusal) = self.pieces.try_send(bytes) {
            let TrySendError::Full(refused) = refusal else { return Err(gone()) };
            if started.elapsed().as_secs() >= server.config().replication.timeout_s {
                return Err(io::Error::other("it took nothing for repl-timeout"));
            }
            bytes = refused;
            thread::sleep(POLL);
        }
        self.record.post(Mail::Touch(self.record.token));
        Ok(())
    }
}
