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
