//! The limits of Lua scripts.

use crate::config::spec::options;
use crate::config::syntax::{Integer, Size};

options! { scripts: Scripts, "Scripts";
    /// The milliseconds after which a running script makes others get BUSY, and can be killed. 0 is never.
    "busy-reply-threshold" | "lua-time-limit" => busy_after_ms: u64 = "5000", Integer(0, i64::MAX), Engine;
    /// The most memory for scripts, and for each library. 0 is a quarter of `maxmemory`, within 64 MiB and 1 GiB.
    "lua-memory-limit" => memory_bytes: usize = "0", Size::ANY, Engine;
}
