//! Where a segment keeps its short entries: key length, value length, key, value.
//!
//! The bytes are in pages of one size. A single growing buffer would be simpler, but segments grow
//! in step, so none could use the buffers that the others outgrew: that wasted a fifth of the heap.

use super::Pair;
use crate::sys::cpu::{prefetch, prefetch_all, prefetch_at};
use crate::value::allocation::relocate;

const PAGE_BYTES: usize = 2048;
/// The last page grows by this much at a time.
const STEP_BYTES: usize = 256;
const HEADER_BYTES: usize = 2;

#[derive(Clone, Default)]
pub(super) struct Arena {
    pages: Vec<Box<[u8]>>,
    /// The place of the next entry.
    end: u16,
    live_bytes: u16,
    dead_bytes: u16,
    /// Until it holds this much, pages are made in one step.
    expected_bytes: u16,
    /// The place of the entry that was removed last. It keeps its header, and after that names the hole before it.
    hole: Option<u16>,
}

/// The bytes that an entry takes, unless it is too long for an arena.
pub(super) fn entry_bytes(key: &[u8], value: &[u8]) -> Option<usize> {
    Some(HEADER_BYTES + usize::from(u8::try_from(key.len() + value.len()).ok()?))
}

impl Arena {
    pub fn expecting(bytes: usize) -> Self {
        let pages = Vec::with_capacity(bytes.div_ceil(PAGE_BYTES));
        Self { pages, expected_bytes: bytes as u16, ..Self::default() }
    }

    /// The heap bytes that it holds, counting every page but the last as whole.
    pub fn bytes(&self) -> usize {
        let table_bytes = self.pages.capacity() * size_of::<Box<[u8]>>();
        table_bytes + usize::from(self.end).next_multiple_of(STEP_BYTES)
    }

    pub fn relocate(&mut self) {
        relocate(&mut self.pages);
        self.pages.iter_mut().for_each(|page| *page = page.clone());
    }

    pub fn live_bytes(&self) -> usize {
        self.live_bytes.into()
    }

    /// Whether removed entries take so much of it that a rebuild is due.
    pub fn is_sparse(&self) -> bool {
        usize::from(self.dead_bytes) > self.live_bytes() / 3 + STEP_BYTES
    }

    /// Starts loading where the pages are, which can go on while the index is being read.
    #[inline]
    pub fn prefetch_page_list(&self) {
        const PAGES_PER_LINE: usize = 4;
        // A fixed number of steps, since the number of pages would be mispredicted.
        (0..3)
            .for_each(|line| prefetch_at(self.pages.as_ptr().wrapping_add(line * PAGES_PER_LINE)));
    }

    /// Starts loading every entry.
    pub fn prefetch_whole(&self) {
        self.pages.iter().for_each(|page| prefetch_all(page));
    }

    /// Starts loading the entry at `place`, if that is in the arena.
    #[inline]
    pub fn prefetch(&self, place: u16) {
        const USUAL_ENTRY_BYTES: usize = 40;
        if let Some(page) = self.pages.get(usize::from(place) / PAGE_BYTES) {
            let offset = usize::from(place) % PAGE_BYTES;
            prefetch(&page[offset]);
            prefetch(&page[(offset + USUAL_ENTRY_BYTES).min(page.len() - 1)]);
        }
    }

    /// The bytes from `place` to the end of its page.
    #[inline]
    fn at(&self, place: u16) -> &[u8] {
        &self.pages[usize::from(place) / PAGE_BYTES][usize::from(place) % PAGE_BYTES..]
    }

    #[inline]
    fn at_mut(&mut self, place: u16) -> &mut [u8] {
        &mut self.pages[usize::from(place) / PAGE_BYTES][usize::from(place) % PAGE_BYTES..]
    }

    #[inline]
    pub fn pair(&self, place: u16) -> Pair<'_> {
        let entry = self.at(place);
        let (key, rest) = entry[HEADER_BYTES..].split_at(entry[0].into());
        (key, &rest[..entry[1].into()])
    }

    /// The entry at `place`, header included.
    pub fn entry(&self, place: u16) -> &[u8] {
        let entry = self.at(place);
        &entry[..HEADER_BYTES + usize::from(entry[0]) + usize::from(entry[1])]
    }

    pub fn value_mut(&mut self, place: u16) -> &mut [u8] {
        let entry = self.at_mut(place);
        let (key_len, value_len) = (usize::from(entry[0]), usize::from(entry[1]));
        &mut entry[HEADER_BYTES + key_len..][..value_len]
    }

    /// Adds an entry that is short enough, and gives its place.
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> u16 {
        let (place, entry) = self.allocate(HEADER_BYTES + key.len() + value.len());
        entry[..HEADER_BYTES].copy_from_slice(&[key.len() as u8, value.len() as u8]);
        entry[HEADER_BYTES..][..key.len()].copy_from_slice(key);
        entry[HEADER_BYTES + key.len()..].copy_from_slice(value);
        place
    }

    /// Adds what [`Self::entry`] gave for another arena.
    pub fn push_entry(&mut self, entry: &[u8]) -> u16 {
        let (place, bytes) = self.allocate(entry.len());
        bytes.copy_from_slice(entry);
        place
    }

    pub fn release(&mut self, place: u16) {
        let bytes = self.entry(place).len() as u16;
        self.live_bytes -= bytes;
        self.dead_bytes += bytes;
        let earlier = self.hole.unwrap_or(place).to_le_bytes();
        if let Some(link) = self.at_mut(place)[HEADER_BYTES..bytes.into()].first_chunk_mut() {
            *link = earlier;
            self.hole = Some(place);
        }
    }

    /// Takes the latest hole, if it has this size. The entries of one table often have few sizes.
    #[inline]
    fn take_hole(&mut self, bytes: usize) -> Option<u16> {
        let place = self.hole?;
        let hole = Some(self.entry(place)).filter(|hole| hole.len() == bytes)?;
        // The first hole names itself.
        let earlier = u16::from_le_bytes(*hole[HEADER_BYTES..].first_chunk()?);
        self.hole = (earlier != place).then_some(earlier);
        self.dead_bytes -= bytes as u16;
        Some(place)
    }

    #[inline]
    fn allocate(&mut self, bytes: usize) -> (u16, &mut [u8]) {
        self.live_bytes += bytes as u16;
        let place = self.take_hole(bytes).unwrap_or_else(|| self.extend(bytes));
        (place, &mut self.at_mut(place)[..bytes])
    }

    #[inline]
    fn extend(&mut self, bytes: usize) -> u16 {
        let mut place = usize::from(self.end);
        if place % PAGE_BYTES + bytes > PAGE_BYTES {
            place = place.next_multiple_of(PAGE_BYTES);
        }
        let (number, offset) = (place / PAGE_BYTES, place % PAGE_BYTES);
        if self.pages.get(number).is_none_or(|page| page.len() < offset + bytes) {
            let still_expected = usize::from(self.expected_bytes.saturating_sub(self.end));
            self.grow(number, offset + bytes.max(still_expected));
        }
        self.end = (place + bytes) as u16;
        place as u16
    }

    #[cold]
    fn grow(&mut self, number: usize, bytes: usize) {
        let mut page: Box<[u8]> =
            vec![0; bytes.next_multiple_of(STEP_BYTES).min(PAGE_BYTES)].into();
        if let Some(old) = self.pages.get_mut(number) {
            page[..old.len()].copy_from_slice(old);
            *old = page;
        } else {
            self.pages.reserve_exact(1);
            self.pages.push(page);
        }
    }
}
