//! Several calls as one.

use std::cell::RefCell;

use super::Db;
use super::scope::{Gated, Intent, READ, WRITE};
use crate::error::{Error, Result};
use crate::exec::{Admission, Shared};
use crate::tx::Tx;

/// Sole use of a database, inside [`Db::atomically`]. It has the same methods on data as [`Db`].
pub struct Transaction<'a> {
    shared: &'a Shared,
    tx: RefCell<Tx<'a>>,
}

impl Db {
    /// Runs `run` as one step: nobody sees a part of its writes, and a crash keeps all or none.
    ///
    /// **Nothing is rolled back.** As with Redis's `MULTI`, the writes made before an error or a
    /// panic stay, and are logged. So check first, then write.
    ///
    /// Time stands still inside, eviction waits for its end, and other threads may have to wait
    /// too: keep it brief. Using this `Db` inside gives [`Error::Reentered`].
    ///
    /// ```
    /// # let db = evenkeel_engine::Db::builder().open()?;
    /// db.set("stock", "1")?;
    /// let sell = || db.atomically(|tx| {
    ///     let in_stock = tx.get("stock")?.is_some_and(|stock| stock != b"0");
    ///     if in_stock {
    ///         tx.incr_by("stock", -1)?;
    ///         tx.incr_by("sold", 1)?;
    ///     }
    ///     Ok(in_stock)
    /// });
    /// assert_eq!((sell()?, sell()?), (true, false));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn atomically<R>(&self, run: impl FnOnce(&Transaction<'_>) -> Result<R>) -> Result<R> {
        self.gated(self.intent_to_transact(), || self.start_transaction(run))?
    }

    /// Like [`atomically`](Self::atomically), but yields while it waits for the log.
    ///
    /// This is the async form of every method of [`Transaction`]. If the future is dropped, `run`
    /// has either run whole or not at all.
    pub async fn atomically_async<R>(
        &self,
        run: impl FnOnce(&Transaction<'_>) -> Result<R>,
    ) -> Result<R> {
        self.gated_async(self.intent_to_transact(), || self.start_transaction(run)).await?
    }

    /// It waits out back-pressure before it begins, but only its writes are refused.
    fn intent_to_transact(&self) -> Intent {
        if self.verdict(WRITE).is_none() { WRITE } else { READ }
    }

    fn start_transaction<R>(&self, run: impl FnOnce(&Transaction<'_>) -> R) -> Gated<R> {
        self.start_session(|session| run(&Transaction::new(self, session.tx(self.database))))
    }
}

impl<'a> Transaction<'a> {
    pub(super) fn new(db: &'a Db, tx: Tx<'a>) -> Self {
        Self { shared: &db.shared, tx: RefCell::new(tx) }
    }

    #[inline]
    pub(super) fn on_key<R>(
        &self,
        _key: &[u8],
        intent: Intent,
        run: impl FnOnce(&mut Tx<'_>) -> Result<R>,
    ) -> Result<R> {
        self.on_any(intent, run)
    }

    #[inline]
    pub(super) fn on_hashed_key<R>(
        &self,
        key: &[u8],
        intent: Intent,
        run: impl FnOnce(&mut Tx<'_>, u64) -> Result<R>,
    ) -> Result<R> {
        self.on_any(intent, |tx| run(tx, self.shared.common.placement.hash(key)))
    }

    #[inline]
    pub(super) fn on_any<R>(
        &self,
        intent: Intent,
        run: impl FnOnce(&mut Tx<'_>) -> Result<R>,
    ) -> Result<R> {
        let mut tx = self.tx.try_borrow_mut().map_err(|_| Error::Reentered)?;
        match intent.admission(self.shared, tx.db()) {
            Admission::Refuse(error) => Err(error),
            // Once begun it cannot wait, so the log takes it past its limit.
            Admission::Go | Admission::Wait => {
                let result = run(&mut tx);
                tx.apply_default_ttl();
                result
            }
        }
    }
}
