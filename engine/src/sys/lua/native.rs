//! Calls from Rust into Lua and back. Only here are errors raised, from frames that own nothing.

use std::ffi::{CStr, CString, c_char, c_int};
use std::panic::{self, AssertUnwindSafe};
use std::{mem, ptr};

use super::{Inner, Slot, Stack, ffi};

/// How many instructions run between two ticks.
pub const TICK_INSTRUCTIONS: c_int = 1000;
/// Lua takes a chunk that starts with this for bytecode.
const BYTECODE_MARK: u8 = 0x1b;
/// A native function's upvalues. The first is left to the C function that it may guard.
const NUMBER_UPVALUE: c_int = ffi::lua_upvalueindex(2);
const GUARDED_UPVALUE: c_int = ffi::lua_upvalueindex(3);

/// The value on top of the stack is to be raised as an error.
pub struct Raised;

/// The Rust side of a call into Lua.
pub trait Guest {
    /// Runs a native function on its arguments, and says how many results it has pushed.
    fn call(&mut self, function: usize, stack: &mut Stack<'_>) -> Result<usize, Raised>;

    /// Called every so many instructions. Once it has failed, it is called for each one, so that
    /// the code cannot catch the error and go on.
    fn tick(&mut self, stack: &mut Stack<'_>) -> Result<(), Raised>;
}

/// A function on the call stack.
pub struct Caller {
    /// Its chunk's name, and the short form of that.
    pub source: String,
    pub short_source: String,
    /// The line that it is on, unless it is native.
    pub line: Option<u32>,
    /// What its own caller calls it.
    pub name: String,
}

impl Stack<'_> {
    /// Pushes the function that is [`Guest::call`] with this number.
    pub fn push_native(&mut self, function: usize) {
        self.push_nil();
        self.push_number(function as f64);
        self.release(1);
        // SAFETY: the two upvalues are there.
        unsafe { ffi::lua_pushcclosure(self.state, enter::<false>, 2) }
    }

    /// Replaces the C function on top with one that first lets a native function vet its arguments.
    pub fn guard(&mut self, function: usize) {
        let (state, guarded) = (self.state, self.index(self.top));
        assert!(self.reserve(3) && self.top > self.floor, "the frame has room");
        // SAFETY: there is room, and the closure gets the upvalues that `enter` expects.
        unsafe {
            assert!(ffi::lua_iscfunction(state, guarded) != 0, "a C function is on top");
            if ffi::lua_getupvalue(state, guarded, 1).is_null() {
                ffi::lua_pushnil(state);
            }
            ffi::lua_pushnumber(state, function as f64);
            ffi::lua_pushvalue(state, guarded);
            ffi::lua_pushcclosure(state, enter::<true>, 3);
            ffi::lua_replace(state, guarded);
        }
    }

    /// Compiles source text, never bytecode. Pushes the function, or else the error and is false.
    pub fn compile(&mut self, source: &[u8], name: &[u8]) -> bool {
        if source.first() == Some(&BYTECODE_MARK) {
            return self.compile(&[b" ", source].concat(), name);
        }
        let name = name.split(|byte| *byte == 0).next().unwrap_or_default();
        let name = CString::new(name).unwrap_or_default();
        self.claim();
        self.inner.heap.may_refuse.set(true);
        // SAFETY: there is room, and the parser runs protected.
        let status = unsafe {
            ffi::luaL_loadbuffer(self.state, source.as_ptr().cast(), source.len(), name.as_ptr())
        };
        self.inner.heap.may_refuse.set(false);
        status == ffi::LUA_OK
    }

    /// Calls the function below the top `arguments` values, and leaves one value in their place:
    /// the result, or else, with false, what `handler` made of the error.
    #[inline]
    pub fn call(&mut self, arguments: usize, handler: Slot, mut guest: &mut dyn Guest) -> bool {
        let (inner, state) = (self.inner, self.state);
        assert!(self.floor == 0 && inner.guest.get().is_null(), "calls do not nest");
        self.release(arguments + 1);
        let handler = self.index(handler);
        self.top += 1;
        inner.guest.set((&raw mut guest).cast());
        inner.heap.may_refuse.set(true);
        // SAFETY: the values are there, the call is protected, and `guest` outlives it.
        let status = unsafe { ffi::lua_pcall(state, arguments as c_int, 1, handler) };
        inner.heap.may_refuse.set(false);
        inner.guest.set(ptr::null_mut());
        if let Some(payload) = inner.panic.take() {
            panic::resume_unwind(payload);
        }
        status == ffi::LUA_OK
    }

    /// The function `level` calls up from the running one.
    pub fn caller(&self, level: u8) -> Option<Caller> {
        // SAFETY: zeroes are a valid record, and Lua fills it with C strings or null pointers.
        unsafe {
            let text = |text: *const c_char| match text.is_null() {
                true => "?".into(),
                false => CStr::from_ptr(text).to_string_lossy().into_owned(),
            };
            let mut record: ffi::lua_Debug = mem::zeroed();
            (ffi::lua_getstack(self.state, level.into(), &mut record) != 0).then(|| {
                ffi::lua_getinfo(self.state, c"nSl".as_ptr(), &mut record);
                Caller {
                    source: text(record.source),
                    short_source: text(record.short_src.as_ptr()),
                    line: record.currentline.try_into().ok(),
                    name: text(record.name),
                }
            })
        }
    }
}

/// # Safety
/// `state` is alive.
pub unsafe fn tick_every(state: *mut ffi::lua_State, instructions: c_int) {
    // SAFETY: as required.
    unsafe { ffi::lua_sethook(state, Some(tick), ffi::LUA_MASKCOUNT, instructions) };
}

unsafe extern "C-unwind" fn enter<const GUARDS: bool>(state: *mut ffi::lua_State) -> c_int {
    // SAFETY: Lua calls this with the upvalues that it was made with. When an error is raised,
    // here or in the guarded function, this frame owns nothing.
    unsafe {
        let function = ffi::lua_tonumber(state, NUMBER_UPVALUE) as usize;
        let Ok(results) = with_guest(state, |guest, stack| guest.call(function, stack)) else {
            ffi::lua_error(state)
        };
        match GUARDS.then(|| ffi::lua_tocfunction(state, GUARDED_UPVALUE)).flatten() {
            Some(guarded) => guarded(state),
            None => results as c_int,
        }
    }
}

unsafe extern "C-unwind" fn tick(state: *mut ffi::lua_State, _: *mut ffi::lua_Debug) {
    // SAFETY: a hook may use the stack above its top, and this frame owns nothing.
    unsafe {
        let ticked = with_guest(state, |guest, stack| {
            let top = stack.top;
            guest.tick(stack).map(|()| stack.truncate(top)).map(|()| 0)
        });
        tick_every(state, if ticked.is_ok() { TICK_INSTRUCTIONS } else { 1 });
        if ticked.is_err() {
            ffi::lua_error(state)
        }
    }
}

/// # Safety
/// Lua has called the caller, within [`Stack::call`].
#[inline(always)]
unsafe fn with_guest(
    state: *mut ffi::lua_State,
    run: impl FnOnce(&mut dyn Guest, &mut Stack<'_>) -> Result<usize, Raised>,
) -> Result<usize, Raised> {
    // SAFETY: the user data is the state's `Inner`, and `call` has lent its guest. No native
    // function runs Lua code, so the guest is in use only once.
    let (inner, guest, mut stack) = unsafe {
        let mut inner = ptr::null_mut();
        ffi::lua_getallocf(state, &mut inner);
        let inner = &*inner.cast::<Inner>();
        (inner, &mut **inner.guest.get().cast::<&mut dyn Guest>(), Stack::new(state, inner))
    };
    inner.heap.may_refuse.set(false);
    let result = panic::catch_unwind(AssertUnwindSafe(|| {
        let result = run(guest, &mut stack);
        assert!(*result.as_ref().unwrap_or(&1) <= stack.top, "the results are there");
        result
    }));
    inner.heap.may_refuse.set(true);
    result.unwrap_or_else(|payload| {
        inner.panic.set(Some(payload));
        // SAFETY: Lua keeps a few spare slots above every frame.
        unsafe { ffi::lua_pushnil(state) };
        Err(Raised)
    })
}
