//! Reasons, from replication, to refuse commands.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::{Error, Result};

/// Which commands on data are refused, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ban {
    /// None.
    Lifted,
    /// Writes, on a replica.
    ReadOnly,
    /// Writes, on a primary with too few replicas.
    NoReplicas,
    /// All, on a replica that has lost its primary.
    Stale,
    /// All, on a replica that has dropped its old data for the new.
    Loading,
}

/// The ban in force.
#[derive(Default)]
pub struct Bans(AtomicU8);

impl Bans {
    /// Replaces it. Commands that were admitted before still run.
    pub fn set(&self, ban: Ban) {
        self.0.store(ban as u8, Relaxed);
    }

    /// Whether there is one.
    #[inline(always)]
    pub fn is_any(&self) -> bool {
        self.0.load(Relaxed) != Ban::Lifted as u8
    }

    /// The error for a command on data, if it is refused.
    pub fn check(&self, writes: bool) -> Result<()> {
        let ban = self.0.load(Relaxed);
        let is = |other: Ban| ban == other as u8;
        Err(Error::coded(match () {
            () if is(Ban::Loading) => "LOADING Redis is loading the dataset in memory",
            () if writes && is(Ban::NoReplicas) => "NOREPLICAS Not enough good replicas to write.",
            () if writes && !is(Ban::Lifted) => {
                "READONLY You can't write against a read only replica."
            }
            () if is(Ban::Stale) => {
                "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'."
            }
            () => return Ok(()),
        }))
    }
}
