//! Equal frames of memory, kept dense so that whole huge pages can go back to the kernel.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::mem;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use super::{PAGE_BYTES, Prefaulter};
use crate::sys::mapping::{Advice, HUGE_PAGE_BYTES, Mapping};

/// Address space is reserved this much at a time.
const REGION_BYTES: usize = if cfg!(miri) { 4 << 20 } else { 256 << 20 };

/// `N` bytes that belong to their holder alone, like a `Box`. They start with any content.
pub struct Frame<const N: usize>(NonNull<[u8; N]>);

// SAFETY: a frame is the only way to its bytes.
unsafe impl<const N: usize> Send for Frame<N> {}

impl Frame<PAGE_BYTES> {
    /// Gives its memory back to the kernel. It stays usable, and its bytes are lost.
    pub(super) fn discard(&mut self) {
        // SAFETY: the frame is ours alone, and is whole pages at any base page size up to 64 KiB.
        unsafe { libc::madvise(self.0.as_ptr().cast(), PAGE_BYTES, libc::MADV_DONTNEED) };
    }
}

impl<const N: usize> Deref for Frame<N> {
    type Target = [u8; N];

    #[inline(always)]
    fn deref(&self) -> &[u8; N] {
        // SAFETY: the pool hands each frame out once, and stays mapped while any is out.
        unsafe { self.0.as_ref() }
    }
}

impl<const N: usize> DerefMut for Frame<N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8; N] {
        // SAFETY: as in `deref`.
        unsafe { self.0.as_mut() }
    }
}

/// One huge page of a pool, for a thread that gives the kernel hints about it.
pub struct HugePage(Arc<Mapping>, usize);

impl HugePage {
    /// Gives the hint, and waits for the kernel to act on it.
    pub fn advise(&self, advice: Advice) {
        self.0.advise(self.1..self.1 + HUGE_PAGE_BYTES, advice);
    }
}

/// A pool of frames, numbered in address order. The lowest free one is used first.
pub struct Frames<const N: usize> {
    regions: Vec<Arc<Mapping>>,
    /// Frames from this number up are free.
    top: usize,
    /// The free frames below `top`.
    holes: BTreeSet<usize>,
    /// Huge pages from this number up have no memory behind them.
    resident: usize,
    inherited: bool,
    prefaulter: Prefaulter,
}

impl<const N: usize> Frames<N> {
    const PER_HUGE_PAGE: usize = HUGE_PAGE_BYTES / N;
    const PER_REGION: usize = REGION_BYTES / N;

    pub(super) fn new(prefaulter: Prefaulter, inherited: bool) -> Self {
        Self {
            regions: Vec::new(),
            top: 0,
            holes: BTreeSet::new(),
            resident: 0,
            inherited,
            prefaulter,
        }
    }

    pub(super) fn take(&mut self) -> Frame<N> {
        let number = self.holes.pop_first().unwrap_or_else(|| self.grow());
        let region = &self.regions[number / Self::PER_REGION];
        Frame(region.at(number % Self::PER_REGION * N).cast())
    }

    pub(super) fn give_back(&mut self, frame: Frame<N>) {
        self.holes.insert(self.number_of(&frame));
        while self.holes.last().is_some_and(|last| last + 1 == self.top) {
            self.holes.pop_last();
            self.top -= 1;
        }
    }

    /// Moves a frame's bytes into a hole, if it lies above where a dense pool would end.
    pub(super) fn pack(&mut self, frame: &mut Frame<N>) -> bool {
        let misplaced = !self.holes.is_empty() && self.number_of(frame) >= self.in_use();
        if misplaced {
            let mut lower = self.take();
            lower.copy_from_slice(&frame[..]);
            self.give_back(mem::replace(frame, lower));
        }
        misplaced
    }

    /// How many frames are out.
    pub fn in_use(&self) -> usize {
        self.top - self.holes.len()
    }

    /// Whether packing would free enough to be worth it.
    pub fn is_sparse(&self) -> bool {
        self.holes.len() >= Self::PER_HUGE_PAGE / 2
    }

    /// Whether `trim` has work. Some room stays, so that growth and trimming do not chase each other.
    pub fn has_surplus(&self) -> bool {
        self.resident > (self.top + Self::PER_HUGE_PAGE * 3 / 4).div_ceil(Self::PER_HUGE_PAGE)
    }

    /// Gives one unused huge page back to the kernel, if there is one to spare.
    pub fn trim(&mut self) -> bool {
        let surplus = self.has_surplus();
        if surplus {
            self.resident -= 1;
            let HugePage(region, start) = self.huge_page(self.resident);
            // SAFETY: the page lies wholly above `top`, so no frame in it is out.
            unsafe { region.discard(start..start + HUGE_PAGE_BYTES) };
        }
        surplus
    }

    /// The huge pages that hold frames in use, in address order within each region.
    pub fn huge_pages(&self) -> impl Iterator<Item = HugePage> {
        (0..self.top.div_ceil(Self::PER_HUGE_PAGE)).map(|number| self.huge_page(number))
    }

    fn grow(&mut self) -> usize {
        self.top += 1;
        if self.top + Self::PER_HUGE_PAGE / 2 > self.resident * Self::PER_HUGE_PAGE {
            if self.resident * HUGE_PAGE_BYTES == self.regions.len() * REGION_BYTES {
                self.add_region();
            }
            if self.resident > 0 {
                self.prefaulter.request(self.huge_page(self.resident));
            }
            self.resident += 1;
        }
        self.top - 1
    }

    fn add_region(&mut self) {
        let region = Mapping::new(REGION_BYTES);
        region.advise(0..REGION_BYTES, Advice::HugePages);
        if self.regions.is_empty() {
            // So that a small store stays small.
            region.advise(0..HUGE_PAGE_BYTES, Advice::SmallPages);
        }
        if !self.inherited {
            region.advise(0..REGION_BYTES, Advice::NotInChildren);
        }
        self.regions.push(Arc::new(region));
    }

    fn huge_page(&self, number: usize) -> HugePage {
        let offset = number * HUGE_PAGE_BYTES;
        HugePage(Arc::clone(&self.regions[offset / REGION_BYTES]), offset % REGION_BYTES)
    }

    fn number_of(&self, frame: &Frame<N>) -> usize {
        let found = self.regions.iter().enumerate().find_map(|(index, region)| {
            let offset = frame.0.addr().get().wrapping_sub(region.at(0).addr().get());
            (offset < REGION_BYTES).then(|| index * Self::PER_REGION + offset / N)
        });
        found.expect("a frame returns to the pool that it came from")
    }
}

impl<const N: usize> Drop for Frames<N> {
    fn drop(&mut self) {
        if self.in_use() > 0 {
            // Frames that are still out must not dangle.
            mem::forget(mem::take(&mut self.regions));
        }
    }
}
