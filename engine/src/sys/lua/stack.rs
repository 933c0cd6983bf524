//! One frame of a state's stack: reading and pushing values.

use std::ffi::{CStr, c_int};
use std::{ptr, slice};

use super::{Inner, ffi};

/// A position in a frame, from 1. Whatever lies above the top reads as nil.
pub type Slot = usize;

/// Lua's `LUAI_MAXCSTACK`.
const MAX_SLOTS: usize = 8000;

/// What a slot holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Nil,
    Bool(bool),
    Number(f64),
    String(&'a [u8]),
    Table,
    Function,
    /// The one light userdata, which stands for JSON's null.
    Null,
    Thread,
}

/// One frame. Using a slot as a table when it is none, or overflowing the frame, panics.
pub struct Stack<'a> {
    pub(super) state: *mut ffi::lua_State,
    pub(super) inner: &'a Inner,
    pub(super) top: Slot,
    /// The slots that are known to exist.
    room: Slot,
    /// The key of the table that is being walked, or zero. Slots up to it must not change.
    pub(super) floor: Slot,
}

impl<'a> Stack<'a> {
    /// # Safety
    /// `state` is in a C frame or at rest, belongs to `inner`, and is not used otherwise meanwhile.
    #[inline]
    pub(super) unsafe fn new(state: *mut ffi::lua_State, inner: &'a Inner) -> Self {
        // SAFETY: the caller vouches for the state.
        let top = unsafe { ffi::lua_gettop(state) } as Slot;
        Self { state, inner, top, room: top, floor: 0 }
    }

    /// The highest slot in use.
    #[inline]
    pub fn top(&self) -> Slot {
        self.top
    }

    /// Makes room for `more` values. False if a frame cannot hold that many.
    #[inline]
    pub fn reserve(&mut self, more: usize) -> bool {
        self.top.saturating_add(more) <= self.room || self.grow(more)
    }

    fn grow(&mut self, more: usize) -> bool {
        if more > MAX_SLOTS.saturating_sub(self.top) {
            return false;
        }
        let more = more.max(16).min(MAX_SLOTS - self.top);
        // SAFETY: it only allocates.
        let grown = unsafe { ffi::lua_checkstack(self.state, more as c_int) } != 0;
        self.room = if grown { self.top + more } else { self.room };
        grown
    }

    /// Accounts for a value that is about to be pushed, and returns its slot.
    #[inline]
    pub(super) fn claim(&mut self) -> Slot {
        assert!(self.reserve(1), "the frame has room");
        self.top += 1;
        self.top
    }

    /// Accounts for values that are about to be popped.
    #[inline]
    pub(super) fn release(&mut self, values: usize) {
        assert!(self.top >= self.floor + values, "the values are there");
        self.top -= values;
    }

    #[inline]
    pub(super) fn index(&self, slot: Slot) -> c_int {
        assert!((1..=self.top).contains(&slot), "the slot is in use");
        slot as c_int
    }

    #[inline]
    pub(super) fn kind(&self, slot: Slot) -> c_int {
        if slot > self.top {
            return ffi::LUA_TNONE;
        }
        // SAFETY: the index is valid.
        unsafe { ffi::lua_type(self.state, self.index(slot)) }
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Value<'_> {
        let (state, index) = (self.state, slot as c_int);
        // SAFETY: each value is read as its type. A string stays put while it is on the stack,
        // and taking it off needs `&mut self`.
        unsafe {
            match self.kind(slot) {
                ffi::LUA_TSTRING => {
                    let mut length = 0;
                    let bytes = ffi::lua_tolstring(state, index, &mut length);
                    Value::String(slice::from_raw_parts(bytes.cast(), length))
                }
                ffi::LUA_TNUMBER => Value::Number(ffi::lua_tonumber(state, index)),
                ffi::LUA_TBOOLEAN => Value::Bool(ffi::lua_toboolean(state, index) != 0),
                ffi::LUA_TTABLE => Value::Table,
                ffi::LUA_TFUNCTION => Value::Function,
                ffi::LUA_TLIGHTUSERDATA => Value::Null,
                ffi::LUA_TTHREAD => Value::Thread,
                _ => Value::Nil,
            }
        }
    }

    /// A number, or a string that Lua reads as one.
    #[inline]
    pub fn number(&self, slot: Slot) -> Option<f64> {
        let index = (slot <= self.top).then(|| self.index(slot))?;
        // SAFETY: the index is valid, and the value is not changed.
        unsafe {
            let number = ffi::lua_tonumber(self.state, index);
            (number != 0.0 || ffi::lua_isnumber(self.state, index) != 0).then_some(number)
        }
    }

    /// Lua's name for the type in a slot.
    pub fn type_name(&self, slot: Slot) -> &'static str {
        // SAFETY: the names are static C strings.
        let name = unsafe { CStr::from_ptr(ffi::lua_typename(self.state, self.kind(slot))) };
        name.to_str().unwrap_or_default()
    }

    #[inline]
    pub fn push_nil(&mut self) {
        self.claim();
        // SAFETY: there is room.
        unsafe { ffi::lua_pushnil(self.state) }
    }

    #[inline]
    pub fn push_null(&mut self) {
        self.claim();
        // SAFETY: there is room.
        unsafe { ffi::lua_pushlightuserdata(self.state, ptr::null_mut()) }
    }

    #[inline]
    pub fn push_bool(&mut self, truth: bool) {
        self.claim();
        // SAFETY: there is room.
        unsafe { ffi::lua_pushboolean(self.state, truth.into()) }
    }

    #[inline]
    pub fn push_number(&mut self, number: f64) {
        self.claim();
        // SAFETY: there is room.
        unsafe { ffi::lua_pushnumber(self.state, number) }
    }

    #[inline]
    pub fn push_string(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.claim();
        // SAFETY: there is room, and Lua copies the bytes.
        unsafe { ffi::lua_pushlstring_(self.state, bytes.as_ptr().cast(), bytes.len()) }
    }

    /// Pushes what `slot` holds once more.
    #[inline]
    pub fn push_again(&mut self, slot: Slot) {
        let index = self.index(slot);
        self.claim();
        // SAFETY: there is room, and the index is valid.
        unsafe { ffi::lua_pushvalue(self.state, index) }
    }

    /// Moves the top value into a lower slot.
    pub fn pop_into(&mut self, slot: Slot) {
        assert!(slot > self.floor, "the slot may change");
        self.release(1);
        // SAFETY: the index is valid.
        unsafe { ffi::lua_replace(self.state, self.index(slot)) }
    }

    /// Drops all that lies above `top`.
    #[inline]
    pub fn truncate(&mut self, top: Slot) {
        self.release(self.top.saturating_sub(top));
        // SAFETY: the frame only shrinks.
        unsafe { ffi::lua_settop(self.state, self.top as c_int) }
    }

    #[inline]
    pub fn pop(&mut self) {
        self.truncate(self.top - 1);
    }

    /// The memory that the state takes, garbage included.
    #[inline]
    pub fn used_bytes(&self) -> usize {
        self.inner.heap.used_bytes.get()
    }

    /// Past this much, Lua code gets errors. Rust code must ask.
    #[inline]
    pub fn limit_bytes(&self) -> usize {
        self.inner.heap.limit_bytes.get()
    }

    #[inline]
    pub fn set_limit_bytes(&mut self, limit_bytes: usize) {
        self.inner.heap.limit_bytes.set(limit_bytes);
    }

    pub fn collect_garbage(&mut self) {
        // The collector may take spare slots away.
        self.room = self.top;
        // SAFETY: no object has a finalizer.
        unsafe { ffi::lua_gc(self.state, ffi::LUA_GCCOLLECT, 0) };
    }
}
