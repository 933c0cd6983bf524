//! Filling collections of each type.

use anyhow::Result;

use crate::compare::server::Server;
use crate::compare::session::Session;
use crate::workload::Data;

/// The size of a small collection, and what a large one's is a multiple of.
pub const SMALL: u64 = 10;

#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    /// The command that adds elements.
    pub add: &'static str,
    /// Its arguments for one element.
    pub element: &'static str,
    /// Whether it takes several elements.
    pub variadic: bool,
}

const fn variadic(name: &'static str, add: &'static str, element: &'static str) -> Kind {
    Kind { name, add, element, variadic: true }
}

pub const HASH: Kind = variadic("hash", "HSET", "item{element} {value}");
pub const LIST: Kind = variadic("list", "RPUSH", "{value}");
pub const SET: Kind = variadic("set", "SADD", "item{element}");
pub const SORTED_SET: Kind = variadic("sorted set", "ZADD", "1{random:5} item{element}");
pub const GEO: Kind = variadic("geo", "GEOADD", "13.{random:6} 52.{random:6} item{element}");
pub const HYPERLOGLOG: Kind = variadic("HyperLogLog", "PFADD", "item{element}");
pub const STREAM: Kind =
    Kind { name: "stream", add: "XADD", element: "* field {value}", variadic: false };
pub const BITMAP: Kind =
    Kind { name: "bitmap", add: "SETBIT", element: "{bit} 1", variadic: false };

/// Members and values are 16 bytes long.
pub fn data(session: &Session, keys: u64, elements: u64) -> Data {
    Data {
        elements: elements.next_multiple_of(SMALL),
        value_bytes: 16,
        ..session.options.shape.data(keys)
    }
}

/// Replaces `{size}` with the number of elements, and `{bit}` with an element's offset in a bitmap.
pub fn expand(template: &str, data: Data) -> String {
    // Servers refuse an integer that begins with a zero.
    let bit = format!("1{{element:{}}}", (data.elements - 1).to_string().len());
    template.replace("{size}", &data.elements.to_string()).replace("{bit}", &bit)
}

impl Kind {
    /// Fills the keys `PREFIX:{key}`.
    pub fn fill(&self, server: &Server, prefix: &str, data: Data) -> Result<()> {
        let Self { add, element, .. } = self;
        let joint =
            if self.variadic { " ".into() } else { format!(" ; {add} {prefix}:{{same-key}} ") };
        let elements = [*element; SMALL as usize].join(&joint);
        let per_request = if self.variadic { SMALL } else { 1 };
        // Keys and elements both advance with each request, so only one of them can span several.
        assert!(data.keys == 1 || data.elements == SMALL);
        let template = expand(&format!("{add} {prefix}:{{key}} {elements}"), data);
        server.fill(&template, data, data.keys * data.elements / per_request).map(drop)
    }
}
