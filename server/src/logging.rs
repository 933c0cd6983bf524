//! The server's own messages. A thread of their own writes them, so that no shard waits for a
//! terminal or a disk. When its queue is full, messages are dropped and counted.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use tracing::Level;
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::prelude::*;

use crate::config::options::process::LogLevel;

const QUEUED_LINES: usize = 4096;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

static LEVEL: AtomicU8 = AtomicU8::new(LogLevel::Notice as u8);
static DROPPED_LINES: AtomicU64 = AtomicU64::new(0);

enum Message {
    Line(Vec<u8>),
    Flush(SyncSender<()>),
}

/// The way to the writing thread.
pub struct Log(SyncSender<Message>);

impl Log {
    /// Sends `tracing`'s events to the end of a file, or to standard output.
    pub fn start(file: Option<&Path>) -> io::Result<Arc<Self>> {
        let sink: Box<dyn Write + Send> = match file {
            Some(path) => Box::new(OpenOptions::new().append(true).create(true).open(path)?),
            None => Box::new(io::stdout()),
        };
        let (sender, receiver) = sync_channel(QUEUED_LINES);
        std::thread::Builder::new().name("messages".into()).spawn(|| write_all(receiver, sink))?;
        let log = Arc::new(Self(sender));
        let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(log.clone());
        let wanted = dynamic_filter_fn(|event, _| is_wanted(*event.level()));
        let subscriber = tracing_subscriber::registry().with(lines.with_filter(wanted));
        tracing::subscriber::set_global_default(subscriber).map_err(io::Error::other)?;
        Ok(log)
    }

    /// Waits, briefly, until what was logged is written.
    pub fn drain(&self) {
        let (done, wait) = sync_channel(1);
        if self.0.try_send(Message::Flush(done)).is_ok() {
            let _ = wait.recv_timeout(FLUSH_TIMEOUT);
        }
    }
}

impl Write for &Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.0.try_send(Message::Line(line.to_vec())).is_err() {
            DROPPED_LINES.fetch_add(1, Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sets how much is logged from now on.
pub fn set_level(level: LogLevel) {
    LEVEL.store(level as u8, Relaxed);
}

fn is_wanted(level: Level) -> bool {
    let level = match level {
        Level::TRACE => LogLevel::Debug,
        Level::DEBUG => LogLevel::Verbose,
        Level::INFO => LogLevel::Notice,
        _ => LogLevel::Warning,
    };
    level as u8 >= LEVEL.load(Relaxed)
}

fn write_all(messages: Receiver<Message>, mut sink: impl Write) {
    // There is nowhere to report a failure to write, and it must not stop the server.
    for message in messages {
        match message {
            Message::Line(line) => drop(sink.write_all(&line)),
            Message::Flush(done) => drop(done.send(())),
        }
        if let dropped @ 1.. = DROPPED_LINES.swap(0, Relaxed) {
            let _ = writeln!(sink, "{dropped} messages were dropped: the log could not keep up");
        }
    }
}
