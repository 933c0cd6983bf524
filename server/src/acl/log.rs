//! The latest refusals, for ACL LOG.

use std::collections::VecDeque;
use std::time::UNIX_EPOCH;

use evenkeel_engine::reply::Reply;

use super::Reason;

/// A refusal like one of the last few, and this soon after it, only counts on that entry.
const MERGE_MS: u64 = 60_000;
const MERGE_ENTRIES: usize = 10;
/// The most that an entry keeps of a word that a client chose.
const WORD_BYTES: usize = 1024;

/// Where a command came from.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Context {
    TopLevel,
    Multi,
    Script,
}

struct Entry {
    id: u64,
    count: u64,
    reason: Reason,
    context: Context,
    object: Vec<u8>,
    user: String,
    client: String,
    created_ms: u64,
    updated_ms: u64,
}

/// See the module's description.
#[derive(Default)]
pub struct Log {
    /// The newest first.
    entries: VecDeque<Entry>,
    next_id: u64,
}

pub(super) fn clip(word: &[u8]) -> &[u8] {
    &word[..word.len().min(WORD_BYTES)]
}

fn now_ms() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

impl Log {
    pub(super) fn add(
        &mut self,
        (reason, context, object, user): (Reason, Context, &[u8], &str),
        client: &str,
        max_entries: usize,
    ) {
        let (now_ms, object) = (now_ms(), clip(object));
        let is_alike = |it: &Entry| {
            (it.reason, it.context, &it.object[..], &it.user[..]) == (reason, context, object, user)
                && now_ms.abs_diff(it.updated_ms) <= MERGE_MS
        };
        let alike = self.entries.iter().take(MERGE_ENTRIES).position(is_alike);
        let (id, count, created_ms) = match alike.and_then(|place| self.entries.remove(place)) {
            Some(earlier) => (earlier.id, earlier.count + 1, earlier.created_ms),
            None => (self.next_id, 1, now_ms),
        };
        self.next_id = self.next_id.max(id + 1);
        let (object, user, client, updated_ms) =
            (object.into(), user.into(), client.into(), now_ms);
        let entry =
            Entry { id, count, reason, context, object, user, client, created_ms, updated_ms };
        self.entries.push_front(entry);
        self.entries.truncate(max_entries);
    }

    /// Forgets every entry.
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// Writes the newest `count` entries.
    pub fn write(&self, count: usize, out: &mut Reply) {
        out.array(count.min(self.entries.len()));
        self.entries.iter().take(count).for_each(|entry| entry.write(out));
    }
}

impl Entry {
    fn write(&self, out: &mut Reply) {
        let reason = match self.reason {
            Reason::Database => "database",
            Reason::Command => "command",
            Reason::Key => "key",
            Reason::Channel => "channel",
            Reason::Password => "auth",
        };
        let context = match self.context {
            Context::TopLevel => "toplevel",
            Context::Multi => "multi",
            Context::Script => "lua",
        };
        out.map(10);
        out.bulk("count");
        out.int(self.count);
        ["reason", reason, "context", context, "object"].iter().for_each(|word| out.bulk(word));
        out.bulk(&self.object);
        ["username", &self.user, "age-seconds"].iter().for_each(|word| out.bulk(word));
        out.double(now_ms().saturating_sub(self.updated_ms) as f64 / 1000.0);
        ["client-info", &self.client].iter().for_each(|word| out.bulk(word));
        for (name, number) in [
            ("entry-id", self.id),
            ("timestamp-created", self.created_ms),
            ("timestamp-last-updated", self.updated_ms),
        ] {
            out.bulk(name);
            out.int(number);
        }
    }
}
