//! A row's commands as calls of the engine crate, with no socket.

use std::fs::File;
use std::hint::black_box;
use std::time::Duration;

use anyhow::{Context, Result};
use evenkeel_engine::Db;
use nix::time::ClockId;

use crate::compare::server::Server;
use crate::resp::{self, Token};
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

/// Calls per CPU-second, from this thread. All threads of this process are charged.
pub fn throughput(db: &Db, workload: &mut Workload) -> Result<f64> {
    let mut rendered = Vec::new();
    (0..TEMPLATES).for_each(|_| workload.render(&mut rendered, |_| ()));
    let commands = parse(&rendered)?;
    let cpu_time = || ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map(Duration::from);
    let before = cpu_time()?;
    commands.iter().try_for_each(|words| db.call(words).map(|reply| drop(black_box(reply))))?;
    Ok(commands.len() as f64 / (cpu_time()? - before).as_secs_f64())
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
