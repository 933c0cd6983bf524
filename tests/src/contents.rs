//! Everything that a server holds, in a form that is the same for any correct server.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Client, Command, Server, Value, hyperloglog, split};

const DATABASES: usize = 16;

/// What XINFO tells of one implementation's insides or of the clock, and what Redis added after 7.4.
const UNPORTABLE_STREAM_FIELDS: [&str; 9] = [
    "radix-tree-",
    "seen-time",
    "active-time",
    "idle",
    "inactive",
    "idmp-",
    "pids-",
    "iids-",
    "nacked-",
];

/// One key's type, value and deadlines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// As TYPE names it.
    pub kind: String,
    /// The whole value, sorted where order means nothing. A stream's includes its groups,
    /// and a HyperLogLog's is its registers.
    pub value: Value,
    /// The key's deadline, then each hash field's in sorted order, in Unix time; -1 for none.
    pub deadlines_ms: Vec<i64>,
}

/// Every key of every database.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents(pub BTreeMap<(usize, Vec<u8>), Entry>);

impl Contents {
    /// Reads a server that nobody is writing to.
    pub fn of(server: &Server) -> Self {
        let mut client = server.client();
        let mut entries = BTreeMap::new();
        for db in 0..DATABASES {
            client.check(&format!("SELECT {db}"), "OK");
            for keys in client.run("KEYS *").items().chunks(500) {
                for (key, entry) in keys.iter().zip(read_entries(&mut client, keys)) {
                    entries.extend(entry.map(|entry| ((db, key.bytes().to_vec()), entry)));
                }
            }
        }
        Self(entries)
    }

    /// Blanks each consumer group's lag, which Valkey estimates by other rules than Redis.
    pub fn without_lag(mut self) -> Self {
        for entry in self.0.values_mut().filter(|entry| entry.kind == "stream") {
            entry.value.visit(&mut |value| {
                for pair in value.children_mut().chunks_exact_mut(2) {
                    if *pair[0] == Value::bulk("lag") && !matches!(pair[1], Value::Bulk(_)) {
                        *pair[1] = Value::Null;
                    }
                }
            });
        }
        self
    }

    /// A description of each key that differs. Deadlines may be `slack_ms` apart.
    pub fn differences(&self, expected: &Self, slack_ms: u64) -> Vec<String> {
        let names: BTreeSet<_> = self.0.keys().chain(expected.0.keys()).collect();
        let describe = |name: &(usize, Vec<u8>)| {
            let (found, wanted) = (self.0.get(name), expected.0.get(name));
            if found.zip(wanted).is_some_and(|(found, wanted)| found.is_like(wanted, slack_ms)) {
                return None;
            }
            let (wanted, found) = excerpts(&format!("{wanted:?}"), &format!("{found:?}"));
            let (db, key) = (name.0, name.1.escape_ascii());
            Some(format!("db {db}, key \"{key}\"\n  expected {wanted}\n  found    {found}"))
        };
        names.into_iter().filter_map(describe).collect()
    }

    /// Asserts that nothing differs. `when` says which comparison this is.
    #[track_caller]
    pub fn assert_same(&self, expected: &Self, when: &str) {
        let differences = self.differences(expected, 0);
        let first = differences[..differences.len().min(10)].join("\n");
        assert!(differences.is_empty(), "{} keys differ {when}:\n{first}", differences.len());
    }
}

impl Entry {
    fn is_like(&self, other: &Self, slack_ms: u64) -> bool {
        let mut deadlines = self.deadlines_ms.iter().zip(&other.deadlines_ms);
        (&self.kind, &self.value) == (&other.kind, &other.value)
            && deadlines.all(|(ours, theirs)| ours.abs_diff(*theirs) <= slack_ms)
    }
}

/// The parts of two long ASCII texts around their first difference.
pub fn excerpts(left: &str, right: &str) -> (String, String) {
    let common = left.chars().zip(right.chars()).take_while(|(a, b)| a == b).count();
    let start = common.saturating_sub(160);
    let lead = if start > 0 { "..." } else { "" };
    let cut = |text: &str| lead.chars().chain(text.chars().skip(start).take(400)).collect();
    (cut(left), cut(right))
}

/// `before`, the key, then `after`.
fn about(before: &str, key: &Value, after: &str) -> Command {
    [split(before), vec![key.bytes().to_vec()], split(after)].concat()
}

/// Gives nothing for a key that has expired since it was listed.
fn read_entries(client: &mut Client, keys: &[Value]) -> Vec<Option<Entry>> {
    let kinds = client.pipeline(&keys.iter().map(|key| about("TYPE", key, "")).collect::<Vec<_>>());
    let reads = keys.iter().zip(&kinds).flat_map(|(key, kind)| {
        let read = match &*kind.text() {
            "list" => about("LRANGE", key, "0 -1"),
            "set" => about("SMEMBERS", key, ""),
            "zset" => about("ZRANGE", key, "0 -1 WITHSCORES"),
            "hash" => about("HGETALL", key, ""),
            "stream" => about("XINFO STREAM", key, "FULL COUNT 0"),
            _ => about("GET", key, ""),
        };
        [read, about("PEXPIRETIME", key, "")]
    });
    let replies = client.pipeline(&reads.collect::<Vec<_>>());
    let entries = keys.iter().zip(&kinds).zip(replies.chunks(2)).map(|((key, kind), replies)| {
        let (kind, value, deadline_ms) = (kind.text(), replies[0].clone(), replies[1].int());
        let entry = Entry { kind, value, deadlines_ms: vec![deadline_ms] };
        (deadline_ms != -2).then(|| complete(client, key, entry))
    });
    entries.collect()
}

fn complete(client: &mut Client, key: &Value, mut entry: Entry) -> Entry {
    assert!(!entry.value.is_error(), "reading the {} {key}: {}", entry.kind, entry.value);
    match &*entry.kind {
        "set" => entry.value.sort_runs(1),
        "hash" => {
            entry.value.sort_runs(2);
            let fields = entry.value.items().iter().step_by(2).map(|field| field.bytes().to_vec());
            let mut command = about("HPEXPIRETIME", key, &format!("FIELDS {}", fields.len()));
            command.extend(fields);
            entry.deadlines_ms.extend(client.call(&command).items().iter().map(Value::int));
        }
        // Redis keeps the sign of a zero score in one of its encodings only.
        "zset" => entry.value.children_mut().into_iter().skip(1).step_by(2).for_each(|score| {
            if score.bytes() == b"-0" {
                *score = Value::bulk("0");
            }
        }),
        "string" => {
            entry.value = hyperloglog::registers(entry.value.bytes()).unwrap_or(entry.value)
        }
        "stream" => portable_stream_info(&mut entry.value),
        _ => {}
    }
    entry
}

/// Reduces any reply of XINFO to what every correct server would say.
pub fn portable_stream_info(info: &mut Value) {
    let is_map = match info {
        Value::Map(_) => true,
        Value::Array(items) => matches!(items.first(), Some(Value::Bulk(_))),
        _ => false,
    };
    if !is_map {
        return info.children_mut().into_iter().for_each(portable_stream_info);
    }
    let mut pairs = info.pairs();
    pairs.retain(|(name, _)| !UNPORTABLE_STREAM_FIELDS.iter().any(|f| name.text().starts_with(f)));
    for (name, value) in &mut pairs {
        match name.bytes() {
            b"groups" | b"consumers" => portable_stream_info(value),
            // A pending entry ends with its delivery time and its delivery count.
            b"pending" => value.children_mut().into_iter().for_each(|pending| {
                if let [.., time, _] = &mut pending.children_mut()[..] {
                    **time = Value::Int(0);
                }
            }),
            _ => {}
        }
    }
    *info = match info {
        Value::Map(_) => Value::Map(pairs),
        _ => Value::Array(pairs.into_iter().flat_map(<[Value; 2]>::from).collect()),
    };
}
