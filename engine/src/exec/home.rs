//! The side of a worker that other threads reach: its mail, and its bell.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Wake;

use crossbeam_queue::SegQueue;

use super::Client;
use super::bell::Bell;
use super::part::Part;

/// What comes back to a worker. It holds no more than the worker has sent out or left waiting.
pub enum Mail {
    /// A part has run.
    Done { part: Box<Part>, turn: u64, position: usize },
    /// A blocked client was served, and its reply may go out once the log releases `gate`.
    Served { client: Client, reply: Vec<u8>, gate: u64 },
}

#[derive(Default)]
pub struct Home {
    pub mail: SegQueue<Mail>,
    /// When the shard that this worker owns next needs upkeep.
    pub upkeep_due_ms: AtomicU64,
    /// How many changes that shard has seen, for readers who must not wait for it.
    pub changes: AtomicU64,
    pub bell: Bell,
}

impl Home {
    pub fn send(&self, mail: Mail) {
        self.mail.push(mail);
        self.bell.ring();
    }

    /// Moves the next upkeep, and wakes the worker if that is now sooner.
    #[inline]
    pub fn set_upkeep_due_ms(&self, due_ms: u64) {
        if self.upkeep_due_ms.load(Relaxed) != due_ms
            && self.upkeep_due_ms.swap(due_ms, Relaxed) > due_ms
        {
            self.bell.ring();
        }
    }
}

impl Wake for Home {
    fn wake(self: Arc<Self>) {
        self.bell.ring();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.bell.ring();
    }
}
