//! Numbered storage that grows one small chunk at a time.

use std::ops::{Index, IndexMut};

use crate::value::allocation::relocate;

const CHUNK_LEN: usize = 32;

/// Items addressed by number. Growing never copies more than one chunk of them.
#[derive(Clone, Default)]
pub(super) struct Arena<T> {
    chunks: Vec<Vec<T>>,
    vacant: Vec<u32>,
    slots: usize,
    /// The slots that the chunks have room for.
    room: usize,
}

impl<T: Default> Arena<T> {
    /// The number of items ever held at once, less those taken by `pop`.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Heap bytes, not counting what the items themselves point to.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.room * size_of::<T>()
            + self.chunks.capacity() * size_of::<Vec<T>>()
            + self.vacant.capacity() * size_of::<u32>()
    }

    /// Stores `item` in a vacant slot, or else in a new last one.
    pub fn add(&mut self, item: T) -> u32 {
        if let Some(id) = self.vacant.pop() {
            self[id] = item;
            return id;
        }
        if self.slots.is_multiple_of(CHUNK_LEN) {
            // Most sets are small, so the first chunk starts small.
            self.chunks.push(Vec::with_capacity(if self.slots == 0 { 1 } else { CHUNK_LEN }));
        }
        let chunk = &mut self.chunks[self.slots / CHUNK_LEN];
        if chunk.len() == chunk.capacity() {
            chunk.reserve_exact(chunk.len().min(CHUNK_LEN - chunk.len()));
        }
        chunk.push(item);
        self.room = self.slots / CHUNK_LEN * CHUNK_LEN + chunk.capacity();
        self.slots += 1;
        (self.slots - 1) as u32
    }

    /// The item with this number, after moving its chunk if it is the first there.
    pub fn relocate(&mut self, id: usize) -> Option<&mut T> {
        let chunk = self.chunks.get_mut(id / CHUNK_LEN)?;
        if id.is_multiple_of(CHUNK_LEN) {
            relocate(chunk);
        }
        chunk.get_mut(id % CHUNK_LEN)
    }

    /// Takes an item out and leaves its slot vacant.
    pub fn take(&mut self, id: u32) -> T {
        self.vacant.push(id);
        std::mem::take(&mut self[id])
    }

    /// Gives up the last slot. With vacant slots about, this is only good for tearing down.
    pub fn pop(&mut self) -> Option<T> {
        let item = self.chunks.last_mut()?.pop();
        self.slots -= 1;
        self.chunks.truncate(self.slots.div_ceil(CHUNK_LEN));
        self.room = self.room.min(self.chunks.len() * CHUNK_LEN);
        item
    }
}

impl<T> Index<u32> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: u32) -> &T {
        &self.chunks[id as usize / CHUNK_LEN][id as usize % CHUNK_LEN]
    }
}

impl<T> IndexMut<u32> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.chunks[id as usize / CHUNK_LEN][id as usize % CHUNK_LEN]
    }
}
