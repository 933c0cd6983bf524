//! What is asked of the server.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use evenkeel_engine::Response;
use evenkeel_engine::tx::Escaped;

use super::link::{Link, Result};

const ROWS: &str = "50";

/// Named values. Whatever the server sent is escaped, so that none of it can steer the terminal.
#[derive(Default)]
pub struct Fields(HashMap<String, String>);

impl Fields {
    /// Those of INFO. `db0:keys=1` also gives `db0.keys`.
    pub fn of_info(text: &[u8]) -> Self {
        let (mut fields, escape) =
            (HashMap::new(), |text: &str| Escaped(text.as_bytes()).to_string());
        let text = String::from_utf8_lossy(text);
        for (name, value) in text.lines().filter_map(|line| line.split_once(':')) {
            let parts = value.split(',').filter_map(|part| part.split_once('='));
            let parts = parts.map(|(part, value)| (format!("{name}.{part}"), value));
            let all = parts.chain([(name.to_owned(), value)]);
            fields.extend(all.map(|(name, value)| (escape(&name), escape(value))));
        }
        Self(fields)
    }

    /// Those of each map in an array.
    pub fn of_rows(rows: Response) -> Vec<Self> {
        let text = |value| match value {
            Response::Bytes(bytes) => Escaped(&bytes).to_string(),
            Response::Int(number) => number.to_string(),
            _ => String::new(),
        };
        let row = |row| {
            let Response::Map(pairs) = row else { return Self::default() };
            Self(pairs.into_iter().map(|(name, value)| (text(name), text(value))).collect())
        };
        let Response::Array(rows) = rows else { return Vec::new() };
        rows.into_iter().map(row).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn number(&self, name: &str) -> f64 {
        self.text(name).parse().unwrap_or(0.0)
    }
}

/// What is cheap to read.
pub struct Pulse {
    pub at: Instant,
    /// The time that a PING took.
    pub round_trip: Duration,
    pub info: Fields,
    pub hot: Vec<Fields>,
}

impl Pulse {
    pub fn read(link: &mut Link) -> Result<Self> {
        let start = Instant::now();
        let round_trip = link.call(&["PING"]).map(|_| start.elapsed())?;
        let Response::Bytes(text) = link.call(&["INFO", "everything"])? else {
            return Err("INFO did not reply with text".into());
        };
        let (at, info) = (Instant::now(), Fields::of_info(&text));
        Ok(Self { at, round_trip, info, hot: survey(link, "HOT")? })
    }
}

/// What takes a scan of every key.
pub struct Census {
    pub at: Instant,
    pub prefixes: Vec<Fields>,
    pub big: Vec<Fields>,
}

impl Census {
    pub fn read(link: &mut Link) -> Result<Self> {
        let (prefixes, big) = (survey(link, "PREFIXES")?, survey(link, "BIG")?);
        Ok(Self { at: Instant::now(), prefixes, big })
    }
}

fn survey(link: &mut Link, what: &str) -> Result<Vec<Fields>> {
    link.call(&["KEYSTATS", what, "COUNT", ROWS]).map(Fields::of_rows)
}
