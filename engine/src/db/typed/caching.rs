//! A database's rules, leases, and finding or removing keys in bulk.

use super::blocking::Waiting;
use super::prelude::*;
use crate::commands::keys::purge::Purge;
use crate::commands::string::lease::{Found, look};
use crate::commands::survey::{BigKey, Biggest, HotKey, Hottest, PrefixStats, Prefixes, Survey};
use crate::db::wait::block_on;
use crate::shard::Rules;

/// What [`Db::get_lease`] returns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leased {
    /// The key's string.
    Value(Vec<u8>),
    /// The key is missing, and the caller is to fill it through [`Set::lease`](crate::Set::lease).
    Token(u64),
}

impl Db {
    /// This database's own rules.
    pub fn rules(&self) -> Result<Rules> {
        self.on_any(READ, |tx| Ok(*tx.rules()))
    }

    /// Changes this database's rules until the engine is closed.
    /// [`Builder::rules`](crate::Builder::rules) gives them from the start.
    ///
    /// When it starts to persist, all that it holds is logged in one step.
    ///
    /// ```
    /// use evenkeel_engine::{Db, Eviction, Rules};
    ///
    /// let cache = Db::builder().open()?.select(1)?;
    /// let eviction = Some(Eviction::AllKeysLfu);
    /// cache.set_rules(Rules { max_memory_bytes: 64 << 20, eviction, ..Rules::NONE })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn set_rules(&self, rules: Rules) -> Result<()> {
        self.gated(READ, || self.start_session(|session| session.set_rules(self.database, rules)))
    }

    /// A key's string. On a miss one caller gets a token, and the others wait until it fills the
    /// key, the key is removed, or `lease` has passed. Then the next one gets a token.
    ///
    /// ```
    /// # let db = evenkeel_engine::Db::builder().open()?;
    /// use std::time::Duration;
    /// use evenkeel_engine::{Leased, Set};
    ///
    /// let Leased::Token(token) = db.get_lease("page", Duration::from_secs(5))? else { panic!() };
    /// db.remove("page")?; // its source has changed
    /// assert!(!db.set_with("page", "stale", Set::new().lease(token))?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn get_lease(&self, key: impl AsRef<[u8]>, lease: Duration) -> Result<Leased> {
        block_on(self.get_lease_async(key, lease))
    }

    /// Like [`get_lease`](Self::get_lease), but yields while it waits.
    pub async fn get_lease_async(&self, key: impl AsRef<[u8]>, lease: Duration) -> Result<Leased> {
        let key = key.as_ref();
        let attempt = || {
            self.start_session(|session| {
                let block = {
                    let mut tx = session.tx(self.database);
                    check_length(&tx, key.len())?;
                    match look(&mut tx, key, millis(lease))? {
                        Found::Value(value) => return Ok(Ok(Leased::Value(value.bytes().into()))),
                        Found::Token(token) => return Ok(Ok(Leased::Token(token))),
                        Found::Taken(block) => block,
                    }
                };
                Result::<_>::Ok(Err(Waiting(self, session.wake_on(self.database, block))))
            })
        };
        loop {
            match self.gated_async(READ, attempt).await?? {
                Ok(leased) => return Ok(leased),
                Err(waiting) => waiting.woken().await,
            }
        }
    }
}

typed!(
    impl Db {
        /// Removes the keys that match a glob, voids their leases, and counts them.
        ///
        /// Outside a transaction it works in slices: a key that is written meanwhile may stay.
        pub fn remove_matching(&self, pattern: impl AsRef<[u8]>) -> Result<usize> {
            let mut purge = Purge::new(pattern.as_ref());
            self.in_slices(WRITE, |tx| purge.step(tx))
        }

        /// The `count` prefixes with the most bytes, of up to `depth` words that end in a colon.
        pub fn prefixes(&self, count: usize, depth: usize) -> Result<Vec<PrefixStats>> {
            self.survey(Prefixes::new(count, depth))
        }

        /// The `count` largest keys.
        pub fn big_keys(&self, count: usize) -> Result<Vec<BigKey>> {
            self.survey(Biggest::new(count))
        }

        /// The `count` keys used most in the last seconds, as far as a sample shows.
        pub fn hot_keys(&self, count: usize) -> Result<Vec<HotKey>> {
            self.survey(Hottest::new(count))
        }

        fn survey<S: Survey>(&self, mut survey: S) -> Result<Vec<S::Row>> {
            self.in_slices(READ, |tx| survey.step(tx))
        }

        fn in_slices<R>(
            &self,
            intent: Intent,
            mut step: impl FnMut(&mut Tx<'_>) -> Option<R>,
        ) -> Result<R> {
            loop {
                if let Some(result) = self.on_any(intent, |tx| Ok(step(tx)))? {
                    return Ok(result);
                }
            }
        }
    }
);
