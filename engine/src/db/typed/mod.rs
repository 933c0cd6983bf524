//! The typed methods, a file for each type. Each is written once, for `Db` and `Transaction`.
//!
//! A method is `self.run(Call::new("NAME")..)`, which goes through the command table. The
//! hottest call the command's function through `self.on_key`, and so must see to the log
//! themselves: `tx.command(words, ..)` unless the function does its own `log_as`.

pub(super) mod batches;
mod blocking;
mod caching;
mod fill;
mod hashes;
mod keys;
mod lists;
mod pops;
mod sets;
mod sorted_sets;
mod streams;
mod strings;

pub use crate::commands::survey::{BigKey, HotKey, PrefixStats};
pub use caching::Leased;
pub(super) use fill::Fills;
pub use hashes::Fields;
pub use keys::{Keys, Lifetime};
pub use sorted_sets::{Point, Scored};
pub use streams::{StreamEntry, StreamId};
pub use strings::Set;

mod prelude {
    pub(super) use std::time::Duration;

    pub(super) use crate::db::Db;
    pub(super) use crate::db::call::*;
    pub(super) use crate::db::scope::*;
    pub(super) use crate::error::Result;
    pub(super) use crate::tx::{Key, Read, Tx, Write};
}
