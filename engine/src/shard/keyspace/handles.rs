//! Numbered places for what items keep outside their slots.
//!
//! The places come in small chunks, lowest first. So the table never doubles, and shrinks again.

use std::collections::BTreeSet;

const CHUNK_LEN: usize = u64::BITS as usize;

struct Chunk<T> {
    /// A bit for each handle in use. Its place is empty while the value is out being changed.
    used: u64,
    places: Option<Box<[Option<T>; CHUNK_LEN]>>,
}

pub struct Handles<T> {
    chunks: Vec<Chunk<T>>,
    /// The chunks that are not full.
    open: BTreeSet<usize>,
    bytes: usize,
}

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self { chunks: Vec::new(), open: BTreeSet::new(), bytes: 0 }
    }
}

impl<T> Handles<T> {
    const CHUNK_BYTES: usize = size_of::<[Option<T>; CHUNK_LEN]>();

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    /// The memory of the places.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Every handle is below this.
    pub fn end(&self) -> usize {
        self.chunks.len() * CHUNK_LEN
    }

    #[inline(always)]
    pub fn get(&self, handle: usize) -> Option<&T> {
        self.chunks.get(handle / CHUNK_LEN)?.places.as_ref()?[handle % CHUNK_LEN].as_ref()
    }

    /// A handle's place, for taking the value out and putting it back.
    #[inline(always)]
    pub fn place(&mut self, handle: usize) -> Option<&mut Option<T>> {
        Some(&mut self.chunks.get_mut(handle / CHUNK_LEN)?.places.as_mut()?[handle % CHUNK_LEN])
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.chunks.iter().filter_map(|chunk| chunk.places.as_deref()).flatten().flatten()
    }

    pub fn insert(&mut self, value: T) -> usize {
        let number = self.open.first().copied().unwrap_or_else(|| {
            self.open.insert(self.chunks.len());
            self.chunks.push(Chunk { used: 0, places: None });
            self.chunks.len() - 1
        });
        let Chunk { used, places } = &mut self.chunks[number];
        let offset = used.trailing_ones() as usize;
        *used |= 1 << offset;
        if *used == u64::MAX {
            self.open.pop_first();
        }
        places.get_or_insert_with(|| {
            self.bytes += Self::CHUNK_BYTES;
            Box::new([const { None }; CHUNK_LEN])
        })[offset] = Some(value);
        number * CHUNK_LEN + offset
    }

    /// Frees a handle, if it is in use, and gives its value unless that is out.
    pub fn remove(&mut self, handle: usize) -> Option<T> {
        let value = self.place(handle)?.take();
        let chunk = &mut self.chunks[handle / CHUNK_LEN];
        if chunk.used == u64::MAX {
            self.open.insert(handle / CHUNK_LEN);
        }
        chunk.used &= !(1 << (handle % CHUNK_LEN));
        if chunk.used == 0 {
            chunk.places = None;
            self.bytes -= Self::CHUNK_BYTES;
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_handles_are_reused_and_empty_chunks_are_freed() {
        let mut handles = Handles::default();
        assert!((0..200).all(|value| handles.insert(value) == value));
        let full_bytes = handles.bytes();
        assert!((64..128).chain([3]).all(|handle| handles.remove(handle) == Some(handle)));
        assert_eq!((handles.bytes(), handles.remove(3)), (full_bytes / 4 * 3, None));
        assert_eq!([7, 8].map(|value| handles.insert(value)), [3, 64]);
        assert_eq!((handles.get(64), handles.iter().count()), (Some(&8), 137));
        (0..handles.end()).for_each(|handle| _ = handles.remove(handle));
        assert!(handles.is_empty());
    }
}
