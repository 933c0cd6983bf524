//! Commands that borrow shards, on two of them. Half of the pairs of keys lie apart.

use anyhow::Result;

use super::collections::{self, LIST, SMALL};
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::session::Session;
use crate::workload::{Data, Order, Workload};

const SCRIPT: &str = "return redis.call('SET', KEYS[2], redis.call('GET', KEYS[1]))";

const TEMPLATES: [(&str, &str); 4] = [
    (
        "RENAME",
        "RENAME key:{key} tmp:{same-key} => ok ; RENAME tmp:{same-key} key:{same-key} => ok",
    ),
    (
        "LMOVE",
        "LMOVE a:{key} b:{same-key} LEFT RIGHT => string ; \
         LMOVE b:{same-key} a:{same-key} LEFT RIGHT => string",
    ),
    (
        "WATCH+EXEC",
        "WATCH key:{key} => ok ; MULTI => ok ; SET key:{same-key} {value} ; \
         INCR count:{random:4} ; EXEC => array",
    ),
    ("script", "EVALSHA {script} 2 key:{key} key:{key} => ok"),
];

pub fn cross_shard(session: &Session) -> Result<()> {
    // In order, so that no two requests in flight have the same key.
    let data = Data { order: Order::Sequential, ..session.options.shape.data(100_000) };
    let fleet = session.fleet(|server| {
        server.fill_strings(data)?;
        let lists = collections::data(session, data.keys, SMALL);
        ["a", "b"].iter().try_for_each(|prefix| LIST.fill(server, prefix, lists))
    });
    let mut fleet = fleet.map(|entrant| session.on_two_shards(entrant));
    TEMPLATES.iter().try_for_each(|(name, template)| {
        fleet.measure([Row::new(*name, Unit::PerCpuSecond, Goal::Ratio(1.0))], |server| {
            let digest = server.client.text(&["SCRIPT", "LOAD", SCRIPT])?;
            let mut workload = Workload::single(&template.replace("{script}", &digest), data)?;
            Ok([server.throughput(&mut workload, 32, session.turn(0.3))?.efficiency()])
        })
    })
}
