//! A primary and one replica of the same product.

use std::time::Instant;

use anyhow::Result;

use super::loss_percent;
use crate::client::Reply;
use crate::compare::row::{Goal, Row, Unit, median};
use crate::compare::server::{Entrant, Server, poll};
use crate::compare::session::Session;
use crate::shape::SET;
use crate::usage;
use crate::workload::Workload;

/// A primary and its twin without a replica take this many turns each.
const TURNS: usize = 9;

pub fn replication(session: &Session) -> Result<()> {
    let (data, turn) = (session.data(10_000_000), session.turn(0.5));
    let mut workload = Workload::single(SET, data)?;
    let rows = [
        Row::new("full sync", Unit::Seconds, Goal::Ratio(3.0)),
        Row::new("writes that the replica applies", Unit::PerCpuSecond, Goal::Ratio(2.0)),
        Row::new("speed that the primary loses", Unit::Percent, Goal::AtMost(15.0)),
    ];
    session.fleet(|server| server.fill_strings(data)).measure_once(rows, |primary| {
        let mut twin = primary.entrant.clone().start()?;
        twin.fill_strings(data)?;

        let mut replica =
            Entrant { cpus: vec![session.cpus.spare], ..primary.entrant.clone() }.start()?;
        let started = Instant::now();
        replica.client.call(&["REPLICAOF", "127.0.0.1", &primary.port.to_string()])?;
        poll("the full sync", || {
            Ok((replica.client.info("replication")?.text("master_link_status")? == "up")
                .then_some(()))
        })?;
        let sync_seconds = started.elapsed().as_secs_f64();
        replica.expect_keys(data.keys)?;

        catch_up(primary, &mut replica)?;
        let cpu_before = usage::cpu_seconds(replica.pid())?;
        let (mut requests, mut losses) = (0.0, Vec::new());
        for _ in 0..TURNS {
            let alone = twin.throughput(&mut workload, 16, turn)?;
            let followed = primary.throughput(&mut workload, 16, turn)?;
            catch_up(primary, &mut replica)?;
            requests += followed.requests;
            losses.push(loss_percent(alone.per_cpu_second, followed.per_cpu_second));
        }
        let applied = requests / (usage::cpu_seconds(replica.pid())? - cpu_before);
        Ok([sync_seconds, applied, median(&losses).unwrap_or(f64::NAN)])
    })
}

/// Waits until a write made now has reached the replica.
fn catch_up(primary: &mut Server, replica: &mut Server) -> Result<()> {
    let mark = primary.client.integer(&["INCR", "mark"])?.to_string();
    poll("the replica", || {
        Ok((replica.client.call(&["GET", "mark"])? == Reply::Text(mark.clone())).then_some(()))
    })
}
