//! Redis's RDB format: snapshot files and DUMP payloads.
//!
//! This module knows values and bytes, and nothing of shards or files. Reading trusts nothing in
//! its input. Writing allocates nothing, so that it can run in a forked child.

mod entry;
mod error;
mod format;
mod listpack;
mod lzf;
mod reader;
mod writer;

pub use entry::Entry;
pub use error::{Error, Result};
pub use listpack::{Listpack, ListpackWriter};
pub use reader::Reader;
pub use writer::{Buffers, Writer};
