//! The commands on libraries that need no interpreter, so that any build can replay them.

use crate::commands::prelude::*;
use crate::programs::Conflict;
use crate::rdb;

commands! { Scripting;
    /// Adds a library of functions. With REPLACE before it, it may replace one of its name.
    "FUNCTION|LOAD" => load(source: AtLeast<1>) -> String, [Writes, DenyOom, Borrows, NoScript];
    /// Removes a library and its functions.
    "FUNCTION|DELETE" => delete(library: &[u8]) -> (), [Writes, Borrows, NoScript];
    /// Removes every library.
    "FUNCTION|FLUSH" => flush(mode: Args) -> (), [Writes, Borrows, NoScript];
    /// Serializes every library.
    "FUNCTION|DUMP" => dump() -> Vec<u8>, [Borrows, NoScript];
    /// Adds the libraries of a dump. The policy is APPEND, REPLACE or FLUSH.
    "FUNCTION|RESTORE" => restore(payload: &[u8], policy: Args) -> (), [Writes, DenyOom, Borrows, NoScript];
    /// Lists the subcommands.
    "FUNCTION|HELP" => help(), [Loading];
}

fn load(tx: &mut Tx, AtLeast(mut args): AtLeast<1>) -> Result<String> {
    let mut conflict = Conflict::Refuse;
    while args.len() > 1 {
        conflict = args.choose(&[("REPLACE", Conflict::Replace)]).ok_or_else(|| {
            Error::invalid(format!("Unknown option given: {}", String::from_utf8_lossy(&args[0])))
        })?;
    }
    let names = tx.add_libraries(&[&args[0]], conflict)?;
    tx.changed_without_key();
    Ok(names.concat())
}

fn delete(tx: &mut Tx, library: &[u8]) -> Result<()> {
    tx.common().scripts.remove_library(library).map(|()| tx.changed_without_key())
}

fn flush(tx: &mut Tx, mode: Args) -> Result<()> {
    check_flush_mode("FUNCTION", mode)?;
    tx.add_libraries(&[], Conflict::Flush).map(|_| tx.changed_without_key())
}

/// No client can tell the two modes apart.
pub fn check_flush_mode(command: &str, mut mode: Args) -> Result<()> {
    mode.choose(&[("SYNC", ()), ("ASYNC", ())]);
    let verb = if command == "SCRIPT" { "support" } else { "supports" };
    mode.finish()
        .map_err(|_| Error::invalid(format!("{command} FLUSH only {verb} SYNC|ASYNC option")))
}

fn dump(tx: &mut Tx) -> Result<Vec<u8>> {
    Ok(rdb::dump_functions(tx.common().scripts.sources().iter().map(Vec::as_slice)))
}

fn restore(tx: &mut Tx, payload: &[u8], mut policy: Args) -> Result<()> {
    let policies =
        [("APPEND", Conflict::Refuse), ("REPLACE", Conflict::Replace), ("FLUSH", Conflict::Flush)];
    let conflict = policy.choose(&policies).unwrap_or(Conflict::Refuse);
    policy.finish().map_err(|_| {
        Error::invalid(
            "Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.",
        )
    })?;
    let sources = rdb::restore_functions(payload)
        .map_err(|_| Error::invalid("DUMP payload version or checksum are wrong"))?;
    let sources: Vec<_> = sources.iter().map(Vec::as_slice).collect();
    tx.add_libraries(&sources, conflict).map(|_| tx.changed_without_key())
}

fn help(_: &mut Tx, out: &mut Reply) -> Result<()> {
    crate::commands::TABLE.help("FUNCTION", out);
    Ok(())
}

impl Tx<'_> {
    /// Adds all of `sources` or none, and returns their names.
    pub(crate) fn add_libraries(
        &self,
        sources: &[&[u8]],
        conflict: Conflict,
    ) -> Result<Vec<String>> {
        // What a log holds was within the limits once, and must load whatever they are now.
        let settings = (!self.is_replaying()).then(|| self.settings());
        self.common().scripts.add_libraries(sources, conflict, settings)
    }
}
