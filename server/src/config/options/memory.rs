//! How much the data may take, and what goes when it is full.

use evenkeel_engine::shard::Eviction;

use crate::config::spec::options;
use crate::config::syntax::{Choice, Integer, Size, Syntax};
use crate::config::usable_memory_bytes;

options! { memory: Memory, "Memory";
    /// The most that the data may occupy. A percentage is of the memory that the process may use,
    /// which a cgroup can limit. 0 is no limit.
    "maxmemory" => max_bytes: usize = "75%", SizeOrShare, Engine;
    /// Which keys make room at that limit. With `noeviction`, writes that need memory are refused.
    "maxmemory-policy" => eviction: Eviction = "noeviction", Choice(&Eviction::NAMED), Engine;
    /// How many numbered databases there are.
    "databases" => databases: usize = "16", Integer(1, 4096), AtStart;
}

pub(crate) struct SizeOrShare;

impl Syntax<usize> for SizeOrShare {
    fn accepts(&self) -> String {
        "a size, such as 256mb or 2gb, or a percentage".into()
    }

    fn parse(&self, text: &str) -> Result<usize, String> {
        let Some(percent) = text.strip_suffix('%') else { return Size::ANY.parse(text) };
        Integer(1, 100).parse(percent).map(|percent: usize| usable_memory_bytes() / 100 * percent)
    }

    fn show(&self, value: &usize) -> String {
        value.to_string()
    }
}
