//! Each family's common commands. Writes leave the collections the size that they were.

use anyhow::Result;

use super::collections::{self, Kind, SMALL};
use crate::compare::fleet::Fleet;
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::session::Session;
use crate::workload::{Data, Workload};

pub fn strings(session: &Session) -> Result<()> {
    let data = session.data(1_000_000);
    let templates = [
        "GET key:{key} => value",
        "SET key:{key} {value} => ok",
        &format!("MGET{} => array", " key:{key}".repeat(10)),
        &format!("MSET{} => ok", " key:{key} {value}".repeat(10)),
        "INCR count:{random:4} => integer",
        "EXISTS key:{key} => integer",
        "DEL key:{key} => integer ; SETEX key:{same-key} 3600 {value} => ok",
        "EXPIRE key:{key} 3600 => integer",
        "TTL key:{key} => integer",
        "MULTI => ok ; SET key:{key} {value} ; GET key:{key} ; EXEC => array",
    ];
    measure(session, session.fleet(|server| server.fill_strings(data)), data, "", &templates)
}

pub fn hashes(session: &Session) -> Result<()> {
    let any_size = [
        "HGET c:{key} item{element} => string",
        "HMGET c:{key} item{element} item{element} item{element} => array",
        "HSET c:{key} item{element} {value} => integer",
        "HDEL c:{key} item{element} => integer ; HSET c:{same-key} item{same-element} {value}",
        "HINCRBY c:{key} count 1 => integer",
    ];
    Family {
        small_only: &["HGETALL c:{key} => array"],
        ..Family::new(collections::HASH, &any_size)
    }
    .run(session)
}

pub fn lists(session: &Session) -> Result<()> {
    let any_size = [
        "LPUSH c:{key} {value} => integer ; RPOP c:{same-key} => string",
        "LRANGE c:{key} 0 9 => array",
        "LINDEX c:{key} 5 => string",
        "LMOVE c:{key} c:{same-key} LEFT RIGHT => string",
    ];
    Family::new(collections::LIST, &any_size).run(session)
}

pub fn sets(session: &Session) -> Result<()> {
    let any_size = [
        "SISMEMBER c:{key} item{element} => integer",
        "SRANDMEMBER c:{key} => string",
        "SREM c:{key} item{element} => integer ; SADD c:{same-key} item{same-element} => integer",
    ];
    Family {
        small_only: &["SMEMBERS c:{key} => array"],
        ..Family::new(collections::SET, &any_size)
    }
    .run(session)
}

pub fn sorted_sets(session: &Session) -> Result<()> {
    let any_size = [
        "ZSCORE c:{key} item{element}",
        "ZRANK c:{key} item{element} => integer",
        "ZRANGE c:{key} 0 9 => array",
        "ZRANGEBYSCORE c:{key} 1{random:5} +inf LIMIT 0 10",
        "ZADD c:{key} 1{random:5} item{element} => integer",
        "ZINCRBY c:{key} 1 item{element}",
        "ZREM c:{key} item{element} => integer ; ZADD c:{same-key} 1{random:5} item{same-element}",
    ];
    Family::new(collections::SORTED_SET, &any_size).run(session)
}

pub fn streams(session: &Session) -> Result<()> {
    let add = "XADD c:{key} MAXLEN {size} * field {value} => string";
    let any_size = [
        "XRANGE c:{key} - + COUNT 10 => array",
        &format!(
            "{add} ; XREADGROUP GROUP group reader COUNT 1 NOACK STREAMS c:{{same-key}} > => array"
        ),
        add,
    ];
    let for_each_key = Some("XGROUP CREATE c:{key} group $ => ok");
    Family { for_each_key, ..Family::new(collections::STREAM, &any_size) }.run(session)
}

pub fn bitmaps(session: &Session) -> Result<()> {
    let any_size = [
        "GETBIT c:{key} {bit} => integer",
        "SETBIT c:{key} {bit} 0 => integer",
        "BITCOUNT c:{key} => integer",
        "BITFIELD c:{key} INCRBY u8 {bit} 1 => array",
    ];
    Family::new(collections::BITMAP, &any_size).run(session)
}

pub fn hyperloglog(session: &Session) -> Result<()> {
    let any_size = ["PFADD c:{key} item{element} => integer", "PFCOUNT c:{key} => integer"];
    Family::new(collections::HYPERLOGLOG, &any_size).run(session)
}

pub fn geo(session: &Session) -> Result<()> {
    let any_size = [
        "GEODIST c:{key} item{element} item{element}",
        "GEOSEARCH c:{key} FROMMEMBER item{element} BYRADIUS 100 m => array",
        "GEOADD c:{key} 13.{random:6} 52.{random:6} item{element} => integer",
    ];
    Family::new(collections::GEO, &any_size).run(session)
}

struct Family<'a> {
    kind: Kind,
    any_size: &'a [&'a str],
    small_only: &'a [&'a str],
    /// Sent once for each collection, after it is filled.
    for_each_key: Option<&'a str>,
}

impl<'a> Family<'a> {
    fn new(kind: Kind, any_size: &'a [&'a str]) -> Self {
        Self { kind, any_size, small_only: &[], for_each_key: None }
    }

    /// The same number of elements as many small collections, then as one large one.
    fn run(&self, session: &Session) -> Result<()> {
        let elements = session.size(1_000_000);
        let small = collections::data(session, elements / SMALL, SMALL);
        let large = collections::data(session, 1, elements);
        for (label, data, more) in [(", small", small, self.small_only), (", large", large, &[])] {
            let fleet = session.fleet(|server| {
                self.kind.fill(server, "c", data)?;
                if let Some(template) = self.for_each_key {
                    server.fill(template, data, data.keys)?;
                }
                server.expect_keys(data.keys)
            });
            measure(session, fleet, data, label, &[more, self.any_size].concat())?;
        }
        Ok(())
    }
}

fn measure(
    session: &Session,
    mut fleet: Fleet,
    data: Data,
    label: &str,
    templates: &[&str],
) -> Result<()> {
    // Another seed, or writes would repeat the fill's values and change nothing.
    let data = Data { seed: data.seed.wrapping_add(1), ..data };
    templates.iter().try_for_each(|template| {
        let mut workload = Workload::single(&collections::expand(template, data), data)?;
        let name: String = workload.template_names().chain([label]).collect();
        fleet.measure([Row::new(name, Unit::PerCpuSecond, Goal::Ratio(2.0))], |server| {
            Ok([server.throughput(&mut workload, 32, session.turn(0.25))?.per_cpu_second])
        })
    })
}
