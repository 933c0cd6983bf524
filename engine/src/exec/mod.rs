//! For hosts: routing and ordering: many shards, one history.
//!
//! A [`Worker`] splits a turn's commands into one part for each shard, and publishes the parts
//! under the token, so that every shard sees turns in the same order. Whatever needs several
//! shards at once keeps the token instead, and borrows them in a [`Session`].

mod ahead;
mod bell;
mod delivery;
mod home;
mod journal;
pub mod meter;
mod order;
mod part;
mod plan;
mod route;
mod rules;
mod seat;
mod session;
mod shared;
mod sync;
mod turn;
mod visit;
mod waiters;
mod wakeup;
mod watch;
mod worker;

pub use delivery::Delivery;
pub use journal::{Admission, Journal, Tap};
pub use session::Session;
pub(crate) use shared::{Blueprint, Shared};
pub(crate) use wakeup::Wakeup;
pub use watch::Watch;
pub use worker::{Pushed, WaitId, Worker};

use crate::reply::Protocol;
pub use crate::sys::task::{lower_priority, wake_promptly};
use crate::tx::Origin;

/// Whose command it is, and how it is to be run and answered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Client {
    /// The host's name for the client, which comes back with each [`Delivery`].
    /// Its top byte is no part of the name, and may say something of the command.
    pub tag: u64,
    /// The selected database.
    pub db: usize,
    /// The encoding of its replies.
    pub protocol: Protocol,
    /// Whether its uses of keys go unnoticed by eviction.
    pub no_touch: bool,
    /// What statistics and the witness need to know of it.
    pub origin: Origin,
}
