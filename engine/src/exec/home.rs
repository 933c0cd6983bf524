//! The side of a worker that other threads reach: its mail, and its bell.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, fence};
use std::task::{Wake, Waker};

use crossbeam_queue::SegQueue;
use parking_lot::Mutex;

use super::Client;
use super::part::Part;

/// What comes back to a worker. It holds no more than the worker has sent out or left waiting.
pub enum Mail {
    /// A part has run.
    Done { part: Box<Part>, turn: u64, position: usize },
    /// A blocked client was served, and its reply may go out once the log releases `gate`.
    Served { client: Client, reply: Vec<u8>, gate: u64 },
}

pub struct Home {
    pub mail: SegQueue<Mail>,
    /// When the shard that this worker owns next needs upkeep.
    pub upkeep_due_ms: AtomicU64,
    asleep: AtomicBool,
    waker: Mutex<Waker>,
}

impl Default for Home {
    fn default() -> Self {
        let waker = Mutex::new(Waker::noop().clone());
        Self {
            mail: SegQueue::new(),
            upkeep_due_ms: AtomicU64::new(0),
            asleep: AtomicBool::new(false),
            waker,
        }
    }
}

impl Home {
    pub fn send(&self, mail: Mail) {
        self.mail.push(mail);
        self.ring();
    }

    /// Wakes the worker if it sleeps. What it should find must be in place already.
    pub fn ring(&self) {
        // Pairs with the fence in `doze`: either it sees our work, or we see it asleep.
        fence(SeqCst);
        if self.asleep.load(Relaxed) && self.asleep.swap(false, SeqCst) {
            self.waker.lock().wake_by_ref();
        }
    }

    /// Announces sleep. The worker must look for work once more after this.
    pub fn doze(&self, waker: &Waker) {
        self.waker.lock().clone_from(waker);
        self.asleep.store(true, Relaxed);
        fence(SeqCst);
    }

    #[inline]
    pub fn rouse(&self) {
        if self.asleep.load(Relaxed) {
            self.asleep.store(false, Relaxed);
        }
    }

    /// Moves the next upkeep, and wakes the worker if that is now sooner.
    #[inline]
    pub fn set_upkeep_due_ms(&self, due_ms: u64) {
        if self.upkeep_due_ms.load(Relaxed) != due_ms
            && self.upkeep_due_ms.swap(due_ms, Relaxed) > due_ms
        {
            self.ring();
        }
    }
}

impl Wake for Home {
    fn wake(self: Arc<Self>) {
        self.ring();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.ring();
    }
}
