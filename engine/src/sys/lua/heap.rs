//! A state's allocator, and its limit.

use std::alloc;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;

use super::Inner;
use super::blocks::{Blocks, layout};

#[derive(Default)]
pub struct Heap {
    pub used_bytes: Cell<usize>,
    pub limit_bytes: Cell<usize>,
    /// Whether Lua code is running, so that an allocation may be refused.
    pub may_refuse: Cell<bool>,
    blocks: Blocks,
}

/// Lua's `lua_Alloc`.
pub unsafe extern "C" fn reallocate(
    inner: *mut c_void,
    block: *mut c_void,
    old_bytes: usize,
    new_bytes: usize,
) -> *mut c_void {
    // SAFETY: the state was made with this pointer, which outlives it.
    let heap = unsafe { &(*inner.cast::<Inner>()).heap };
    let used_bytes = (heap.used_bytes.get() - old_bytes).saturating_add(new_bytes);
    if new_bytes > old_bytes && used_bytes > heap.limit_bytes.get() && heap.may_refuse.get() {
        return ptr::null_mut();
    }
    heap.used_bytes.set(used_bytes);
    // SAFETY: Lua passes a block of ours with its size, or null with zero.
    let moved = unsafe {
        match (old_bytes, new_bytes) {
            (0, 0) => return ptr::null_mut(),
            (0, _) => heap.blocks.take(new_bytes),
            (_, 0) => {
                heap.blocks.give(block.cast(), old_bytes);
                return ptr::null_mut();
            }
            _ => heap.blocks.resize(block.cast(), old_bytes, new_bytes),
        }
    };
    if moved.is_null() {
        if !heap.may_refuse.get() {
            alloc::handle_alloc_error(layout(new_bytes));
        }
        heap.used_bytes.set(used_bytes - new_bytes + old_bytes);
    }
    moved.cast()
}
