//! What a client is told unasked, other than published messages.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use evenkeel_engine::pubsub::Overflow;
use evenkeel_engine::reply::Reply;

use super::{Client, Record};
use crate::server::Mail;

/// A client that falls this far behind its notices is closed, which tells a cache to start over.
const MAX_UNREAD_BYTES: usize = 32 << 20;

/// One thing to tell.
pub enum Notice {
    /// A line for a monitor.
    Command(Arc<str>),
    /// A key that it has read is void.
    Key(Box<[u8]>),
    /// A key under one of its prefixes is void.
    Broadcast(Box<[u8]>),
    /// All keys are void.
    AllKeys,
    /// The client with this id, which was to be told in its place, has gone.
    RedirectBroken(u64),
}

impl Notice {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Command(line) => line.len(),
                Self::Key(key) | Self::Broadcast(key) => key.len(),
                Self::AllKeys | Self::RedirectBroken(_) => 0,
            }
    }
}

/// The notices that wait for a client's thread.
#[derive(Default)]
pub struct Notices {
    queue: Vec<Notice>,
    queued_bytes: usize,
    /// What has been passed on since the client's socket last had room.
    unread_bytes: usize,
    has_overflowed: bool,
}

impl Record {
    /// Queues a notice, from any thread.
    pub fn notify(&self, notice: Notice) {
        let mut notices = self.notices.lock();
        if notices.queued_bytes + notices.unread_bytes > MAX_UNREAD_BYTES {
            if !mem::replace(&mut notices.has_overflowed, true) {
                self.post(Mail::Notices(self.token));
            }
            return;
        }
        notices.queued_bytes += notice.bytes();
        notices.queue.push(notice);
        if notices.queue.len() == 1 {
            self.post(Mail::Notices(self.token));
        }
    }

    /// How many notices are queued.
    pub fn untold(&self) -> usize {
        self.notices.lock().queue.len()
    }

    /// Takes and encodes the oldest `count` notices, for a client on RESP3 that is no monitor.
    pub fn tell(&self, count: usize, out: &mut Reply) {
        let mut notices = self.notices.lock();
        let count = count.min(notices.queue.len());
        let oldest = Vec::from_iter(notices.queue.drain(..count));
        notices.queued_bytes -= oldest.iter().map(Notice::bytes).sum::<usize>();
        drop(notices);
        encode(&oldest, Hearer::default(), out);
    }
}

impl Client {
    /// Takes and encodes its notices. `is_backed_up` says that its socket is full.
    pub fn take_notices(&self, is_backed_up: bool) -> Result<Vec<u8>, Overflow> {
        let mut notices = self.record.notices.lock();
        if notices.has_overflowed {
            return Err(Overflow);
        }
        let unread_bytes =
            if is_backed_up { notices.unread_bytes + notices.queued_bytes } else { 0 };
        let queue =
            mem::replace(&mut *notices, Notices { unread_bytes, ..Notices::default() }).queue;
        drop(notices);
        let mut out = Reply::new(self.protocol);
        encode(
            &queue,
            Hearer { monitors: self.monitor.is_some(), listens: self.only_listens() },
            &mut out,
        );
        Ok(out.bytes)
    }
}

/// What a client is doing, as far as that decides which notices it can take.
#[derive(Clone, Copy, Default)]
struct Hearer {
    monitors: bool,
    listens: bool,
}

fn encode(notices: &[Notice], hearer: Hearer, out: &mut Reply) {
    let mut broadcast = BTreeSet::new();
    for notice in notices {
        match notice {
            Notice::Command(line) if hearer.monitors => out.status(line),
            Notice::Key(key) => invalidate(Some(vec![key]), hearer, out),
            Notice::Broadcast(key) => _ = broadcast.insert(&**key),
            Notice::AllKeys => invalidate(None, hearer, out),
            Notice::RedirectBroken(id) if out.is_resp3() => {
                out.push(2);
                out.bulk("tracking-redir-broken");
                out.int(*id);
            }
            Notice::Command(_) | Notice::RedirectBroken(_) => {}
        }
    }
    if !broadcast.is_empty() {
        invalidate(Some(Vec::from_iter(broadcast)), hearer, out);
    }
}

fn invalidate(keys: Option<Vec<&[u8]>>, hearer: Hearer, out: &mut Reply) {
    let head: &[&str] = match (out.is_resp3(), hearer.listens) {
        (true, _) => &["invalidate"],
        (false, true) => &["message", "__redis__:invalidate"],
        // It would take the message for a reply.
        (false, false) => return,
    };
    out.push(head.len() + 1);
    head.iter().for_each(|word| out.bulk(word));
    out.value(keys);
}
