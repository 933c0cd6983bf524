//! One server that follows this one, and the way of bytes to its connection.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Instant;

use super::dump::Dump;
use super::{Event, update_ban};
use crate::client::Record;
use crate::server::{Server, Stat};

/// How many pieces of a dump wait for the connection.
const QUEUED_PIECES: usize = 4;

/// What a replica has said of itself with REPLCONF.
#[derive(Clone, Default)]
pub struct Greeting {
    /// Its address, if not the connection's.
    pub host: Option<String>,
    /// The port that it listens on.
    pub port: u16,
    /// It takes a dump that ends in a mark, instead of beginning with its length.
    pub takes_mark: bool,
    /// It reads Valkey 9's dumps.
    pub is_valkey_9: bool,
    /// It wants a backup, and no stream.
    pub wants_dump_only: bool,
}

/// How far a replica has got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Its dump has not begun.
    Waiting,
    /// Its dump is on the way.
    Sending,
    /// It must say that it has seen the mark, which it finds only if nothing follows.
    Loading,
    /// It gets the stream.
    Online,
}

/// The feed's record of a replica.
pub struct Replica {
    /// Its connection.
    pub record: Arc<Record>,
    /// What it has said of itself.
    pub greeting: Greeting,
    /// How far it has got.
    pub stage: Stage,
    /// How much of the stream it has applied.
    pub acked: u64,
    /// When it last said so, or changed its stage.
    pub acked_at: Instant,
    /// How much is in its own synced log.
    pub(super) synced: u64,
    /// It came with PSYNC, and so acknowledges each second.
    pub(super) acknowledges: bool,
    /// How much its connection has taken. None while it needs no part of the backlog.
    pub(super) offset: Option<u64>,
    pub(super) behind_since: Option<Instant>,
    /// Its connection has taken all that there is.
    pub(super) is_asleep: bool,
}

impl Replica {
    /// Its address, as INFO and ROLE list it.
    pub fn host(&self) -> &str {
        let address = self.record.place.address.rsplit_once(':').unwrap_or_default().0;
        self.greeting.host.as_deref().unwrap_or(address.trim_matches(['[', ']']))
    }

    pub(super) fn rouse(&mut self) -> Option<Arc<Record>> {
        std::mem::take(&mut self.is_asleep).then(|| self.record.clone())
    }
}

/// A connection's end of the feed. Dropping it takes the replica off the list.
pub struct Outflow {
    server: Arc<Server>,
    record: Arc<Record>,
    /// What comes before the stream.
    preface: Option<Receiver<Vec<u8>>>,
}

impl Outflow {
    /// Lists a replica. `wish` is PSYNC's history and the number of the next byte, from 1.
    pub fn attach(
        server: &Arc<Server>,
        record: &Arc<Record>,
        greeting: Greeting,
        wish: Option<(&[u8], i64)>,
    ) -> Self {
        let (pieces, preface) = mpsc::sync_channel(QUEUED_PIECES);
        let mut state = server.replication.feed.lock();
        let offset = wish.and_then(|(id, next)| {
            u64::try_from(next).ok()?.checked_sub(1).filter(|offset| state.continues(id, *offset))
        });
        state.replicas.push(Replica {
            record: record.clone(),
            greeting: greeting.clone(),
            stage: if offset.is_some() { Stage::Online } else { Stage::Waiting },
            acked: 0,
            acked_at: Instant::now(),
            synced: 0,
            acknowledges: wish.is_some(),
            offset,
            behind_since: None,
            is_asleep: false,
        });
        let (counters, address) = (server.shared_counters(), &record.place.address);
        if let Some(offset) = offset {
            tracing::info!("The replica at {address} goes on from offset {offset}");
            counters.add(Stat::PartialSyncs, 1);
            let _ = pieces.send(format!("+CONTINUE {}\r\n", state.id).into());
        } else {
            tracing::info!("The replica at {address} needs a full sync");
            counters.add(Stat::FullSyncs, 1);
            counters.add(Stat::RefusedPartialSyncs, wish.is_some_and(|(id, _)| id != b"?").into());
            let (record, names_history) = (record.clone(), wish.is_some());
            server.replication.post(Event::Dump(Dump { record, greeting, names_history, pieces }));
        }
        drop(state);
        update_ban(server);
        Self { server: server.clone(), record: record.clone(), preface: Some(preface) }
    }

    /// Hands over the next bytes. If there are none, the connection is touched when there are.
    pub fn pull(&mut self, take: impl FnOnce(&[u8])) -> bool {
        match self.preface.as_ref().map(Receiver::try_recv) {
            Some(Ok(bytes)) => {
                take(&bytes);
                return true;
            }
            Some(Err(TryRecvError::Empty)) => return false,
            Some(Err(TryRecvError::Disconnected)) | None => self.preface = None,
        }
        let state = &mut *self.server.replication.feed.lock();
        let replica = state.replicas.iter_mut().find(|it| it.record.id == self.record.id);
        let Some(Replica { stage: Stage::Online, offset: Some(offset), is_asleep, .. }) = replica
        else {
            return false;
        };
        let bytes = state.backlog.read(*offset);
        (*offset, *is_asleep) = (*offset + bytes.len() as u64, bytes.is_empty());
        take(bytes);
        !bytes.is_empty()
    }

    /// Takes the replica's word for what it has applied, and has synced to its log.
    pub fn acknowledge(&self, applied: u64, synced: u64) {
        let mut state = self.server.replication.feed.lock();
        let Some(replica) = state.replica(&self.record) else { return };
        if replica.stage == Stage::Loading {
            replica.stage = Stage::Online;
        }
        (replica.acked, replica.synced) = (replica.acked.max(applied), replica.synced.max(synced));
        replica.acked_at = Instant::now();
        let served = state.take_served();
        drop(state);
        update_ban(&self.server);
        served.into_iter().for_each(|waiter| waiter.answer());
    }
}

impl Drop for Outflow {
    fn drop(&mut self) {
        tracing::info!("The replica at {} has gone", self.record.place.address);
        self.server.replication.feed.lock().replicas.retain(|it| it.record.id != self.record.id);
        update_ban(&self.server);
    }
}
