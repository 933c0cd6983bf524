//! INFO. A new section is a function and a line in [`SECTIONS`].

mod data;
mod load;
mod persistence;
mod process;
mod replication;

use std::fmt::{Display, Write};

pub use data::resident_bytes;
use evenkeel_engine::Result;
use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::Reply;

use super::{ANY, Call, builtins};
use crate::server::Server;

builtins! { Server;
    /// Reports on the server: the named sections, the usual ones, or `all`.
    "INFO"(sections: ANY) => Exclusive(info), [Dangerous];
}

/// Writes a section's fields.
pub type Section = fn(&Server, &mut Session, &mut Report);

/// Each section's title and function.
pub const SECTIONS: &[(&str, Section)] = &[
    ("Server", process::server),
    ("Clients", |server, session, report| {
        process::clients(server, session, report);
        load::clients(server, report);
    }),
    ("Memory", data::memory),
    ("Persistence", persistence::persistence),
    ("Stats", |server, session, report| {
        data::stats(server, session, report);
        persistence::forks(server, report);
        load::stats(server, report);
    }),
    ("Replication", replication::replication),
    ("CPU", process::cpu),
    ("Modules", |_, _, _| {}),
    ("Commandstats", load::commands),
    ("Errorstats", load::errors),
    ("Latencystats", load::latencies),
    ("Shards", load::shards),
    ("Databases", load::databases),
    ("Cluster", |_, _, report| report.field("cluster_enabled", 0)),
    ("Keyspace", data::keyspace),
];

/// The sections that must be asked for.
const LONG: [&str; 4] = ["Commandstats", "Latencystats", "Shards", "Databases"];

/// INFO's text.
#[derive(Default)]
pub struct Report(String);

impl Report {
    /// Adds a line. No value can begin another.
    pub fn field(&mut self, name: impl Display, value: impl Display) {
        let _ = write!(self.0, "{name}:{}\r\n", value.to_string().replace(char::is_control, " "));
    }

    /// Adds a size, and the same for people as `NAME_human`.
    pub fn size(&mut self, name: &str, bytes: usize) {
        self.field(name, bytes);
        let unit = (bytes.max(1).ilog2() / 10).min(5) as usize;
        let scaled = bytes as f64 / (1_u64 << (10 * unit)) as f64;
        let (digits, letter) = (if unit == 0 { 0 } else { 2 }, &"BKMGTP"[unit..=unit]);
        self.field(format_args!("{name}_human"), format_args!("{scaled:.digits$}{letter}"));
    }
}

fn info(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let is_named = |name: &str| call.args.iter().any(|it| it.eq_ignore_ascii_case(name.as_bytes()));
    let wants_all = is_named("all") || is_named("everything");
    let wants_usual = call.args.is_empty() || is_named("default");
    let is_wanted =
        |title: &str| wants_all || is_named(title) || (wants_usual && !LONG.contains(&title));
    out.verbatim(render(call.server, session, is_wanted));
    Ok(())
}

/// The text of the wanted sections.
pub fn render(server: &Server, session: &mut Session, is_wanted: impl Fn(&str) -> bool) -> String {
    // Earlier commands on every shard are to be counted.
    session.shards();
    let mut report = Report::default();
    for (title, section) in SECTIONS.iter().filter(|(title, _)| is_wanted(title)) {
        let gap = if report.0.is_empty() { "" } else { "\r\n" };
        let _ = write!(report.0, "{gap}# {title}\r\n");
        section(server, session, &mut report);
    }
    report.0
}
