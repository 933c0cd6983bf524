//! Raw access to tables, and the registry.

use std::ffi::c_int;
use std::mem;

use super::{Slot, Stack, Value, ffi};

/// No table is made with room for more; it grows instead.
const MAX_PRESIZE: usize = 1 << 20;

/// A value that the registry keeps alive.
#[derive(Clone, Copy, Debug)]
pub struct Kept(c_int);

impl Stack<'_> {
    #[inline]
    fn table(&self, slot: Slot) -> c_int {
        assert!(self.kind(slot) == ffi::LUA_TTABLE, "the slot holds a table");
        slot as c_int
    }

    /// Lua fails if a table loses the key that its walk stands on.
    #[inline]
    fn table_to_change(&self, slot: Slot) -> c_int {
        assert!(self.floor == 0, "no table is being walked");
        self.table(slot)
    }

    /// Pushes a table with room for so many items and fields.
    #[inline]
    pub fn push_table(&mut self, items: usize, fields: usize) -> Slot {
        let slot = self.claim();
        let [items, fields] = [items, fields].map(|count| count.min(MAX_PRESIZE) as c_int);
        // SAFETY: there is room.
        unsafe { ffi::lua_createtable(self.state, items, fields) };
        slot
    }

    pub fn push_globals(&mut self) -> Slot {
        let slot = self.claim();
        // SAFETY: there is room.
        unsafe { ffi::lua_pushvalue(self.state, ffi::LUA_GLOBALSINDEX) };
        slot
    }

    /// Lua's `#`.
    #[inline]
    pub fn length(&self, table: Slot) -> usize {
        // SAFETY: it is a table.
        unsafe { ffi::lua_objlen(self.state, self.table(table)) }
    }

    /// Pushes `table[position]`.
    #[inline]
    pub fn push_item(&mut self, table: Slot, position: c_int) -> Slot {
        let (table, slot) = (self.table(table), self.claim());
        // SAFETY: it is a table, and there is room.
        unsafe { ffi::lua_rawgeti_(self.state, table, position) };
        slot
    }

    /// Replaces the key on top with its value in `table`.
    #[inline]
    pub fn look_up(&mut self, table: Slot) -> Slot {
        self.release(1);
        let (table, slot) = (self.table(table), self.claim());
        // SAFETY: it is a table, and a key lies above it.
        unsafe { ffi::lua_rawget_(self.state, table) };
        slot
    }

    /// Pushes `table[name]`.
    pub fn push_field(&mut self, table: Slot, name: &str) -> Slot {
        self.push_string(name);
        self.look_up(table)
    }

    /// Pops a value into `table[position]`.
    #[inline]
    pub fn set_item(&mut self, table: Slot, position: usize) {
        let position = c_int::try_from(position).expect("the memory limit bounds a table");
        self.release(1);
        // SAFETY: it is a table, and a value lies above it.
        unsafe { ffi::lua_rawseti_(self.state, self.table_to_change(table), position) }
    }

    /// Whether a slot's value can be a key: all but nil and NaN can.
    #[inline]
    pub fn is_key(&self, slot: Slot) -> bool {
        match self.kind(slot) {
            ffi::LUA_TNUMBER => !matches!(self.get(slot), Value::Number(number) if number.is_nan()),
            kind => kind > ffi::LUA_TNIL,
        }
    }

    /// Pops a key and, above it, a value into `table`.
    #[inline]
    pub fn set(&mut self, table: Slot) {
        assert!(self.is_key(self.top - 1), "the key is valid");
        self.release(2);
        // SAFETY: it is a table, and a valid key and a value lie above it.
        unsafe { ffi::lua_rawset(self.state, self.table_to_change(table)) }
    }

    /// Sets `table[name]` to the value that `push` pushes.
    #[inline]
    pub fn set_field(&mut self, table: Slot, name: &str, push: impl FnOnce(&mut Self)) {
        self.push_string(name);
        push(self);
        self.set(table);
    }

    /// Pushes a value's metatable, if it has one.
    #[inline]
    pub fn push_metatable(&mut self, slot: Slot) -> Option<Slot> {
        let (index, pushed) = (self.index(slot), self.claim());
        // SAFETY: the index is valid, and there is room.
        let found = unsafe { ffi::lua_getmetatable(self.state, index) } != 0;
        self.top -= usize::from(!found);
        found.then_some(pushed)
    }

    /// Pops a table, and makes it the metatable of `table`.
    pub fn set_metatable(&mut self, table: Slot) {
        self.table(self.top);
        self.release(1);
        // SAFETY: both are tables.
        unsafe { ffi::lua_setmetatable(self.state, self.table(table)) };
    }

    /// Visits each entry, with the slot of its key. Its value lies just above that.
    #[inline]
    pub fn for_each<E>(
        &mut self,
        table: Slot,
        mut visit: impl FnMut(&mut Self, Slot) -> Result<(), E>,
    ) -> Result<(), E> {
        let table = self.table(table);
        assert!(self.reserve(2), "the frame has room");
        self.push_nil();
        let key = self.top;
        let floor = mem::replace(&mut self.floor, key);
        // SAFETY: it is a table, there is room, and the floor keeps it and the key as they are.
        while unsafe { ffi::lua_next(self.state, table) } != 0 {
            self.top += 1;
            let visited = visit(self, key);
            self.truncate(key);
            if visited.is_err() {
                self.floor = floor;
                self.pop();
                return visited;
            }
        }
        (self.floor, self.top) = (floor, key - 1);
        Ok(())
    }

    /// Pushes a new table with the entries of `table`.
    pub fn push_shallow_copy(&mut self, table: Slot) {
        let (table, copy) = (self.table(table), self.push_table(0, 0) as c_int);
        assert!(self.reserve(3), "the frame has room");
        // SAFETY: both are tables, the walked one does not change, and there is room.
        unsafe {
            ffi::lua_pushnil(self.state);
            while ffi::lua_next(self.state, table) != 0 {
                ffi::lua_pushvalue(self.state, -2);
                ffi::lua_insert(self.state, -2);
                ffi::lua_rawset(self.state, copy);
            }
        }
    }

    /// Pops a value into the registry.
    pub fn keep(&mut self) -> Kept {
        assert!(self.reserve(2), "the frame has room");
        self.release(1);
        // SAFETY: there is a value, and room to work in.
        Kept(unsafe { ffi::luaL_ref(self.state, ffi::LUA_REGISTRYINDEX) })
    }

    #[inline]
    pub fn push_kept(&mut self, kept: Kept) {
        self.claim();
        // SAFETY: the registry is a table, and there is room.
        unsafe { ffi::lua_rawgeti_(self.state, ffi::LUA_REGISTRYINDEX, kept.0) }
    }

    pub fn discard(&mut self, kept: Kept) {
        assert!(self.reserve(2), "the frame has room");
        // SAFETY: the registry is a table, and there is room to work in.
        unsafe { ffi::luaL_unref(self.state, ffi::LUA_REGISTRYINDEX, kept.0) }
    }
}
