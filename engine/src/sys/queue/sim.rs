//! A seeded queue that never blocks, and finishes its operations late and in any order.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::{Done, Queue};
use crate::sys::disk::File;

pub struct SimQueue {
    rng: SmallRng,
    write: Option<(Arc<dyn File>, Vec<u8>, u64)>,
    sync: Option<Done>,
}

impl SimQueue {
    pub fn new(seed: u64) -> Self {
        Self { rng: SmallRng::seed_from_u64(seed), write: None, sync: None }
    }
}

impl Queue for SimQueue {
    fn write(&mut self, file: Arc<dyn File>, bytes: Vec<u8>, offset: u64) {
        assert!(self.write.replace((file, bytes, offset)).is_none(), "one write at a time");
    }

    /// Syncs at once and tells later, so that the sync covers as little as it may.
    fn sync(&mut self, file: Arc<dyn File>) {
        assert!(self.sync.replace(Done::Sync(file.sync())).is_none(), "one sync at a time");
    }

    fn wait(&mut self, _: Option<Duration>) -> Option<Done> {
        match self.rng.random_range(0..8) {
            0..5 => self.write.take().map(|(file, bytes, offset)| {
                let result = file.write_at(&bytes, offset);
                Done::Write(bytes, result)
            }),
            5..7 => self.sync.take(),
            _ => None,
        }
    }

    fn waker(&self) -> Waker {
        Waker::noop().clone()
    }
}
