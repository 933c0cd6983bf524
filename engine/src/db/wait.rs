//! Waiting, written once as futures. The blocking calls park their thread on these.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

use super::Db;
use super::scope::Intent;
use crate::error::Result;
use crate::exec::Admission;

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// A waker that unparks the calling thread.
pub fn thread_waker() -> Waker {
    Arc::new(Unpark(thread::current())).into()
}

/// Runs a future on the calling thread.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    block_until(None, future).expect("there is no deadline")
}

/// The same, but drops the future at `deadline`. It is polled at least once.
pub fn block_until<T>(deadline: Option<Instant>, future: impl Future<Output = T>) -> Option<T> {
    let (mut future, waker) = (pin!(future), thread_waker());
    loop {
        if let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(result);
        }
        match deadline {
            Some(at) => thread::park_timeout(at.checked_duration_since(Instant::now())?),
            None => thread::park(),
        }
    }
}

impl Db {
    /// The verdict on a call, or None while the log is too far behind.
    #[inline(always)]
    pub(super) fn verdict(&self, intent: Intent) -> Option<Result<()>> {
        match intent.admission(&self.shared, self.database) {
            Admission::Go => Some(Ok(())),
            Admission::Wait => None,
            Admission::Refuse(error) => Some(Err(error)),
        }
    }

    pub(super) async fn admitted(&self, intent: Intent) -> Result<()> {
        self.on_log_progress(|| self.verdict(intent)).await
    }

    /// Waits until the log allows the caller to learn of a sequence.
    pub(super) async fn released(&self, gate: u64) {
        let is_open = || self.shared.journal().is_none_or(|journal| journal.released() >= gate);
        self.on_log_progress(|| is_open().then_some(())).await;
    }

    async fn on_log_progress<T>(&self, check: impl Fn() -> Option<T>) -> T {
        poll_fn(|task| {
            let outcome = check().or_else(|| {
                self.shared.journal()?.wake_on_progress(task.waker());
                check()
            });
            outcome.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}
