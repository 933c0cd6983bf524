//! Memory for a state's objects. Small blocks that the collector frees are kept for the next ones:
//! it frees them in bursts, which would overflow the global allocator's own cache.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr;

use crate::sys::cpu::prefetch_at;

/// Small blocks are multiples of this, which also aligns Lua's objects.
const STEP_BYTES: usize = 16;
const MAX_SMALL_BYTES: usize = 512;
const MAX_SPARE_BYTES: usize = 1 << 20;

/// Spare blocks, in a list for each size. A spare's first word points to the next.
pub struct Blocks {
    firsts: [Cell<*mut u8>; MAX_SMALL_BYTES / STEP_BYTES + 1],
    spare_bytes: Cell<usize>,
}

impl Default for Blocks {
    fn default() -> Self {
        Self { firsts: [const { Cell::new(ptr::null_mut()) }; _], spare_bytes: Cell::new(0) }
    }
}

#[inline]
pub fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, STEP_BYTES).expect("the size is in range").pad_to_align()
}

impl Blocks {
    /// The list for a small block, and the bytes that such a block really has.
    #[inline]
    fn list(&self, bytes: usize) -> Option<(&Cell<*mut u8>, usize)> {
        let steps = bytes.div_ceil(STEP_BYTES);
        self.firsts.get(steps).map(|first| (first, steps * STEP_BYTES))
    }

    /// Null if there is no memory.
    ///
    /// # Safety
    /// `bytes` is not zero.
    #[inline]
    pub unsafe fn take(&self, bytes: usize) -> *mut u8 {
        match self.list(bytes).filter(|(first, _)| !first.get().is_null()) {
            Some((first, bytes)) => {
                self.spare_bytes.set(self.spare_bytes.get() - bytes);
                // SAFETY: `give` wrote the link, and nothing else uses a spare.
                let next = unsafe { first.get().cast::<*mut u8>().read() };
                prefetch_at(next);
                first.replace(next)
            }
            // SAFETY: the size is not zero.
            None => unsafe { alloc::alloc(layout(bytes)) },
        }
    }

    /// # Safety
    /// `block` came from here with this size, and is used no more.
    #[inline]
    pub unsafe fn give(&self, block: *mut u8, bytes: usize) {
        match self.list(bytes).filter(|_| self.spare_bytes.get() < MAX_SPARE_BYTES) {
            Some((first, bytes)) => {
                self.spare_bytes.set(self.spare_bytes.get() + bytes);
                // SAFETY: every block is aligned and has room for a pointer.
                unsafe { block.cast::<*mut u8>().write(first.replace(block)) }
            }
            // SAFETY: it was allocated with this layout.
            None => unsafe { alloc::dealloc(block, layout(bytes)) },
        }
    }

    /// Null if there is no memory, and the old block then stays.
    ///
    /// # Safety
    /// `block` came from here with `old_bytes`, and `new_bytes` is not zero.
    #[inline(never)]
    pub unsafe fn resize(&self, block: *mut u8, old_bytes: usize, new_bytes: usize) -> *mut u8 {
        // SAFETY: the sizes are those of the two blocks, which do not overlap.
        unsafe {
            if new_bytes > MAX_SMALL_BYTES {
                return alloc::realloc(block, layout(old_bytes), layout(new_bytes).size());
            }
            let moved = self.take(new_bytes);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, old_bytes.min(new_bytes));
                self.give(block, old_bytes);
            }
            moved
        }
    }
}

impl Drop for Blocks {
    fn drop(&mut self) {
        for (steps, first) in self.firsts.iter().enumerate() {
            let bytes = steps * STEP_BYTES;
            while !first.get().is_null() {
                // SAFETY: the list holds blocks of this size, which is then not zero.
                unsafe { alloc::dealloc(self.take(bytes), layout(bytes)) }
            }
        }
    }
}
