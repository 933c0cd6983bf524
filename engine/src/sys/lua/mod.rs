//! A safe, thin layer over Lua 5.1's C interface.
//!
//! Lua reports errors with `longjmp`, which must not cross Rust code that owns anything. Instead
//! of paying for a protected call around each operation, this layer removes every cause of an
//! error while Rust runs: the allocator does not refuse then, access to tables is raw, operands
//! are checked first, and no object has a finalizer. Errors are raised only in [`native`].
#![allow(unsafe_code)]

mod blocks;
mod heap;
mod native;
mod stack;
mod tables;

use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::ptr::{self, NonNull};

use mlua_sys as ffi;
use smallvec::SmallVec;

use heap::Heap;
pub use native::{Guest, Raised};
pub use stack::{Slot, Stack, Value};
pub use tables::Kept;

/// What the callbacks of one state share. The allocator's user data points to it.
struct Inner {
    heap: Heap,
    /// Points to the `&mut dyn Guest` of the protected call in progress.
    guest: Cell<*mut ()>,
    /// A guest's panic, on its way around the C frames.
    panic: Cell<Option<Box<dyn Any + Send>>>,
}

/// A Lua state with the base, table, string, math and os libraries.
///
/// Its owner must take `newproxy` away before it runs foreign code, since that makes finalizers,
/// and the loaders, since they accept bytecode.
pub struct Vm {
    state: NonNull<ffi::lua_State>,
    inner: NonNull<Inner>,
}

// SAFETY: a state has no tie to a thread, and is reached only through `&mut self`.
unsafe impl Send for Vm {}

impl Vm {
    pub fn new() -> Self {
        let inner = Inner { heap: Heap::default(), guest: Cell::default(), panic: Cell::new(None) };
        let inner = NonNull::from(Box::leak(Box::new(inner)));
        // SAFETY: `inner` outlives the state, and opening a library fails only for lack of memory.
        let state = unsafe {
            let state = ffi::lua_newstate(heap::reallocate, inner.as_ptr().cast());
            let state = NonNull::new(state).expect("the allocator does not refuse");
            for open in [
                ffi::luaopen_base,
                ffi::luaopen_table,
                ffi::luaopen_string,
                ffi::luaopen_math,
                ffi::luaopen_os,
            ] {
                ffi::lua_pushcfunction(state.as_ptr(), open);
                ffi::lua_call(state.as_ptr(), 0, 0);
            }
            native::tick_every(state.as_ptr(), native::TICK_INSTRUCTIONS);
            state
        };
        Self { state, inner }
    }

    /// The bottom frame of its stack, whose values last between uses.
    #[inline]
    pub fn stack(&mut self) -> Stack<'_> {
        // SAFETY: both live as long as `self`, which is borrowed exclusively.
        unsafe { Stack::new(self.state.as_ptr(), self.inner.as_ref()) }
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        // SAFETY: nothing uses the state afterwards, and `inner` came from a box.
        unsafe {
            ffi::lua_close(self.state.as_ptr());
            drop(Box::from_raw(self.inner.as_ptr()));
        }
    }
}

/// Appends a number as C's `%.*g` prints it, which is how Lua does.
pub fn write_number(number: f64, digits: u8, out: &mut Vec<u8>) {
    let whole = number as i64;
    if (whole as f64).to_bits() == number.to_bits()
        && whole.unsigned_abs() < 10_u64.saturating_pow(digits.into())
    {
        return out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
    }
    let (mut text, digits) = ([0_u8; 32], c_int::from(digits));
    // SAFETY: the arguments match the format, and the buffer's size is given.
    unsafe {
        libc::snprintf(text.as_mut_ptr().cast(), text.len(), c"%.*g".as_ptr(), digits, number)
    };
    out.extend_from_slice(CStr::from_bytes_until_nul(&text).unwrap_or_default().to_bytes());
}

/// The number that `text` starts with, as C's `strtod` reads it, and how many bytes it takes.
pub fn read_number(text: &[u8]) -> Option<(f64, usize)> {
    let may_belong = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let word: SmallVec<[u8; 32]> =
        text.iter().take_while(may_belong).chain(&[0]).copied().collect();
    let (start, mut end) = (word.as_ptr().cast(), ptr::null_mut());
    // SAFETY: the word ends in a zero.
    let number = unsafe { libc::strtod(start, &mut end) };
    Some((number, end.addr() - start.addr())).filter(|(_, bytes)| *bytes > 0)
}
