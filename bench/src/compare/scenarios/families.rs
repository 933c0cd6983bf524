//! Each family's common commands, on fixed shapes.

use anyhow::Result;

use super::cases::{Case, Family, Reach};
use super::catalogue::{KEYS, STRINGS};
use super::collections::{self, SMALL};
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::session::Session;
use crate::workload::{Data, Workload};

pub fn strings(session: &Session) -> Result<()> {
    const TRANSACTION: Case = Case {
        template: "MULTI => ok ; SET key:{key} {value} ; GET key:{key} ; EXEC => array",
        reach: Reach::Point,
        label: None,
    };
    let cases = STRINGS.common.iter().chain(KEYS.common).chain([&TRANSACTION]);
    measure(session, &STRINGS, session.data(1_000_000), "", cases)
}

/// The same number of elements as many small collections, then as one large one.
pub fn collections(session: &Session, family: &Family) -> Result<()> {
    let elements = session.size(1_000_000);
    let small = collections::data(session, elements / SMALL, SMALL);
    measure(session, family, small, ", small", family.common.iter())?;
    let any_size = family.common.iter().filter(|case| case.reach == Reach::Point);
    measure(session, family, collections::data(session, 1, elements), ", large", any_size)
}

fn measure<'a>(
    session: &Session,
    family: &Family,
    data: Data,
    label: &str,
    mut cases: impl Iterator<Item = &'a Case>,
) -> Result<()> {
    let mut fleet = session.fleet(|server| family.store.fill(server, data, Reach::Point));
    cases.try_for_each(|case| {
        let mut workload = Workload::single(&case.template(data), data)?;
        let row = Row::new(case.name() + label, Unit::PerCpuSecond, Goal::Ratio(2.0));
        fleet.measure([row], |server| {
            Ok([server.throughput(&mut workload, 32, session.turn(0.25))?.efficiency()])
        })
    })
}
