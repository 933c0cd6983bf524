//! The buffers that the kernel picks from when bytes arrive, so that an idle socket holds none.
#![allow(unsafe_code)]

use std::io;
use std::sync::atomic::{AtomicU16, Ordering};

use io_uring::IoUring;
use io_uring::types::BufRingEntry;
use memmap2::{Advice, MmapOptions, MmapRaw};

pub const GROUP: u16 = 0;
pub const BUFFERS: u16 = 256;
/// One cache line more than a power of two, so that the buffers' first lines share no cache set.
const BUFFER_BYTES: usize = 16 * 1024 + 64;

pub struct BufferRing {
    entries: MmapRaw,
    memory: MmapRaw,
    tail: u16,
}

impl BufferRing {
    /// Registers the buffers with `ring`.
    ///
    /// # Safety
    /// `ring` must not be entered after the result is dropped.
    pub unsafe fn register(ring: &IoUring) -> io::Result<Self> {
        let count = usize::from(BUFFERS);
        let entries = private_memory(count * size_of::<BufRingEntry>())?;
        let mut buffers = Self { entries, memory: private_memory(count * BUFFER_BYTES)?, tail: 0 };
        let address = buffers.entries.as_ptr() as u64;
        // SAFETY: the mapping is page-aligned, holds `BUFFERS` entries, and outlives the ring's use.
        unsafe { ring.submitter().register_buf_ring_with_flags(address, BUFFERS, GROUP, 0)? };
        (0..BUFFERS).for_each(|id| buffers.give_back(id));
        Ok(buffers)
    }

    /// Shows `read` the bytes that the kernel put in a buffer, then gives the buffer back.
    ///
    /// # Safety
    /// A completion must have named this buffer and length, and be consumed only once.
    #[inline]
    pub unsafe fn consume(&mut self, id: u16, length: usize, read: impl FnOnce(&[u8])) {
        assert!(id < BUFFERS && length <= BUFFER_BYTES);
        // SAFETY: the range is inside the mapping, and the kernel leaves it alone until given back.
        read(unsafe { std::slice::from_raw_parts(self.address(id), length) });
        self.give_back(id);
    }

    fn address(&self, id: u16) -> *const u8 {
        self.memory.as_ptr().wrapping_add(usize::from(id) * BUFFER_BYTES)
    }

    fn give_back(&mut self, id: u16) {
        let entries = self.entries.as_mut_ptr().cast::<BufRingEntry>();
        // SAFETY: the index is inside the mapping. The kernel reads entries only while this thread
        // is in the ring, and this one is free, as each buffer is in the ring at most once.
        let entry = unsafe { &mut *entries.add(usize::from(self.tail % BUFFERS)) };
        entry.set_addr(self.address(id) as u64);
        entry.set_len(BUFFER_BYTES as u32);
        entry.set_bid(id);
        self.tail = self.tail.wrapping_add(1);
        // SAFETY: the tail is an aligned field of the first entry, which only this thread writes.
        let tail = unsafe { AtomicU16::from_ptr(BufRingEntry::tail(entries).cast_mut()) };
        tail.store(self.tail, Ordering::Release);
    }
}

/// Memory that a snapshot's child does not inherit, so that writing to it copies nothing.
/// Faulted in now, so that no request pays for it.
fn private_memory(bytes: usize) -> io::Result<MmapRaw> {
    let memory = MmapOptions::new().len(bytes).populate().map_anon()?;
    memory.advise(Advice::DontFork)?;
    Ok(memory.into())
}
