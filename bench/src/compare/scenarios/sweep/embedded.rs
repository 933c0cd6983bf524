//! A row's commands as calls of the engine crate, with no socket.

use std::fs::File;
use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result};
use evenkeel_engine::Db;
use nix::unistd::Pid;

use crate::compare::probe::Throughput;
use crate::compare::server::Server;
use crate::resp::{self, Token};
use crate::usage::Meter;
use crate::workload::Workload;

/// A turn has this many. They are rendered beforehand, off the clock.
const TEMPLATES: usize = 20_000;

/// An engine in this process, with the data that `server` has.
pub fn copy_of(server: &mut Server) -> Result<Db> {
    server.client.call(&["SAVE"])?;
    let db = Db::builder().open()?;
    db.exchange(&mut db.load_aside(&mut File::open(server.dump_path())?)?)?;
    Ok(db)
}

/// Calls `db` from this thread. All threads of this process are charged.
pub fn throughput(db: &Db, workload: &mut Workload) -> Result<Throughput> {
    let mut rendered = Vec::new();
    (0..TEMPLATES).for_each(|_| workload.render(&mut rendered, |_| ()));
    let commands = parse(&rendered)?;
    let (meter, started) = (Meter::start(Pid::this())?, Instant::now());
    commands.iter().try_for_each(|words| db.call(words).map(|reply| drop(black_box(reply))))?;
    Ok(Throughput::new(commands.len() as u64, started.elapsed(), meter.read()?))
}

fn parse(mut input: &[u8]) -> Result<Vec<Vec<&[u8]>>> {
    let mut commands = Vec::<Vec<_>>::new();
    while let Some((token, length)) = resp::token(input)? {
        match token {
            Token::Bulk(word) => {
                commands.last_mut().context("a word before any command")?.push(word)
            }
            _ => commands.push(Vec::new()),
        }
        input = &input[length..];
    }
    Ok(commands)
}
