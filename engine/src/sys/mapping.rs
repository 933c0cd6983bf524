//! Anonymous memory, aligned for huge pages.
#![allow(unsafe_code)]

use std::alloc::{Layout, handle_alloc_error};
use std::ops::Range;
use std::ptr::{self, NonNull};

/// The size of a huge page, and the unit in which memory goes back to the kernel.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// `MADV_COLLAPSE`, which `libc` does not name on every target.
const MADV_COLLAPSE: i32 = 25;

/// Hints that leave the bytes of this process as they are.
#[derive(Clone, Copy, Debug)]
#[repr(i32)]
pub enum Advice {
    /// Back the range with huge pages.
    HugePages = libc::MADV_HUGEPAGE,
    /// Back the range with small pages, each when it is first touched.
    SmallPages = libc::MADV_NOHUGEPAGE,
    /// Leave the range out of forked children.
    NotInChildren = libc::MADV_DONTFORK,
    /// Fault the range in now.
    Populate = libc::MADV_POPULATE_WRITE,
    /// Rejoin huge pages that were split.
    Collapse = MADV_COLLAPSE,
}

/// Reserved address space that reads as zeros and takes memory once written.
#[derive(Debug)]
pub struct Mapping {
    reserved: NonNull<u8>,
    bytes: usize,
}

// SAFETY: it hands out only raw pointers, and the kernel serialises the calls made on it.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Reserves `bytes`. Fails as the global allocator does.
    pub fn new(bytes: usize) -> Self {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let lazily = if cfg!(miri) { 0 } else { libc::MAP_NORESERVE };
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | lazily;
        // SAFETY: a fresh anonymous mapping at an address of the kernel's choice aliases nothing.
        let reserved = unsafe {
            libc::mmap(ptr::null_mut(), bytes + HUGE_PAGE_BYTES, protection, flags, -1, 0)
        };
        match NonNull::new(reserved.cast()).filter(|_| reserved != libc::MAP_FAILED) {
            Some(reserved) => Self { reserved, bytes },
            None => handle_alloc_error(Layout::new::<[u8; HUGE_PAGE_BYTES]>()),
        }
    }

    /// The address of the byte at `offset`. Offset zero is aligned to a huge page.
    pub fn at(&self, offset: usize) -> NonNull<u8> {
        assert!(offset < self.bytes);
        let address = self.reserved.addr().get();
        let padding = address.next_multiple_of(HUGE_PAGE_BYTES) - address;
        // SAFETY: the reservation is one huge page longer than `bytes`, which covers the padding.
        unsafe { self.reserved.add(padding + offset) }
    }

    /// Gives a hint. A kernel that does not know it loses speed and nothing else.
    pub fn advise(&self, range: Range<usize>, advice: Advice) {
        // SAFETY: no `Advice` changes what this process reads.
        unsafe { self.madvise(range, advice as i32) }
    }

    /// Gives the range's memory back to the kernel.
    ///
    /// # Safety
    /// Nothing may refer to the range, whose bytes become zeros.
    pub unsafe fn discard(&self, range: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { self.madvise(range, libc::MADV_DONTNEED) }
    }

    unsafe fn madvise(&self, range: Range<usize>, advice: i32) {
        assert!(range.end <= self.bytes);
        if !cfg!(miri) {
            // SAFETY: the range lies in this mapping, and the caller answers for the advice.
            unsafe { libc::madvise(self.at(range.start).as_ptr().cast(), range.len(), advice) };
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that `new` mapped, and pointers into it do not outlive it.
        unsafe { libc::munmap(self.reserved.as_ptr().cast(), self.bytes + HUGE_PAGE_BYTES) };
    }
}
