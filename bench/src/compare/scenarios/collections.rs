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
    /// Sent once for each collection, after it is filled, with its key for `{name}`.
    pub finish: Option<&'static str>,
}

const fn variadic(name: &'static str, add: &'static str, element: &'static str) -> Kind {
    Kind { name, add, element, variadic: true, finish: None }
}

pub const HASH: Kind = variadic("hash", "HSET", "item{element} {value}");
pub const LIST: Kind = variadic("list", "RPUSH", "{value}");
pub const SET: Kind = variadic("set", "SADD", "item{element}");
pub const SORTED_SET: Kind = variadic("sorted set", "ZADD", "1{random:5} item{element}");
pub const GEO: Kind = variadic("geo", "GEOADD", "13.{random:6} 52.{random:6} item{element}");
pub const HYPERLOGLOG: Kind = variadic("HyperLogLog", "PFADD", "item{element}");
pub const STREAM: Kind = Kind {
    name: "stream",
    add: "XADD",
    element: "* field {value}",
    variadic: false,
    finish: Some("XGROUP CREATE {name} group $ => ok"),
};
pub const BITMAP: Kind =
    Kind { name: "bitmap", add: "SETBIT", element: "{bit} 1", variadic: false, finish: None };

/// Members and values are 16 bytes long.
pub fn data(session: &Session, keys: u64, elements: u64) -> Data {
    Data {
        elements: elements.next_multiple_of(SMALL),
        value_bytes: 16,
        ..session.options.shape.data(keys)
    }
}

/// Replaces `{size}` with the number of elements, `{middle}` with an index among the first ten,
/// and `{bit}` with an element's offset in a bitmap.
pub fn expand(template: &str, data: Data) -> String {
    // Servers refuse an integer that begins with a zero.
    let bit = format!("1{{element:{}}}", (data.elements - 1).to_string().len());
    let middle = (data.elements.min(SMALL) / 2).to_string();
    template
        .replace("{middle}", &middle)
        .replace("{size}", &data.elements.to_string())
        .replace("{bit}", &bit)
}

impl Kind {
    /// Fills the keys `PREFIX:{key}`, each with the same members.
    pub fn fill(&self, server: &Server, prefix: &str, data: Data) -> Result<()> {
        self.fill_from(server, prefix, data, data.elements)
    }

    /// The same with members of which two collections share a part.
    pub fn fill_overlapping(&self, server: &Server, prefix: &str, data: Data) -> Result<()> {
        self.fill_from(server, prefix, data, data.elements * 3 / 2 + 1)
    }

    fn fill_from(&self, server: &Server, prefix: &str, data: Data, members: u64) -> Result<()> {
        let Self { add, element, .. } = self;
        // Keys and elements both advance with each template, so only a lone key can span several.
        let batch = if data.keys == 1 && data.elements.is_multiple_of(SMALL) {
            SMALL
        } else {
            data.elements
        };
        let joint =
            if self.variadic { " ".into() } else { format!(" ; {add} {prefix}:{{same-key}} ") };
        let elements = vec![*element; batch as usize].join(&joint);
        let requests = (data.keys * data.elements).div_ceil(if self.variadic { batch } else { 1 });
        let data = Data { elements: members, ..data };
        server.fill(
            &expand(&format!("{add} {prefix}:{{key}} {elements}"), data),
            data,
            requests,
        )?;
        if let Some(finish) = self.finish {
            server.fill(
                &finish.replace("{name}", &format!("{prefix}:{{key}}")),
                data,
                data.keys,
            )?;
        }
        Ok(())
    }
}
