//! `evenkeel check`: verifies a stopped server's files, and repairs a damaged log.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use evenkeel_engine::persist::check::{check, files_in};
use evenkeel_engine::sys::disk::RealDisk;

/// The subcommand's name.
pub const NAME: &str = "check";

/// Its arguments.
pub fn command() -> Command {
    let path = |name| Arg::new(name).value_parser(value_parser!(PathBuf));
    let repair = Arg::new("repair").long("repair").action(ArgAction::SetTrue);
    Command::new(NAME)
        .about("Verifies the snapshot and the log of a stopped server")
        .arg(path("DIR").required(true).help("The data directory"))
        .arg(repair.help("Cuts a damaged log back to its intact beginning, keeping a copy"))
        .arg(path("dbfilename").long("dbfilename").help("The snapshot, if it is not dump.rdb"))
}

/// Prints what it finds. Fails if a server would not start on the directory.
pub fn run(matches: &ArgMatches) -> Result<(), Box<dyn Error>> {
    let path = |name| matches.get_one::<PathBuf>(name).cloned();
    let mut files = files_in(&RealDisk, path("DIR").expect("a required argument"))?;
    files.snapshot = path("dbfilename").unwrap_or(files.snapshot);
    let report = check(Arc::new(RealDisk), files, matches.get_flag("repair"))?;

    match report.snapshot_keys {
        Some(keys) => println!("Snapshot: intact, {keys} keys"),
        None => println!("Snapshot: none"),
    }
    println!("Log: {} intact frames in {} segments", report.frames, report.segments);
    let loss = format!(
        "every write after those frames: {} bytes are left of them, with {} frames that can be told apart",
        report.lost_bytes, report.lost_frames
    );
    match (report.damage, report.copies) {
        (Some(_), Some(copies)) => {
            println!("Repaired. Lost is {loss}.\nThe files as they were are in {copies:?}.");
        }
        (Some(damage), None) => {
            println!("A repair would lose {loss}.");
            return Err(damage.into());
        }
        (None, _) if report.lost_bytes > 0 => {
            println!(
                "The next start will trim a torn tail of {} unsynced bytes.",
                report.lost_bytes
            );
        }
        (None, _) => {}
    }
    Ok(())
}
