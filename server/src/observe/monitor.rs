//! Showing every command to the clients that have sent MONITOR.

use std::fmt::Write;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use evenkeel_engine::args::Args;
use evenkeel_engine::commands::spec::{Command, Flag};
use evenkeel_engine::tx::Origin;
use parking_lot::Mutex;

use super::Concern;
use super::redact::redacted;
use crate::client::{Notice, Record};
use crate::server::Server;

pub(super) type Monitors = Mutex<Vec<Arc<Record>>>;

/// A client's place among the monitors, which it leaves when this is dropped.
pub struct Monitor {
    server: Arc<Server>,
    client_id: u64,
}

impl Monitor {
    /// Makes a client a monitor.
    pub fn new(server: &Arc<Server>, record: &Arc<Record>) -> Box<Self> {
        let mut monitors = server.observer.monitors.lock();
        monitors.push(record.clone());
        server.observer.set(Concern::Monitors, true);
        Box::new(Self { server: server.clone(), client_id: record.id })
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        let mut monitors = self.server.observer.monitors.lock();
        monitors.retain(|record| record.id != self.client_id);
        self.server.observer.set(Concern::Monitors, !monitors.is_empty());
    }
}

impl Server {
    pub(super) fn show_monitors<H>(
        &self,
        origin: Origin,
        db: usize,
        command: &Command<H>,
        args: Args<'_>,
    ) {
        if !self.observer.has(Concern::Monitors) || command.is(Flag::Admin) {
            return;
        }
        let client = self.clients.lock().get(&origin.client_id).cloned();
        let source = match client.as_ref().map(|record| &record.place) {
            _ if origin.in_script => "lua".into(),
            Some(place) if place.is_unix => {
                format!("unix:{}", place.address.trim_end_matches(":0"))
            }
            Some(place) => place.address.clone(),
            None => "?:0".into(),
        };
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut line = format!("{}.{:06} [{db} {source}]", now.as_secs(), now.subsec_micros());
        redacted(command.name, args).for_each(|word| quote(word, &mut line));
        let line: Arc<str> = line.into();
        for monitor in self.observer.monitors.lock().iter() {
            monitor.notify(Notice::Command(line.clone()));
        }
    }
}

/// Appends a word as `redis-cli` would read it back.
fn quote(word: &[u8], line: &mut String) {
    line.push_str(" \"");
    for byte in word {
        match byte {
            b'\'' => line.push('\''),
            7 => line.push_str("\\a"),
            8 => line.push_str("\\b"),
            _ => _ = write!(line, "{}", byte.escape_ascii()),
        }
    }
    line.push('"');
}
