//! The stream: what goes into it, which history it is, and who reads it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use evenkeel_engine::args::Span;
use evenkeel_engine::exec::{Session, Tap};
use evenkeel_engine::record::{self, Records};
use parking_lot::{Mutex, MutexGuard};

use super::backlog::Backlog;
use super::waits::Waiter;
use super::{Replica, Stage, random_id};
use crate::client::Record;
use crate::config::Config;
use crate::config::options::clients::{Class, OutputLimit};
use crate::config::options::replication::Replication as Options;
use crate::server::Mail;

/// See the module's description.
#[derive(Default)]
pub struct Feed {
    state: Mutex<State>,
    /// Whether this server's own writes make the stream. It changes only under the token.
    is_tapping: AtomicBool,
    /// Whether a replica that had read everything is owed a wake-up.
    has_news: AtomicBool,
}

/// What the feed's lock guards.
pub struct State {
    /// Names the history.
    pub id: String,
    /// The history that this one continues, and the offset at which they part.
    pub former: Option<(String, u64)>,
    /// Whether the data is exactly that of `id` at the end of the backlog.
    pub is_kept: bool,
    /// The latest bytes.
    pub backlog: Backlog,
    /// The database that the stream has selected.
    pub selected: Option<usize>,
    /// The offset after the last command that was not a ping or a question.
    pub written: u64,
    /// Who reads it.
    pub replicas: Vec<Replica>,
    /// A copy of the options.
    pub options: Options,
    pub(super) limit: OutputLimit,
    pub(super) waiters: Vec<Waiter>,
    /// The offset after the last request for acknowledgements.
    pub(super) asked: u64,
    spans: Vec<Span>,
}

impl Default for State {
    fn default() -> Self {
        let (backlog, replicas, options, limit, waiters, spans) = Default::default();
        Self {
            id: random_id(),
            former: None,
            is_kept: false,
            backlog,
            selected: None,
            written: 0,
            replicas,
            options,
            limit,
            waiters,
            asked: 0,
            spans,
        }
    }
}

impl Feed {
    /// Its state. Shards wait for it, so it is held only briefly.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub(super) fn is_tapping(&self) -> bool {
        self.is_tapping.load(Relaxed)
    }

    /// Starts or stops taking this server's writes, from this point in the order on.
    pub(super) fn set_tapping(&self, session: &mut Session, is_on: bool) {
        session.set_streaming(is_on);
        self.is_tapping.store(is_on, Relaxed);
    }

    /// Adds a command that changes nothing. `submit` must follow.
    pub(super) fn signal(&self, state: &mut State, command: &[&str]) {
        if self.is_tapping() {
            state.backlog.push(command.iter());
            self.note_growth(state);
        }
    }

    /// Passes on whole commands of the primary's stream, which leave `db` selected.
    pub(super) fn relay(&self, bytes: &[u8], db: usize) {
        let mut state = self.lock();
        state.backlog.tail.bytes.extend_from_slice(bytes);
        state.selected = Some(db);
        self.note_growth(&mut state);
        drop(state);
        self.submit();
    }

    fn note_growth(&self, state: &mut State) {
        if state.backlog.roll() {
            state.trim();
        }
        if state.replicas.iter().any(|replica| replica.is_asleep) {
            self.has_news.store(true, Relaxed);
        }
    }
}

impl Tap for Feed {
    fn take(&self, records: &Records) -> bool {
        if !self.is_tapping() {
            return true;
        }
        let joined = records.joined();
        let (mut records, mut state) = (&*joined, self.lock());
        let State { backlog, selected, spans, .. } = &mut *state;
        let (mut is_transaction, mut has_writes) = (false, false);
        while let Some((db, args)) = record::take(&mut records, spans) {
            if !is_transaction && !records.is_empty() {
                is_transaction = true;
                backlog.push(["MULTI"].iter());
            }
            if selected.replace(db) != Some(db) {
                backlog.push(["SELECT", &db.to_string()].iter());
            }
            has_writes = has_writes || !matches!(&args[0], b"PUBLISH" | b"SPUBLISH");
            backlog.push(args.iter());
        }
        if is_transaction {
            backlog.push(["EXEC"].iter());
        }
        state.written = state.backlog.end();
        self.note_growth(&mut state);
        has_writes
    }

    fn submit(&self) {
        if self.has_news.load(Relaxed) && self.has_news.swap(false, Relaxed) {
            let sleepers: Vec<_> =
                self.lock().replicas.iter_mut().filter_map(Replica::rouse).collect();
            sleepers.iter().for_each(|record| record.post(Mail::Touch(record.token)));
        }
    }
}

impl State {
    pub(super) fn configure(&mut self, config: &Config) {
        self.options = config.replication.clone();
        self.limit = config.clients.output_limits.of(Class::Replica);
        self.trim();
    }

    /// Begins another history at `offset`, or none that is kept. No replica can go on.
    pub(super) fn begin(&mut self, id: String, offset: u64, is_kept: bool) {
        self.drop_replicas("the history has changed", |replica| replica.offset.is_some());
        (self.id, self.former, self.is_kept, self.selected) = (id, None, is_kept, None);
        (self.backlog, self.written, self.asked) = (Backlog::at(offset), offset, 0);
    }

    /// Goes on under another name. Replicas reconnect to learn it.
    pub(super) fn rename(&mut self, id: String) {
        self.drop_replicas("the history has a new name", |replica| replica.offset.is_some());
        self.former = Some((std::mem::replace(&mut self.id, id), self.backlog.end()));
    }

    /// Whether a replica that has history `id` up to `offset` can go on from the backlog.
    pub fn continues(&self, id: &[u8], offset: u64) -> bool {
        let is_former = |(former, end): &(String, u64)| former.as_bytes() == id && offset <= *end;
        self.is_kept
            && (self.id.as_bytes() == id || self.former.as_ref().is_some_and(is_former))
            && (self.backlog.start()..=self.backlog.end()).contains(&offset)
    }

    /// How many replicas were heard from lately, if `min-replicas-to-write` is in force.
    pub fn good_replicas(&self) -> Option<usize> {
        let Options { min_replicas, max_lag_s, .. } = self.options;
        let is_good = |replica: &&Replica| {
            replica.stage == Stage::Online && replica.acked_at.elapsed().as_secs() <= max_lag_s
        };
        (min_replicas > 0 && max_lag_s > 0).then(|| self.replicas.iter().filter(is_good).count())
    }

    /// The replica on this connection, unless it has been dropped.
    pub(super) fn replica(&mut self, record: &Record) -> Option<&mut Replica> {
        self.replicas.iter_mut().find(|replica| replica.record.id == record.id)
    }

    pub(super) fn drop_replicas(&mut self, why: &str, is_gone: impl FnMut(&mut Replica) -> bool) {
        for Replica { record, .. } in self.replicas.extract_if(.., is_gone) {
            tracing::warn!("Dropping the replica at {}: {why}", record.place.address);
            record.post(Mail::Kill(record.token));
        }
    }

    /// Drops the replicas that are too far behind, and the bytes that nobody needs.
    pub(super) fn trim(&mut self) {
        let (end, limit, kept_bytes) = (self.backlog.end(), self.limit, self.options.backlog_bytes);
        self.drop_replicas("it passed client-output-buffer-limit", |replica| {
            // What the backlog holds anyway costs nothing.
            let behind_bytes = end - replica.offset.unwrap_or(end);
            let exceeds = |bytes| bytes != 0 && behind_bytes > kept_bytes.max(bytes as u64);
            let since = exceeds(limit.soft_bytes).then(Instant::now);
            replica.behind_since = since.and(replica.behind_since.or(since));
            let is_too_long = |since: Instant| since.elapsed().as_secs() >= limit.soft_s;
            exceeds(limit.hard_bytes) || replica.behind_since.is_some_and(is_too_long)
        });
        let needed = self.replicas.iter().filter_map(|replica| replica.offset);
        self.backlog.forget_before(needed.fold(end.saturating_sub(kept_bytes), u64::min));
    }
}
