//! One row of the sweep, measured on servers of its own.

use anyhow::Result;

use super::{embedded, wrap};
use crate::compare::options::Product;
use crate::compare::row::{Goal, Row, Unit};
use crate::compare::scenarios::cases::{Case, Family, Store};
use crate::compare::server::{Entrant, Transport};
use crate::compare::session::Session;
use crate::workload::{Data, Workload};

const PIPELINE: u32 = 32;
/// Large values get fewer connections, and then a shorter pipeline, to stay below this.
const MAX_IN_FLIGHT_BYTES: usize = 32 << 20;

/// How a row departs from RESP2 over TCP to one shard with no log.
#[derive(Clone, Copy, PartialEq)]
pub enum Twist {
    None,
    Resp3,
    Tls,
    Unix,
    Multi,
    Script,
    TwoShards,
    Epoll,
    Log,
    HotKey,
    /// Evenkeel is called as a crate, and the peers as usual.
    Crate,
    Connections(u32),
}

pub struct Trial {
    pub group: &'static str,
    pub store: Store,
    pub case: Case,
    pub data: Data,
    pub twist: Twist,
}

impl Trial {
    pub fn new(family: &Family, case: &Case, data: Data) -> Self {
        Self { group: family.name, store: family.store, case: *case, data, twist: Twist::None }
    }

    pub fn name(&self) -> String {
        let Data { elements, value_bytes, .. } = self.data;
        let shape = match self.store {
            Store::Strings => format!("{value_bytes} B"),
            Store::Collections(kind) if kind.element.contains("{value}") => {
                format!("{elements} x {value_bytes} B")
            }
            Store::Collections(_) => format!("size {elements}"),
            Store::Subscribers => format!("{value_bytes} B, audience {elements}"),
        };
        let twist = match self.twist {
            Twist::None => "",
            Twist::Resp3 => ", RESP3",
            Twist::Tls => ", TLS",
            Twist::Unix => ", Unix",
            Twist::Multi => ", MULTI",
            Twist::Script => ", script",
            Twist::TwoShards => ", 2 shards",
            Twist::Epoll => ", epoll",
            Twist::Log => ", log",
            Twist::HotKey => ", hot key",
            Twist::Crate => ", crate",
            Twist::Connections(count) => &format!(", {count} at once"),
        };
        format!("{} {}, {shape}{twist}", self.group, self.case.name())
    }

    pub fn measure(&self, session: &Session) -> Result<()> {
        let fleet = session.fleet(|server| self.store.fill(server, self.data, self.case.reach));
        let fleet = if self.twist == Twist::Log { fleet.logged() } else { fleet };
        // Having no socket, the crate would flatter the mean.
        let goal = match self.twist {
            Twist::Crate => Goal::Ratio(1.2),
            _ => Goal::Pooled { each: 1.2, mean: 2.5 },
        };
        let row = Row::new(self.name(), Unit::PerCpuSecond, goal);
        let template = self.case.template(self.data);
        // Each turn goes on where the last one ended, or it would write what is there already.
        let (mut workload, mut db) = (None, None);
        fleet.map(|entrant| self.adapt(session, entrant)).measure([row], |server| {
            let template = match self.twist {
                Twist::Multi => wrap::in_transaction(&template),
                Twist::Script => wrap::in_scripts(&template, &mut server.client)?,
                _ => template.clone(),
            };
            let workload = match &mut workload {
                Some(workload) => workload,
                None => workload.insert(Workload::single(&template, self.data)?),
            };
            if self.twist == Twist::Crate && server.entrant.product == Product::Evenkeel {
                let copy = db.take().map_or_else(|| embedded::copy_of(server), Ok)?;
                return Ok([embedded::throughput(db.insert(copy), workload)?.into()]);
            }
            let pipeline = self.requests_in_flight().min(PIPELINE);
            Ok([server.throughput(workload, pipeline, session.turn(0.09))?.efficiency()])
        })
    }

    fn requests_in_flight(&self) -> u32 {
        (MAX_IN_FLIGHT_BYTES / self.data.value_bytes).max(1) as u32
    }

    fn adapt(&self, session: &Session, mut entrant: Entrant) -> Entrant {
        let most_connections = (self.requests_in_flight() / PIPELINE).max(1);
        entrant.shape.connections = entrant.shape.connections.min(most_connections);
        match self.twist {
            Twist::Resp3 => entrant.shape.resp3 = true,
            Twist::Tls => entrant.transport = Transport::Tls,
            Twist::Unix => entrant.transport = Transport::Unix,
            Twist::Connections(count) => entrant.shape.connections = count,
            Twist::TwoShards => return session.on_two_shards(entrant),
            Twist::Epoll if entrant.product == Product::Evenkeel => {
                return entrant.with("io-backend", "epoll");
            }
            _ => {}
        }
        entrant
    }
}
