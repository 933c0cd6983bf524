//! A command that is timed, and the data that it needs.

use std::{io, thread};

use anyhow::Result;

use super::collections::{self, Kind};
use crate::compare::server::Server;
use crate::workload::Data;

pub struct Family {
    pub name: &'static str,
    pub store: Store,
    /// The most used commands, which have a goal of their own.
    pub common: &'static [Case],
    pub others: &'static [Case],
}

#[derive(Clone, Copy)]
pub enum Store {
    /// At `key:{key}`.
    Strings,
    /// At `c:{key}`.
    Collections(Kind),
    /// One for each element, to the channel `news`.
    Subscribers,
}

/// How much of a collection a command works on.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Point,
    Whole,
    /// It computes over whole collections, which should then differ.
    Algebra,
}

#[derive(Clone, Copy)]
pub struct Case {
    /// What stands in square brackets is repeated ten times.
    pub template: &'static str,
    pub reach: Reach,
    pub label: Option<&'static str>,
}

impl Case {
    pub const fn called(self, label: &'static str) -> Self {
        Self { label: Some(label), ..self }
    }

    pub fn name(&self) -> String {
        let names = self.template.split(" ; ").filter_map(|text| text.split([' ', '[']).next());
        self.label.map_or_else(|| names.collect::<Vec<_>>().join("+"), Into::into)
    }

    pub fn template(&self, data: Data) -> String {
        let pieces = self.template.split(['[', ']']).zip([1, 10].into_iter().cycle());
        let text: String = pieces.map(|(piece, times)| piece.repeat(times)).collect();
        collections::expand(&text, data)
    }
}

impl Store {
    pub fn fill(self, server: &mut Server, data: Data, reach: Reach) -> Result<()> {
        // Another seed, or writes would repeat these values and change nothing.
        let data = Data { seed: data.seed.wrapping_add(1), ..data };
        match self {
            Self::Strings => return server.fill_strings(data),
            Self::Subscribers => return (0..data.elements).try_for_each(|_| subscribe(server)),
            Self::Collections(kind) if reach == Reach::Algebra => {
                kind.fill_overlapping(server, "c", data)?
            }
            Self::Collections(kind) => kind.fill(server, "c", data)?,
        }
        server.expect_keys(data.keys)
    }
}

/// Adds a subscriber, which reads and forgets until the server ends.
fn subscribe(server: &Server) -> Result<()> {
    let mut client = server.endpoint.connect()?;
    client.call(&["SUBSCRIBE", "news"])?;
    let mut stream = client.into_stream();
    stream.socket.set_read_timeout(None)?;
    thread::spawn(move || {
        io::copy(&mut io::BufReader::with_capacity(1 << 20, &mut stream), &mut io::sink())
    });
    Ok(())
}
