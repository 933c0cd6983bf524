//! Redis's RDB format: snapshot files and DUMP payloads.
//!
//! This module knows values and bytes, and nothing of shards or files. Reading trusts nothing in
//! its input. Writing allocates nothing, so that it can run in a forked child.

mod decode;
mod elements;
mod encode;
mod entry;
mod error;
mod format;
mod legacy;
mod listpack;
mod lzf;
mod module;
mod parser;
mod payload;
mod reader;
mod stream;
mod writer;

pub use decode::Decoded;
pub use encode::earliest_field_deadline_ms;
pub use entry::Entry;
pub use error::{Error, Result};
pub use format::Version;
pub use listpack::{Listpack, ListpackWriter};
pub use parser::{Parser, Record};
pub use payload::{dump, dump_functions, restore, restore_functions};
pub use reader::Reader;
pub use writer::{Buffers, Writer};
