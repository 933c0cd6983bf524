//! The latest commands that took long.

use std::collections::VecDeque;
use std::time::{Duration, UNIX_EPOCH};

use evenkeel_engine::args::Args;
use evenkeel_engine::reply::Reply;

use super::redact::redacted;
use crate::client::Record;

const MAX_WORDS: usize = 32;
const MAX_WORD_BYTES: usize = 128;

struct Entry {
    id: u64,
    at_s: u64,
    time: Duration,
    words: Vec<Vec<u8>>,
    address: String,
    client_name: String,
}

/// See the module's description.
#[derive(Default)]
pub struct SlowLog {
    /// The newest comes first.
    entries: VecDeque<Entry>,
    next_id: u64,
}

impl SlowLog {
    /// How many entries it holds.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Keeps so many of the newest entries.
    pub fn trim(&mut self, entries: usize) {
        self.entries.truncate(entries);
    }

    /// Writes up to `most` entries, newest first.
    pub fn write(&self, most: usize, out: &mut Reply) {
        out.array(self.count().min(most));
        for entry in self.entries.iter().take(most) {
            out.array(6);
            [entry.id, entry.at_s, entry.time.as_micros() as u64]
                .into_iter()
                .for_each(|it| out.int(it));
            out.array(entry.words.len());
            entry.words.iter().for_each(|word| out.bulk(word));
            out.bulk(&entry.address);
            out.bulk(&entry.client_name);
        }
    }

    pub(super) fn push(
        &mut self,
        client: Option<&Record>,
        name: &'static str,
        args: Args<'_>,
        time: Duration,
    ) {
        let kept = if args.len() > MAX_WORDS { MAX_WORDS - 1 } else { args.len() };
        let mut words: Vec<_> = redacted(name, args).take(kept).map(shortened).collect();
        if kept < args.len() {
            words.push(format!("... ({} more arguments)", args.len() - kept).into());
        }
        self.entries.push_front(Entry {
            id: self.next_id,
            at_s: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            time,
            words,
            address: client.map(|it| it.place.address.clone()).unwrap_or_default(),
            client_name: client.map(|it| it.labels.lock().name.clone()).unwrap_or_default(),
        });
        self.next_id += 1;
    }
}

fn shortened(word: &[u8]) -> Vec<u8> {
    match word.split_at_checked(MAX_WORD_BYTES) {
        Some((head, rest @ [_, ..])) => {
            [head, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
        }
        _ => word.to_vec(),
    }
}
