//! Spare buffers, so that a busy connection allocates nothing and an idle one holds nothing.

const MAX_SPARES: usize = 128;
const MAX_SPARE_BYTES: usize = 64 * 1024;

/// One thread's spare buffers.
#[derive(Default)]
pub struct Pool(Vec<Vec<u8>>);

impl Pool {
    /// Appends to `buffer`, in a spare's memory if it has none.
    #[inline]
    pub fn append(&mut self, buffer: &mut Vec<u8>, bytes: &[u8]) {
        if buffer.capacity() == 0 {
            *buffer = self.0.pop().unwrap_or_default();
        }
        buffer.extend_from_slice(bytes);
    }

    /// Empties `buffer` and takes its memory.
    #[inline]
    pub fn reclaim(&mut self, buffer: &mut Vec<u8>) {
        let mut spare = std::mem::take(buffer);
        if (1..=MAX_SPARE_BYTES).contains(&spare.capacity()) && self.0.len() < MAX_SPARES {
            spare.clear();
            self.0.push(spare);
        }
    }
}

/// Bytes that are added at the back and taken from the front.
#[derive(Default)]
pub struct Queue {
    bytes: Vec<u8>,
    start: usize,
}

impl Queue {
    /// What it holds.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// How many bytes it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() - self.start
    }

    /// Whether it holds nothing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Adds bytes at the back.
    #[inline]
    pub fn push(&mut self, bytes: &[u8], pool: &mut Pool) {
        if bytes.is_empty() {
            return;
        }
        // Moving no more than was taken keeps the cost of a byte constant.
        if self.start > self.len() {
            self.bytes.drain(..std::mem::take(&mut self.start));
        }
        pool.append(&mut self.bytes, bytes);
    }

    /// Drops bytes from the front.
    #[inline]
    pub fn advance(&mut self, count: usize, pool: &mut Pool) {
        self.start += count;
        if self.start >= self.bytes.len() {
            self.clear(pool);
        }
    }

    /// Drops everything.
    #[inline]
    pub fn clear(&mut self, pool: &mut Pool) {
        self.start = 0;
        pool.reclaim(&mut self.bytes);
    }
}
