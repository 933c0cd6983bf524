//! What tools send to find out which server they have before them.

use evenkeel_engine::reply::Reply;
use evenkeel_engine::{Error, Result};

use super::{ANY, Call, ONE, SOME, builtins, help};
use crate::server::REDIS_VERSION;

builtins! { Server;
    /// Draws a boat, and gives the version.
    "LOLWUT"(options: ANY) => Local(lolwut), [Fast];
    /// Lists the loaded modules, of which there are none.
    "MODULE|LIST"() => Local(|_, out| { out.array(0); Ok(()) }), [Admin, NoScript];
    /// Is refused: there are no modules.
    "MODULE|LOAD"(arguments: SOME) => Local(no_modules), [Admin, NoScript];
    /// Is refused: there are no modules.
    "MODULE|LOADEX"(arguments: SOME) => Local(no_modules), [Admin, NoScript];
    /// Is refused: there are no modules.
    "MODULE|UNLOAD"(name: ONE) => Local(no_modules), [Admin, NoScript];
    /// Describes the subcommands.
    "MODULE|HELP"() => Local(|_, out| help("MODULE", out)), [];
    /// Is refused, as Redis refuses it by default.
    "DEBUG"(arguments: SOME) => Local(no_debug), [Admin, NoScript];
}

fn lolwut(call: &mut Call, out: &mut Reply) -> Result<()> {
    if call.args.len() > 1 && call.args.accept("VERSION") {
        call.int()?;
    }
    let boat = "    |\\\n    | \\\n    |__\\\n \\--+----/\n~~\\_____/~~\n";
    let version = env!("CARGO_PKG_VERSION");
    out.verbatim(format!(
        "{boat}Evenkeel {version}, with the commands of Redis ver. {REDIS_VERSION}\n"
    ));
    Ok(())
}

fn no_modules(_: &mut Call, _: &mut Reply) -> Result<()> {
    Err(Error::invalid("MODULE command not allowed: Evenkeel has no modules"))
}

fn no_debug(_: &mut Call, _: &mut Reply) -> Result<()> {
    Err(Error::invalid("DEBUG command not allowed: Evenkeel has no debugging commands"))
}
