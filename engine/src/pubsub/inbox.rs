//! The messages that wait for one subscriber.

use std::task::Waker;

use parking_lot::Mutex;

use crate::reply::{Protocol, Reply};

/// An inbox passed its limit. Its messages are lost, and it takes no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow;

/// Encoded messages, put in by any thread and taken by the subscriber's.
pub struct Inbox {
    messages: Mutex<Result<Reply, Overflow>>,
    waker: Waker,
}

impl Inbox {
    pub(super) fn new(protocol: Protocol, waker: Waker) -> Self {
        Self { messages: Mutex::new(Ok(Reply::new(protocol))), waker }
    }

    /// Adds a message of so many encoded elements. False if the inbox had overflowed before.
    pub(super) fn put(&self, elements: usize, body: &[u8], limit_bytes: usize) -> bool {
        let mut guard = self.messages.lock();
        let Ok(messages) = &mut *guard else { return false };
        let was_empty = messages.bytes.is_empty();
        if limit_bytes != 0 && messages.bytes.len() + body.len() > limit_bytes {
            *guard = Err(Overflow);
        } else {
            messages.push(elements);
            messages.bytes.extend_from_slice(body);
        }
        drop(guard);
        if was_empty {
            self.waker.wake_by_ref();
        }
        true
    }

    /// Takes the messages that wait. The next one wakes the subscriber.
    pub fn take(&self) -> Result<Vec<u8>, Overflow> {
        let mut guard = self.messages.lock();
        guard.as_mut().map(|messages| std::mem::take(&mut messages.bytes)).map_err(|_| Overflow)
    }

    /// Sets how later messages are encoded.
    pub fn set_protocol(&self, protocol: Protocol) {
        if let Ok(messages) = &mut *self.messages.lock() {
            messages.protocol = protocol;
        }
    }
}
