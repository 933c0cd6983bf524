//! The `evenkeel` program.

use std::error::Error;
use std::process::ExitCode;

use evenkeel::config::cli;
use evenkeel::{check, top};

/// It gives freed memory back to the kernel from a thread of its own. glibc's allocator does that
/// inside `free`, which can hold a shard for many milliseconds when a large value goes.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn run() -> Result<(), Box<dyn Error>> {
    let matches = cli::command().get_matches();
    if let Some(matches) = matches.subcommand_matches(check::NAME) {
        return check::run(matches);
    } else if let Some(matches) = matches.subcommand_matches(top::NAME) {
        return top::run(matches);
    }
    Ok(evenkeel::server::run(cli::load(&matches)?)?)
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("evenkeel: {error}");
    ExitCode::FAILURE
}
