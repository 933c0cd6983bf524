//! A simulated file's bytes: what readers see, and what a power cut would leave.

use rand::Rng;
use rand::rngs::SmallRng;

/// Far smaller than a real sector, so that even short frames tear.
const SECTOR_BYTES: usize = 24;

#[derive(Clone)]
enum Change {
    Write { offset: usize, bytes: Vec<u8> },
    Truncate(usize),
}

#[derive(Clone, Default)]
pub(super) struct Contents {
    pub visible: Vec<u8>,
    durable: Vec<u8>,
    unsynced: Vec<Change>,
}

impl Contents {
    pub fn write(&mut self, bytes: &[u8], offset: usize) {
        put(&mut self.visible, bytes, offset);
        self.unsynced.push(Change::Write { offset, bytes: bytes.to_vec() });
    }

    pub fn truncate(&mut self, length: usize) {
        self.visible.resize(length, 0);
        self.unsynced.push(Change::Truncate(length));
    }

    pub fn sync(&mut self) {
        for change in self.unsynced.drain(..) {
            match change {
                Change::Write { offset, bytes } => put(&mut self.durable, &bytes, offset),
                Change::Truncate(length) => self.durable.resize(length, 0),
            }
        }
    }

    /// Lets chance decide which unsynced sectors reach the medium. The rest never will.
    pub fn drop_unsynced(&mut self, rng: &mut SmallRng) {
        let survival = [0.0, 0.5, 0.9, 1.0][rng.random_range(0..4)];
        for change in self.unsynced.drain(..) {
            match change {
                Change::Write { offset, bytes } => {
                    let is_whole = rng.random_bool(survival);
                    for (index, sector) in bytes.chunks(SECTOR_BYTES).enumerate() {
                        if is_whole || rng.random_bool(survival) {
                            put(&mut self.durable, sector, offset + index * SECTOR_BYTES);
                        }
                    }
                }
                Change::Truncate(length) if rng.random() => self.durable.resize(length, 0),
                Change::Truncate(_) => {}
            }
        }
    }

    pub fn cut_power(&mut self, rng: &mut SmallRng) {
        self.drop_unsynced(rng);
        // A file's length can reach the medium before its bytes.
        if self.durable.len() < self.visible.len() && rng.random() {
            self.durable.resize(self.visible.len(), 0);
        }
        self.visible.clone_from(&self.durable);
    }
}

fn put(file: &mut Vec<u8>, bytes: &[u8], offset: usize) {
    let end = offset + bytes.len();
    file.resize(file.len().max(end), 0);
    file[offset..end].copy_from_slice(bytes);
}
