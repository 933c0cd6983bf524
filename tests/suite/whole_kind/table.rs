//! The rows of `writes.txt`, each with keys of its own.

use evenkeel_tests::{Client, Command, Value, split};

pub const DEADLINE_MS: i64 = 4_000_000_000_000;
const ROLES: [&str; 6] = ["K", "T", "R", "E", "N", "S"];

#[derive(Clone)]
pub struct Row {
    pub kind: &'static str,
    words: Vec<&'static str>,
    /// Keeps this row's keys apart from all others, and says in a failure whose they are.
    label: String,
}

pub fn rows() -> Vec<Row> {
    let lines = include_str!("writes.txt").lines();
    let rows = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let (kind, command) = line.split_once(' ').unwrap();
        Row::new(kind, command.split(' ').collect())
    });
    let is_valkeys = |row: &Row| row.name() == "DELIFEQ" && evenkeel_tests::testing_a_peer();
    rows.filter(|row| !is_valkeys(row)).collect()
}

impl Row {
    fn new(kind: &'static str, words: Vec<&'static str>) -> Self {
        Self { kind, label: words.join("_"), words }
    }

    pub fn name(&self) -> &'static str {
        self.words[0]
    }

    /// Each key's letter and name.
    pub fn keys(&self) -> impl Iterator<Item = (&'static str, String)> {
        let roles = self.words.iter().filter(|word| ROLES.contains(word));
        roles.map(|role| (*role, self.key(role)))
    }

    fn key(&self, role: &str) -> String {
        format!("{role}:{}", self.label.replace('\\', ""))
    }

    pub fn command(&self) -> Command {
        let spell =
            |word: &&str| if ROLES.contains(word) { self.key(word) } else { (*word).to_owned() };
        split(&self.words.iter().map(spell).collect::<Vec<_>>().join(" "))
    }

    /// This row with each argument but the keys replaced in turn by `junk`.
    pub fn spoiled(&self, junk: &'static str) -> impl Iterator<Item = Self> {
        (1..self.words.len()).filter(|at| !ROLES.contains(&self.words[*at])).map(move |at| {
            let mut words = self.words.clone();
            words[at] = junk;
            Self { label: format!("{}/{at}={junk}", self.label), words, kind: self.kind }
        })
    }

    /// Gives each key but a new one a value of `kind`, and a far deadline.
    pub fn fill(&self, client: &mut Client, kind: &str) {
        let templates: &[&str] = match kind {
            "string" => &["SET {} 10"],
            "hll" => &["PFADD {} a b"],
            "hash" => &["HSET {} a 1 b 2"],
            "timed-hash" => &["HSETEX {} EXAT 4000000000 FIELDS 2 a 1 b 2"],
            "list" => &["RPUSH {} 1 1"],
            "single" => &["SADD {} a"],
            "set" => &["SADD {} a b"],
            "zset" => &["ZADD {} 1 a 1 b"],
            "geo" => &["GEOADD {} 13.3 38.1 a 15 37.5 b"],
            _ => &[
                "XADD {} 1-1 f v",
                "XGROUP CREATE {} g 0",
                "XREADGROUP GROUP g ann STREAMS {} >",
                "XADD {} 2-1 f v",
            ],
        };
        let expire = format!("PEXPIREAT {{}} {DEADLINE_MS}");
        let commands = self.keys().filter(|(role, _)| *role != "N").flat_map(|(_, key)| {
            let lines = templates.iter().copied().chain([&*expire]);
            lines.map(move |line| split(&line.replace("{}", &key)))
        });
        let replies = client.pipeline(&commands.collect::<Vec<_>>());
        assert!(!replies.iter().any(Value::is_error), "making a {kind}: {replies:?}");
    }

    /// Fills the keys and runs the command, which must succeed.
    pub fn succeed(&self, client: &mut Client) -> Value {
        self.fill(client, self.kind);
        let reply = client.call(&self.command());
        assert!(!reply.is_error(), "{}: {reply}", self.label);
        reply
    }
}
