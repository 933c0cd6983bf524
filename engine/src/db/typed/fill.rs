//! Filling a missing key once, however many callers miss it together.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::future::{poll_fn, ready};
use std::task::{Poll, Waker};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use super::Set;
use super::prelude::*;
use crate::db::wait::block_on;
use crate::error::Error;

/// A database and a key.
type Name = (usize, Vec<u8>);

/// The keys whose values are being computed.
#[derive(Default)]
pub struct Fills(Mutex<HashMap<Name, Fill>>);

struct Fill {
    /// The thread that computes, if it blocks, and so could never go on while waiting for itself.
    thread: Option<ThreadId>,
    waiters: Vec<Waker>,
}

/// The right to compute a key. Dropping it, for whatever reason, wakes the others.
struct Claim<'a>(&'a Fills, &'a Name);

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let fill = self.0.0.lock().remove(self.1);
        fill.into_iter().flat_map(|fill| fill.waiters).for_each(Waker::wake);
    }
}

impl Fills {
    /// Claims a key, or waits for whoever has it and returns None.
    async fn claim<'a>(&'a self, name: &'a Name, blocks: bool) -> Result<Option<Claim<'a>>> {
        let mut place: Option<usize> = None;
        poll_fn(|task| {
            let thread = Some(thread::current().id());
            match self.0.lock().entry(name.clone()) {
                Entry::Vacant(_) if place.is_some() => Poll::Ready(Ok(None)),
                Entry::Vacant(free) => {
                    free.insert(Fill { thread: thread.filter(|_| blocks), waiters: Vec::new() });
                    Poll::Ready(Ok(Some(Claim(self, name))))
                }
                Entry::Occupied(taken) if taken.get().thread == thread => {
                    Poll::Ready(Err(Error::Reentered))
                }
                Entry::Occupied(taken) => {
                    let waiters = &mut taken.into_mut().waiters;
                    let known = place.and_then(|place| waiters.get(place));
                    if !known.is_some_and(|known| known.will_wake(task.waker())) {
                        place = Some(waiters.len());
                        waiters.push(task.waker().clone());
                    }
                    Poll::Pending
                }
            }
        })
        .await
    }
}

impl Db {
    /// A key's string. On a miss, one caller runs `compute` and stores its value, and the others
    /// wait for that.
    ///
    /// Nothing is held while `compute` runs, so it may use the `Db`. If it panics, the next
    /// caller computes. A value that is written meanwhile wins, and is what all of them get. If
    /// the key is removed meanwhile, the computed value may be stale: its caller gets it, but it
    /// is not stored. Of `options`, only the deadline counts.
    ///
    /// ```
    /// # let db = evenkeel_engine::Db::builder().open()?;
    /// use std::time::Duration;
    /// use evenkeel_engine::Set;
    ///
    /// let minute = Set::new().ttl(Duration::from_secs(60));
    /// assert_eq!(db.get_or_insert_with("page", minute, || "rendered")?, b"rendered");
    /// assert_eq!(db.get_or_insert_with("page", minute, || "again")?, b"rendered");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn get_or_insert_with<V: Into<Vec<u8>>>(
        &self,
        key: impl AsRef<[u8]>,
        options: Set<'_>,
        compute: impl FnOnce() -> V,
    ) -> Result<Vec<u8>> {
        self.try_get_or_insert_with(key, options, || Ok(compute()))
    }

    /// Like [`get_or_insert_with`](Self::get_or_insert_with), for a computation that can fail.
    /// Its error goes to its own caller, nothing is stored, and the next caller computes.
    pub fn try_get_or_insert_with<V: Into<Vec<u8>>, E: From<Error>>(
        &self,
        key: impl AsRef<[u8]>,
        options: Set<'_>,
        compute: impl FnOnce() -> Result<V, E>,
    ) -> Result<Vec<u8>, E> {
        match self.get(&key)? {
            Some(value) => Ok(value),
            None => block_on(self.fill(key.as_ref(), options, true, || ready(compute()))),
        }
    }

    /// Like [`try_get_or_insert_with`](Self::try_get_or_insert_with), but yields. `compute` is
    /// polled only on a miss, and if this future is dropped halfway, the next caller computes.
    pub async fn get_or_insert_async<V: Into<Vec<u8>>, E: From<Error>>(
        &self,
        key: impl AsRef<[u8]>,
        options: Set<'_>,
        compute: impl Future<Output = Result<V, E>>,
    ) -> Result<Vec<u8>, E> {
        let key = key.as_ref();
        match self.get_async(key).await? {
            Some(value) => Ok(value),
            None => self.fill(key, options, false, || compute).await,
        }
    }

    async fn fill<V: Into<Vec<u8>>, E: From<Error>, F: Future<Output = Result<V, E>>>(
        &self,
        key: &[u8],
        options: Set<'_>,
        blocks: bool,
        compute: impl FnOnce() -> F,
    ) -> Result<Vec<u8>, E> {
        // As a key to write, so that the one miss is not counted again.
        let stored = |tx: &mut Tx<'_>| {
            Result::<_>::Ok(tx.read_string(Key::<Write>::new(key))?.map(Vec::from))
        };
        let name = (self.database, key.to_vec());
        let (_claim, token) = loop {
            let claim = self.fills.claim(&name, blocks).await?;
            // The claim keeps the others out, so the lease is over at once and only spots writes.
            let look = |tx: &mut Tx<'_>| {
                let value = stored(tx)?;
                Ok(value.ok_or_else(|| claim.is_some().then(|| tx.grant_lease(key, 0))))
            };
            match self.on_key_async(key, READ.timed(true), look).await? {
                Ok(value) => return Ok(value),
                Err(Some(token)) => break (claim, token),
                Err(None) => {}
            }
        };
        let (value, options) = (compute().await?.into(), options.lease(token));
        let store =
            |tx: &mut Tx<'_>| if options.store(tx, key, &value)? { Ok(None) } else { stored(tx) };
        Ok(self.on_key_async(key, options.intent(), store).await?.unwrap_or(value))
    }
}
