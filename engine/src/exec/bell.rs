//! Waking a worker, at the cost of a system call only when it sleeps.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::task::Waker;

use super::sync::{AtomicBool, Mutex, fence};

pub struct Bell {
    asleep: AtomicBool,
    waker: Mutex<Waker>,
}

impl Default for Bell {
    fn default() -> Self {
        Self { asleep: AtomicBool::new(false), waker: Mutex::new(Waker::noop().clone()) }
    }
}

impl Bell {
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

    /// Announces that the worker is awake.
    #[inline]
    pub fn rouse(&self) {
        if self.asleep.load(Relaxed) {
            self.asleep.store(false, Relaxed);
        }
    }
}
