//! The large form of a list: chunks, grouped in pages.
//!
//! Two levels keep every directory short, so that none takes long to grow or to search by index.

use std::collections::VecDeque;
use std::ops::Range;

use super::chunk::{CHUNK_BYTES, Chunk};
use crate::value::framed::{self, End, Frames};

/// Few in tests, so that short lists have many pages.
const PAGE_CHUNKS: usize = if cfg!(test) { 4 } else { 128 };
/// A list of fewer bytes than this grows by less than a chunk at a time.
const SHORT_BYTES: usize = 8 * CHUNK_BYTES;

/// A list that has outgrown its slab item. No page or chunk of it is empty.
#[derive(Clone, Debug, Default)]
pub struct List {
    pages: VecDeque<Page>,
    len: usize,
    chunk_bytes: usize,
}

#[derive(Clone, Debug)]
struct Page {
    chunks: VecDeque<Chunk>,
    len: usize,
}

/// Names one chunk.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    page: usize,
    chunk: usize,
}

impl List {
    pub(super) fn from_frames(frames: Frames<'_>, len: usize) -> Self {
        let mut list = Self::default();
        if len > 0 {
            list.push_chunk(End::Right, Chunk::new(frames, len, End::Right, 0));
        }
        list
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.pages.capacity() * size_of::<Page>() + self.chunk_bytes
    }

    /// The chunk that holds the element at `index`, and the element's index within it.
    #[inline]
    pub(super) fn find(&self, index: usize) -> (Place, usize) {
        let (page, index) = search(&self.pages, self.len, index, |page| page.len);
        let Page { chunks, len } = &self.pages[page];
        let (chunk, index) = search(chunks, *len, index, Chunk::len);
        (Place { page, chunk }, index)
    }

    #[inline]
    pub(super) fn chunk(&self, place: Place) -> &Chunk {
        &self.pages[place.page].chunks[place.chunk]
    }

    /// The chunk after `place`, for a walk that started at `end`.
    pub(super) fn after(&self, place: Place, end: End) -> Option<Place> {
        let step = if end == End::Left { 1 } else { -1 };
        let chunk = place.chunk.wrapping_add_signed(step);
        if chunk < self.pages[place.page].chunks.len() {
            return Some(Place { chunk, ..place });
        }
        let page = place.page.wrapping_add_signed(step);
        Some(Place { page, chunk: end.index(0, self.pages.get(page)?.chunks.len()) })
    }

    #[inline]
    pub(super) fn push(&mut self, end: End, element: &[u8]) {
        loop {
            if let Some(page) = edge(&mut self.pages, end)
                && edge(&mut page.chunks, end).is_some_and(|chunk| chunk.try_push(end, element))
            {
                page.len += 1;
                self.len += 1;
                return;
            }
            self.make_room(end, framed::frame_bytes(element.len()));
        }
    }

    #[cold]
    fn make_room(&mut self, end: End, frame_bytes: usize) {
        if let Some(chunk) = edge(&mut self.pages, end).and_then(|page| edge(&mut page.chunks, end))
        {
            self.chunk_bytes -= chunk.heap_bytes();
            let grew = chunk.try_grow(end, frame_bytes);
            if !grew {
                chunk.shrink();
            }
            self.chunk_bytes += chunk.heap_bytes();
            if grew {
                return;
            }
        }
        let target_bytes = CHUNK_BYTES / if self.chunk_bytes < SHORT_BYTES { 8 } else { 1 };
        // Elements tend to be alike, so a whole number of these wastes least.
        let room_bytes = (target_bytes / frame_bytes).max(1) * frame_bytes;
        self.push_chunk(end, Chunk::new(Frames::default(), 0, end, room_bytes));
    }

    fn push_chunk(&mut self, end: End, chunk: Chunk) {
        self.len += chunk.len();
        self.chunk_bytes += chunk.heap_bytes();
        match edge(&mut self.pages, end) {
            Some(page) if page.chunks.len() < PAGE_CHUNKS => {
                page.len += chunk.len();
                push(&mut page.chunks, end, chunk);
            }
            _ => push(&mut self.pages, end, Page { len: chunk.len(), chunks: [chunk].into() }),
        }
    }

    /// Drops `count` elements at `end`.
    #[inline]
    pub(super) fn trim(&mut self, end: End, mut count: usize) {
        self.len -= count;
        while count > 0
            && let Some(page) = edge(&mut self.pages, end)
            && let Some(chunk) = edge(&mut page.chunks, end)
        {
            if count < chunk.len() {
                page.len -= count;
                return chunk.trim(end, count);
            }
            count -= chunk.len();
            page.len -= chunk.len();
            self.chunk_bytes -= chunk.heap_bytes();
            pop(&mut page.chunks, end);
            if page.len == 0 {
                pop(&mut self.pages, end);
            }
        }
    }

    /// Moves out the whole pages among the `count` elements at `end`, without freeing them.
    pub(super) fn detach(&mut self, end: End, count: usize) -> Self {
        let mut cut = Self::default();
        while edge(&mut self.pages, end).is_some_and(|page| cut.len + page.len <= count)
            && let Some(page) = pop(&mut self.pages, end)
        {
            cut.len += page.len;
            cut.chunk_bytes += page.chunk_bytes();
            push(&mut cut.pages, end.opposite(), page);
        }
        self.len -= cut.len;
        self.chunk_bytes -= cut.chunk_bytes;
        cut
    }

    /// Frees about `budget_bytes` from the tail. True if nothing is left.
    pub(super) fn shed_bytes(&mut self, budget_bytes: usize) -> bool {
        let target_bytes = self.chunk_bytes.saturating_sub(budget_bytes);
        while self.chunk_bytes > target_bytes {
            let last = self.pages.back().and_then(|page| page.chunks.back());
            self.trim(End::Right, last.map_or(0, Chunk::len));
        }
        self.len == 0
    }

    /// Puts `element` before the one at `indices.start`, or in its place if `indices` holds it.
    pub(super) fn replace(&mut self, indices: Range<usize>, element: &[u8]) {
        let (place, index) = self.find(indices.start);
        let page = &mut self.pages[place.page];
        page.len += 1 - indices.len();
        self.len += 1 - indices.len();
        let chunk = &mut page.chunks[place.chunk];
        self.chunk_bytes -= chunk.heap_bytes();
        chunk.replace(index..index + indices.len(), element);
        if !chunk.is_oversized() {
            self.chunk_bytes += chunk.heap_bytes();
            return;
        }
        let whole = page.chunks.remove(place.chunk).unwrap_or_default();
        for (nth, piece) in whole.split().enumerate() {
            self.chunk_bytes += piece.heap_bytes();
            page.chunks.insert(place.chunk + nth, piece);
        }
        if page.chunks.len() > PAGE_CHUNKS {
            let chunks = page.chunks.split_off(page.chunks.len() / 2);
            let len = chunks.iter().map(Chunk::len).sum();
            page.len -= len;
            page.chunks.shrink_to_fit();
            self.pages.insert(place.page + 1, Page { chunks, len });
        }
    }

    /// Removes up to `most` copies of `element`, nearest to `end` first, and says how many.
    pub(super) fn remove(&mut self, end: End, element: &[u8], most: usize) -> usize {
        let (mut removed, pages) = (0, self.pages.len());
        for nth in 0..pages {
            let page = &mut self.pages[end.index(nth, pages)];
            let (removed_before, chunks, mut sparse) = (removed, page.chunks.len(), false);
            for nth in 0..chunks {
                let chunk = &mut page.chunks[end.index(nth, chunks)];
                self.chunk_bytes -= chunk.heap_bytes();
                let count = chunk.remove(end, element, most - removed);
                self.chunk_bytes += chunk.heap_bytes();
                sparse |= count > 0 && (chunk.len() == 0 || chunk.heap_bytes() < CHUNK_BYTES / 2);
                removed += count;
                if removed == most {
                    break;
                }
            }
            page.len -= removed - removed_before;
            if sparse {
                self.chunk_bytes -= page.chunk_bytes();
                page.join_chunks();
                self.chunk_bytes += page.chunk_bytes();
            }
            if removed == most {
                break;
            }
        }
        self.pages.retain(|page| page.len > 0);
        self.len -= removed;
        removed
    }

    #[cfg(test)]
    pub(super) fn check(&self) {
        for page in &self.pages {
            assert!((1..=PAGE_CHUNKS).contains(&page.chunks.len()));
            assert_eq!(page.len, page.chunks.iter().map(Chunk::len).sum());
            for chunk in &page.chunks {
                assert!(chunk.len() > 0 && !chunk.is_oversized());
                let last = chunk.frames().without(End::Left, chunk.len() - 1);
                assert!(!last.0.is_empty() && last.without(End::Left, 1).0.is_empty());
            }
        }
        assert_eq!(self.len, self.pages.iter().map(|page| page.len).sum());
        assert_eq!(self.chunk_bytes, self.pages.iter().map(Page::chunk_bytes).sum());
    }

    /// Moves the chunk with this number, and gives the next number. Each page has as many as it could hold.
    pub(super) fn relocate_chunk(&mut self, number: usize) -> Option<usize> {
        let page = self.pages.get_mut(number / PAGE_CHUNKS)?;
        page.chunks.get_mut(number % PAGE_CHUNKS).into_iter().for_each(Chunk::relocate);
        Some(number + 1)
    }

    /// A copy, whose chunks have no room to spare at their tails.
    pub(super) fn copy(&self) -> Self {
        let mut copy = self.clone();
        copy.chunk_bytes = copy.pages.iter().map(Page::chunk_bytes).sum();
        copy
    }
}

impl Page {
    fn chunk_bytes(&self) -> usize {
        self.chunks.iter().map(Chunk::heap_bytes).sum()
    }

    fn join_chunks(&mut self) {
        for chunk in std::mem::take(&mut self.chunks) {
            if chunk.len() > 0 && !self.chunks.back_mut().is_some_and(|last| last.try_join(&chunk))
            {
                self.chunks.push_back(chunk);
            }
        }
    }
}

/// Which of `runs`, of `total` elements together, holds the one at `index`, and where.
#[inline]
fn search<T>(
    runs: &VecDeque<T>,
    total: usize,
    index: usize,
    len: impl Fn(&T) -> usize,
) -> (usize, usize) {
    let (end, mut skip) = End::nearest(index, total);
    let mut nth = 0;
    loop {
        let at = end.index(nth, runs.len());
        let len = len(&runs[at]);
        if skip < len {
            return (at, end.index(skip, len));
        }
        (skip, nth) = (skip - len, nth + 1);
    }
}

#[inline]
fn edge<T>(deque: &mut VecDeque<T>, end: End) -> Option<&mut T> {
    deque.get_mut(end.index(0, deque.len()))
}

fn push<T>(deque: &mut VecDeque<T>, end: End, item: T) {
    if deque.capacity() == 0 {
        deque.reserve_exact(1);
    }
    if end == End::Left { deque.push_front(item) } else { deque.push_back(item) }
}

fn pop<T>(deque: &mut VecDeque<T>, end: End) -> Option<T> {
    if end == End::Left { deque.pop_front() } else { deque.pop_back() }
}
