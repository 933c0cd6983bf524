//! Servers that hold the same data and take turns, so that the machine's moods hit all alike.

use anyhow::Result;

use super::options::Product;
use super::record::{Cell, Record, Sample};
use super::row::Row;
use super::server::{Entrant, Server};
use super::session::Session;
use crate::interrupt;

type Prepare<'a> = Box<dyn Fn(&mut Server) -> Result<()> + 'a>;

pub struct Fleet<'a> {
    session: &'a Session,
    entrants: Vec<Entrant>,
    prepare: Prepare<'a>,
    /// One for each entrant once they are started; `None` for one that could not be.
    servers: Vec<Option<Server>>,
}

impl<'a> Fleet<'a> {
    /// If the first entrant is Evenkeel, the others are what it is compared with.
    pub fn new(
        session: &'a Session,
        entrants: Vec<Entrant>,
        prepare: impl Fn(&mut Server) -> Result<()> + 'a,
    ) -> Self {
        Self { session, entrants, prepare: Box::new(prepare), servers: Vec::new() }
    }

    pub fn map(self, change: impl Fn(Entrant) -> Entrant) -> Self {
        Self { entrants: self.entrants.into_iter().map(change).collect(), ..self }
    }

    pub fn with(self, name: &'static str, value: &str) -> Self {
        self.map(|entrant| entrant.with(name, value))
    }

    /// Logs under `everysec`. No rewrite starts by itself, to run on into another server's turn.
    pub fn logged(self) -> Self {
        self.with("appendonly", "yes")
            .with("appendfsync", "everysec")
            .with("auto-aof-rewrite-percentage", "0")
    }

    /// Reports the medians of several turns, each of which gives a figure for every row.
    pub fn measure<const N: usize, S: Into<Sample>>(
        &mut self,
        rows: [Row; N],
        turn: impl FnMut(&mut Server) -> Result<[S; N]>,
    ) -> Result<()> {
        self.take_turns(self.session.rounds(), rows, turn)
    }

    /// For a turn that takes long, or leaves the server changed.
    pub fn measure_once<const N: usize, S: Into<Sample>>(
        &mut self,
        rows: [Row; N],
        turn: impl FnMut(&mut Server) -> Result<[S; N]>,
    ) -> Result<()> {
        self.take_turns(1, rows, turn)
    }

    fn take_turns<const N: usize, S: Into<Sample>>(
        &mut self,
        rounds: u32,
        rows: [Row; N],
        mut turn: impl FnMut(&mut Server) -> Result<[S; N]>,
    ) -> Result<()> {
        if !self.session.selects(&rows)? || self.entrants.is_empty() {
            return Ok(());
        }
        self.start()?;
        let mut results = vec![Some(Vec::new()); self.servers.len()];
        for _ in 0..rounds {
            for (server, result) in self.servers.iter_mut().zip(&mut results) {
                let (Some(server), Some(turns)) = (server, result.as_mut()) else { continue };
                let figures = turn(server).map_err(|error| server.explain(error));
                let what = format!("{}, {}", rows[0].name, server.entrant.name);
                match tolerate(self.session, &what, figures)? {
                    Some(figures) => turns.push(figures.map(Into::<Sample>::into)),
                    None => *result = None,
                }
            }
        }
        let (scenario, has_subject) =
            (self.session.scenario, self.entrants[0].product == Product::Evenkeel);
        for (index, row) in rows.into_iter().enumerate().filter(|(_, row)| self.session.wants(row))
        {
            let cells = self.entrants.iter().zip(&results).map(|(entrant, turns)| {
                let samples = turns.iter().flatten().map(|samples| samples[index].clone());
                Cell::new(entrant.name.clone(), samples.collect())
            });
            let record = Record::new(scenario.name, row, cells.collect(), has_subject);
            self.session.report.borrow_mut().add(scenario, record)?;
        }
        Ok(())
    }

    fn start(&mut self) -> Result<()> {
        for entrant in &self.entrants[self.servers.len()..] {
            let server = entrant.start().and_then(|mut server| {
                (self.prepare)(&mut server).map_err(|error| server.explain(error))?;
                Ok(server)
            });
            self.servers.push(tolerate(self.session, &entrant.name, server)?);
        }
        Ok(())
    }
}

/// Reports one server's failure, and lets the others go on.
fn tolerate<T>(session: &Session, what: &str, result: Result<T>) -> Result<Option<T>> {
    interrupt::check()?;
    let what = format!("{}, {what}", session.scenario.name);
    Ok(result.inspect_err(|error| session.report.borrow_mut().fail(&what, error)).ok())
}
