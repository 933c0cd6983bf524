//! The engine's own threads.

use std::thread::JoinHandle;

use crate::memory::Prefaulter;

/// Stops and joins the threads when the last handle goes.
pub struct Threads {
    pub prefaulter: Prefaulter,
    pub prefault_thread: Option<JoinHandle<()>>,
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.prefaulter.stop();
        if let Some(thread) = self.prefault_thread.take() {
            let _already_reported = thread.join();
        }
    }
}
