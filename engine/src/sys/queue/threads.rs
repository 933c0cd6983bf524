//! The queue for machines without io_uring: plain writes, and a thread that syncs.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::{Wake, Waker};
use std::thread;
use std::time::Duration;

use super::{Done, Queue};
use crate::sys::disk::File;

/// Writes on the caller's thread, and syncs on one of its own.
pub struct ThreadQueue {
    syncs: Sender<Arc<dyn File>>,
    events: Receiver<Option<Done>>,
    bell: Arc<Bell>,
    written: Option<Done>,
}

struct Bell(Sender<Option<Done>>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        // A queue that is gone needs no waking.
        let _ = self.0.send(None);
    }
}

impl ThreadQueue {
    /// Starts the syncing thread, which ends with the queue.
    pub fn new() -> io::Result<Self> {
        let (syncs, files) = mpsc::channel::<Arc<dyn File>>();
        let (done, events) = mpsc::channel();
        let bell = Arc::new(Bell(done.clone()));
        thread::Builder::new().name("log-sync".into()).spawn(move || {
            for file in files {
                let _ = done.send(Some(Done::Sync(file.sync())));
            }
        })?;
        Ok(Self { syncs, events, bell, written: None })
    }
}

impl Queue for ThreadQueue {
    fn write(&mut self, file: Arc<dyn File>, bytes: Vec<u8>, offset: u64) {
        let result = file.write_at(&bytes, offset);
        self.written = Some(Done::Write(bytes, result));
    }

    fn sync(&mut self, file: Arc<dyn File>) {
        self.syncs.send(file).expect("the syncing thread outlives the queue");
    }

    fn wait(&mut self, timeout: Option<Duration>) -> Option<Done> {
        let timeout = timeout.unwrap_or(Duration::MAX);
        self.written.take().or_else(|| self.events.recv_timeout(timeout).ok().flatten())
    }

    fn waker(&self) -> Waker {
        self.bell.clone().into()
    }
}
