//! Making writes durable.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::Mutex;

use super::Db;
use super::wait::block_on;
use crate::error::{Error, Result};
use crate::persist::{Purpose, Request};

/// One value, from a callback on another thread to a future.
struct Slot<T> {
    value: Option<T>,
    is_closed: bool,
    waker: Waker,
}

/// Closes its slot on drop, so that a callback which is never called ends the wait too.
struct Sender<T>(Arc<Mutex<Slot<T>>>);

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        let mut slot = self.0.lock();
        slot.is_closed = true;
        let waker = slot.waker.clone();
        drop(slot);
        waker.wake();
    }
}

async fn called_back<T: Send + 'static>(ask: impl FnOnce(Box<dyn FnOnce(T) + Send>)) -> Option<T> {
    let slot =
        Arc::new(Mutex::new(Slot { value: None, is_closed: false, waker: Waker::noop().clone() }));
    let sender = Sender(Arc::clone(&slot));
    ask(Box::new(move |value| {
        let sender = sender;
        sender.0.lock().value = Some(value);
    }));
    poll_fn(|task| {
        let mut slot = slot.lock();
        slot.waker.clone_from(task.waker());
        if slot.is_closed { Poll::Ready(slot.value.take()) } else { Poll::Pending }
    })
    .await
}

impl Db {
    /// Blocks until every write that has returned survives a power cut.
    ///
    /// If the log is off or failing, that takes a snapshot. Without a directory it does nothing.
    pub fn sync(&self) -> Result<()> {
        block_on(self.sync_async())
    }

    /// Like [`sync`](Self::sync), but yields.
    pub async fn sync_async(&self) -> Result<()> {
        let sequence = self.run_session(|session| session.seal())?;
        let Some(persistence) = self.persistence() else { return Ok(()) };
        if called_back(|then| persistence.log().when_synced(sequence, then)).await == Some(true) {
            return Ok(());
        }
        let save = |then| {
            persistence.snapshot(Request {
                purpose: Purpose::Save,
                on_begun: None,
                on_done: Some(then),
            })
        };
        let saved = called_back(save).await.unwrap_or_else(|| Err("the store is closed".into()));
        saved.map_err(|cause| Error::Disk(format!("Cannot save a snapshot: {cause}").into()))
    }
}
