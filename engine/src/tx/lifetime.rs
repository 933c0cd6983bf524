//! Jitter, and the time to live that a database gives to keys without one.

use rand::Rng;

use super::{Key, Tx, Write};
use crate::value::number::Text;

/// A deadline that chance may still put off, so that keys set together do not expire together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    /// The earliest deadline, as Unix time.
    pub deadline_ms: u64,
    /// How much later it may be.
    pub jitter_ms: u64,
}

impl Tx<'_> {
    /// The lifetime of a key that is to live until `deadline_ms`, with the database's jitter.
    #[inline]
    pub fn jittered(&self, deadline_ms: u64) -> Lifetime {
        let ttl_ms = u128::from(deadline_ms.saturating_sub(self.now_ms()));
        let jitter_ms = match self.rules().ttl_jitter_percent {
            0 => 0,
            percent => (ttl_ms * u128::from(percent) / 100).try_into().unwrap_or(u64::MAX),
        };
        Lifetime { deadline_ms, jitter_ms }
    }

    /// Picks one key's deadline.
    #[inline]
    pub fn draw(&mut self, Lifetime { deadline_ms, jitter_ms }: Lifetime) -> u64 {
        if jitter_ms == 0 {
            return deadline_ms;
        }
        deadline_ms
            .saturating_add(self.context.rng.random_range(0..=jitter_ms))
            .min(i64::MAX as u64)
    }

    /// Gives the database's default time to live to the keys that were stored without one.
    /// It comes after the command, so that its record follows the command's in the log.
    #[inline(always)]
    pub fn apply_default_ttl(&mut self) {
        if !self.context.without_ttl.is_empty() {
            self.expire_noted();
        }
    }

    /// Lets the key that was stored last stay without a deadline.
    pub fn waive_default_ttl(&mut self, key: &[u8]) {
        self.context.without_ttl.pop_if(|(_, last)| last == key);
    }

    #[inline(always)]
    pub(super) fn note_without_ttl(&mut self, key: &[u8]) {
        if self.rules().default_ttl_ms != 0 && !self.context.mode.replaying {
            self.context.without_ttl.push((self.db, key.to_vec()));
        }
    }

    #[cold]
    fn expire_noted(&mut self) {
        while let Some((db, name)) = self.context.without_ttl.pop() {
            self.in_db(db, |tx| {
                let key = Key::<Write>::new(&name);
                if tx.inspect(key).is_some_and(|entry| entry.deadline_ms.is_none()) {
                    let earliest_ms = tx.now_ms().saturating_add(tx.rules().default_ttl_ms);
                    let deadline_ms = tx.draw(tx.jittered(earliest_ms.min(i64::MAX as u64)));
                    tx.set_deadline(key, Some(deadline_ms));
                    tx.log_aside([b"PEXPIREAT", &name[..], &Text::int(deadline_ms)].into_iter());
                }
            });
        }
    }
}
