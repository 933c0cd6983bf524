//! The commands on scripts and functions that need the interpreter.

use super::libraries::check_flush_mode;
use crate::commands::prelude::*;

commands! { Scripting;
    /// Compiles a script, keeps it, and returns its SHA-1.
    "SCRIPT|LOAD" => load(script: &[u8]) -> Vec<u8>, [Borrows, NoScript];
    /// Says for each SHA-1 whether its script is kept.
    "SCRIPT|EXISTS" => exists(sha1: AtLeast<1>) -> Vec<bool>, [Borrows, NoScript];
    /// Forgets every script.
    "SCRIPT|FLUSH" => flush(mode: Args) -> (), [Borrows, NoScript];
    /// Stops a busy script that has not written.
    "SCRIPT|KILL" => kill() -> (), [Borrows, NoScript];
    /// Lists the subcommands.
    "SCRIPT|HELP" => help(), [Loading];
    /// Describes the libraries. The options are LIBRARYNAME pattern and WITHCODE.
    "FUNCTION|LIST" => list(options: Args), [Borrows, NoScript];
    /// Describes the busy function, and counts libraries and functions.
    "FUNCTION|STATS" => stats(), [Borrows, NoScript];
    /// Stops a busy function that has not written.
    "FUNCTION|KILL" => kill() -> (), [Borrows, NoScript];
}

fn load(tx: &mut Tx, script: &[u8]) -> Result<Vec<u8>> {
    tx.common().scripts.load(script, tx.settings()).map(Vec::from)
}

fn exists(tx: &mut Tx, digests: AtLeast<1>) -> Result<Vec<bool>> {
    let cache = tx.common().scripts.cache.lock();
    Ok(digests.iter().map(|digest| cache.contains(digest)).collect())
}

fn flush(tx: &mut Tx, mode: Args) -> Result<()> {
    check_flush_mode("SCRIPT", mode).map(|()| tx.common().scripts.flush())
}

/// This has the token, so nothing is running. While something is, the host answers instead.
fn kill(tx: &mut Tx) -> Result<()> {
    tx.common().scripts.kill(false)
}

fn help(_: &mut Tx, out: &mut Reply) -> Result<()> {
    crate::commands::TABLE.help("SCRIPT", out);
    Ok(())
}

fn stats(tx: &mut Tx, out: &mut Reply) -> Result<()> {
    tx.common().scripts.write_function_stats(out)
}

fn list(tx: &mut Tx, mut options: Args, out: &mut Reply) -> Result<()> {
    let (mut with_code, mut pattern) = (false, None);
    while let Some(option) = options.get(0) {
        if !with_code && options.accept("WITHCODE") {
            with_code = true;
        } else if pattern.is_none() && options.accept("LIBRARYNAME") {
            let missing = || Error::invalid("library name argument was not given");
            pattern = Some(options.pop().ok_or_else(missing)?.to_ascii_lowercase());
        } else {
            return Err(Error::invalid(format!(
                "Unknown argument {}",
                String::from_utf8_lossy(option)
            )));
        }
    }
    let (libraries, pattern) =
        (tx.common().scripts.libraries.lock(), pattern.unwrap_or(b"*".into()));
    let is_wanted = |name: &str| glob::matches(&pattern, name.to_ascii_lowercase().as_bytes());
    let wanted: Vec<_> = libraries.iter().filter(|library| is_wanted(&library.name)).collect();
    out.array(wanted.len());
    for library in wanted {
        out.map(3 + usize::from(with_code));
        for text in ["library_name", &library.name, "engine", "LUA", "functions"] {
            out.bulk(text);
        }
        out.array(library.compiled.functions.len());
        for function in &library.compiled.functions {
            out.map(3);
            ["name", &function.name, "description"].iter().for_each(|text| out.bulk(text));
            out.value(function.description.as_deref());
            out.bulk("flags");
            let flags = function.flags.names();
            out.set(flags.len());
            flags.into_iter().for_each(|flag| out.status(flag));
        }
        if with_code {
            out.bulk("library_code");
            out.bulk(&library.source);
        }
    }
    Ok(())
}
