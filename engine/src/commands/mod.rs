//! For hosts: every command on data, each declared once beside the one function that runs it.

pub(crate) mod bitmap;
pub(crate) mod geo;
pub(crate) mod hash;
pub(crate) mod hyperloglog;
pub(crate) mod keys;
pub(crate) mod list;
pub(crate) mod options;
mod pages;
mod picks;
pub(crate) mod publish;
mod scripting;
pub(crate) mod set;
pub(crate) mod sort;
pub mod spec;
pub(crate) mod stream;
pub(crate) mod string;
pub(crate) mod survey;
pub(crate) mod zset;

use std::sync::LazyLock;

use spec::{Command, Handler, Table};

use crate::args::Args;
use crate::error::{Error, Result};

/// The engine's commands.
pub static TABLE: LazyLock<Table<Handler>> = LazyLock::new(|| {
    Table::new(&[
        bitmap::bits::COMMANDS,
        bitmap::fields::COMMANDS,
        geo::place::COMMANDS,
        geo::search::COMMANDS,
        hash::expire::COMMANDS,
        hash::read::COMMANDS,
        hash::timed::COMMANDS,
        hash::write::COMMANDS,
        hyperloglog::COMMANDS,
        keys::basic::COMMANDS,
        keys::databases::COMMANDS,
        keys::dump::COMMANDS,
        keys::expire::COMMANDS,
        keys::object::COMMANDS,
        keys::purge::COMMANDS,
        keys::scan::COMMANDS,
        list::edit::COMMANDS,
        list::pop::COMMANDS,
        list::push::COMMANDS,
        list::read::COMMANDS,
        scripting::libraries::COMMANDS,
        #[cfg(feature = "lua")]
        scripting::lua::COMMANDS,
        sort::COMMANDS,
        stream::add::COMMANDS,
        stream::claim::COMMANDS,
        stream::edit::COMMANDS,
        stream::group::COMMANDS,
        stream::info::COMMANDS,
        stream::pending::COMMANDS,
        stream::range::COMMANDS,
        stream::read::COMMANDS,
        stream::read_group::COMMANDS,
        set::algebra::COMMANDS,
        set::basic::COMMANDS,
        set::random::COMMANDS,
        publish::COMMANDS,
        string::counter::COMMANDS,
        string::get::COMMANDS,
        string::lease::COMMANDS,
        string::range::COMMANDS,
        string::set::COMMANDS,
        string::subsequence::COMMANDS,
        survey::COMMANDS,
        zset::add::COMMANDS,
        zset::combine::COMMANDS,
        zset::lookup::COMMANDS,
        zset::pop::COMMANDS,
        zset::range::COMMANDS,
        zset::remove::COMMANDS,
    ])
});

/// The command that `args` call, if it exists and their number is right.
#[inline]
pub fn lookup(args: Args<'_>) -> Result<&'static Command> {
    TABLE.lookup(args).unwrap_or_else(|| Err(Error::unknown_command(args)))
}

/// What nearly every family uses.
mod prelude {
    pub(crate) use super::spec::commands;
    pub use super::spec::*;
    pub use crate::args::Args;
    pub use crate::error::{Error, Result};
    pub use crate::reply::*;
    pub use crate::tx::*;
    pub use crate::value::number::{self, Text};
    pub use crate::value::*;
}
